### What circlet itself says to people, in English. `src/phrases.rs` lists each phrase's variables.

## Phrases

Welcome = Hello! I am Circlet. You are in the { $circle } circle. Just write to me, or see /help.
BadInvitation = This invitation has expired or has been used. Ask the owner for a new one.
InvitationUsed = { $person } used an invitation and is now in the { $circle } circle.
Invitation =
    An invitation to the { $circle } circle. It works once, within a day:
    { $link }
Newcomer = { $person } is new in { $place }, and counts as a stranger. Which circle are they in?
DirectChat = a direct chat
Placed = Trust is set.
NowIn = { $person } is now in the { $circle } circle.
NowBlocked = { $person } is now blocked.
TrustUsage = Write /trust IDENTITY CIRCLE, such as /trust tg:101 board, or /trust tg:101 block.
OwnersOnly = Only an owner can do that.
PrivateOnly = Send me that in a direct chat.
YouAre = You are { $identity }, in the { $circle } circle.
GroupIs = Here I work in the { $circle } circle: { $reason }.
GroupRecalledByNobody = Besides its members and the owner, nobody can recall this group.
GroupRecalledBy = Without being members, these circles can recall this group too: { $circles }.
GroupUnknown = Readers whom I do not know: { $count }.
AudienceConfirmed = every member is accounted for, and that is the least trusted one's circle
AudiencePublic = this group is public
AudienceStrangers = not every member, bots included, is in the trust list
AudienceUnchecked = I could not check who is here
OwnerRecallsAll = The owner can recall everything that is said to me.
Closed = This assistant is private. Its owner can let you in; your id is { $identity }.
TooFast = That is more messages than I take in a minute, so I skipped the last ones. Please send them again shortly.
TooLong = That message is longer than 256 KiB. Send it as a file.
OverQuota = That is more than I keep from you in one day, so I have skipped it. Please send it again tomorrow.
OverQuotaBy = Today's quota of messages or bytes is used up for { $whose }, so more is skipped. The keys are messages_per_day and bytes_per_day in policy.toml, and the same with circle_ in front.
NoRoomForFiles = My disk is nearly full, so I take no files just now.
DiskLow = Only { $free } are free on circlet's disk. When it is full, no message is answered. Make room, or set storage.keep_days in config.toml.
GivenUp = I was cut off again and again while I worked on this, so I have given it up. Part of it may have been done.
GivenUpFor = I have given up some work for { $person } in { $place }, since it failed again and again. The server's log may say why.
Unsupported = I can read text, documents, pictures and voice, but not this kind of message.
FileTooBig = That file is over 20 MB, which is more than I can fetch.
AttachmentFailed = I could not fetch or read that attachment. Please send it again.
CannotSee = I cannot look at pictures: no model that sees is set up.
NothingHeard = I heard no words in that recording.
SoundTooLong = That recording is longer than 30 minutes, which is more than I can listen to.
FetchingSpeechModel = To listen, I must first download a speech model. That happens once, and may take a few minutes.
NoSpeechModel = I could not download the speech model, so I cannot listen yet. Please write instead.
IsAScan = That PDF is a scan: its pages are pictures, and no model that sees is set up. A copy with real text can be read.
CauseSharedCard = a shared contact or place
CauseRecording = a recording
CannotHear = I cannot listen to voice messages: no transcription is set up.
NewConversation = A new conversation has begun.
Cleaned = Less trusted exchanges have left this conversation. Search still finds them.
NothingToCompact = There is nothing to compact yet.
Compacted =
    Compacted from about { $before } to { $after } { $after ->
        [one] token
       *[other] tokens
    }.
HistoryDropped = The conversation grew too long and could not be summarised, so its oldest messages were dropped.
Stopping = Stopped.
Stopped = This turn was stopped.
NothingToStop = Nothing of yours is running here.
TrustWithdrawn = This was cancelled, because the rights of whoever asked for it have changed.
CutShort =
    I stopped after { $steps } { $steps ->
        [one] step
       *[other] steps
    } without finishing. Tell me if I should go on.
EmptyAnswer = The model gave no answer. Please try again.
AnswerCut = (The model reached its limit on length here.)
ModelDeclined = (The model declined to go on with this.)
AnswerFiltered = (The model service's content filter stopped this answer.)
CacheHits = { $percent }% of the input was read from the cache.
ServerAsks = The outside service { $server } has a question. It will see your answer; give it no password. Within 5 minutes, type /answer and your answer, or /answer - to give none.
NoOpenQuestion = No question here is waiting for your answer.
AnswerDoesNotFit = That does not fit the question. Type /answer and one of the answers that it takes, or /answer - to give none.
NoLogins = There is no service here that you can log in to.
LoginLink = Open this link within 15 minutes to log in to { $server }. Then send me /login and the address that your browser ends at, even if it shows an error. { $link }
NoLoginBegun = You have no login under way. Type /login to begin one. If somebody else sent you the link, do not give them this address.
LoginFailed = The login did not work: { $reason }. Type /login to begin again.
LoggedIn = { $server }: logged in, for your direct chats only. Tools: { $count }. /logout { $server } ends it.
NotLoggedIn = { $server }: type /login { $server } to use your own account.
LoginIsDown = { $server }: logged in, but not connected ({ $state }). /login { $server } logs in afresh.
LoginToolsChanged = { $server } has changed some tools since you logged in. To accept them, type /login { $server }
LoginLapsed = Your login with { $server } has run out. To renew it, type /login { $server }
LoggedOut = Your tokens for { $server } are erased. You can also withdraw the permission at that service.
LogoutUsage = Type /logout and a service that you are logged in to. /login lists them.
Vetoed = A plugin stopped this: { $reason }
ModelDown = The model is not answering just now. Please try again in a while.
ModelRefuses = The model would not take this request. If that goes on, try /new or tell the owner.
ModelAccount = The model's provider refuses the key, or its credit is spent. The owner needs to look at it.
Overflow = This is more than the model can hold. Shorten it, or use /compact or /new.
BudgetSpent = Today's budget is spent. It resets at { $time } { $zone }.
BudgetSpentBy = The daily token budget of { $spender } is spent.
CostToday =
    Today you have used { $used } of { $limit } { $limit ->
        [one] token
       *[other] tokens
    }, at a cost of { $cost }.
OwnerAsked = This needs the owner's approval. I have asked, and will go on once they decide.
ConfirmInPrivate = The message and its readers must be confirmed first. The card was sent in private.
SentPrivately = The readers of { $room } have changed, so this comes to you alone.
NotDelivered = Your message to { $room } was not delivered. They may never have opened a chat with me, or have closed it.
FileNotDelivered = The file { $file } could not be sent.
Withheld = A message for you was withheld: it was written for the { $circle } circle, which you are no longer in.
CardHeading = Request #{ $id }
CardWho = From: { $person }, { $circle }
CardWhere = In: { $room }
CardRule = Why it asks: { $explanation } ({ $rule })
CardInfluence = Influence fell to { $circle } with { $cause }
CardExposed = This turn holds { $cause }
CardReaders = Will be read by: { $readers }
CardTaskMeans = Allow task gives the rest of this turn the owner's rights.
CardAttached = The whole call is in the file above. It begins:
AllowOnce = Allow once
AllowTask = Allow task
Deny = Deny
AllowedOnce = ✅ Allowed once
AllowedTask = ✅ Allowed for this task
Denied = ⛔ Denied
Expired = ⌛ Expired
Withdrawn = Withdrawn
NotYours = This is not yours to decide.
AlreadyDecided = This has been decided, or has expired.
RetryKept = Earlier outside text stood in the way, so I started again without it.
RetryDiscarded = I tried once without the earlier outside text, but the request needs it.
ReceiptChanged = ✏️ Changed { $path }. It is read by { $circle } and above.
ReceiptMore = Files not listed here: { $count }.
ReceiptDraft = 📝 { $path } is a draft, private to this chat. Share opens it to { $circle } and above.
DraftAttached = The whole draft is in the file above.
Undo = Undo
Share = Share
Undone = Undone: all is as it was.
Shared = Shared.
OneMoment = One moment.
NothingToUndo = There is nothing left to undo or to share here.
ChangedSince = Something has changed since, so I left everything as it is.
GrantOn = { $tool } on { $target }
GrantCommand = this exact command
GrantTool = { $tool } with any arguments
GrantProject = all edits in { $folder }
GrantForPerson = by this person in this chat
GrantForTask = by task #{ $id }
GrantWhileTrusted = at an influence of { $circle } or better
GrantEvenExposed = even with outside text in the turn, down to { $circle }
CardAlwaysMeans = Always allows, for 30 days: { $rule }.
Always = Always
AllowedAlways = ✅ Allowed for 30 days; see /grants
NoGrants = There are no standing grants.
GrantLine = #{ $id } { $person } in { $room }: { $rule }, until { $date }
HowToRevoke = To end one: /grants revoke ID
Revoked = Revoked.
NoSuchGrant = There is no such grant of yours.
CardFirstOwner = Allowed by { $person }, as the first of two owners.
SecondOwnerNeeded = Noted. It runs once a second owner allows it too.
YouAreDeputy = Until { $time } you are a deputy: other members' requests come to you too. See /approvals.
HowToWithdraw = To take it back: /approvals withdraw { $id }
RequestLine = #{ $id } { $person } in { $room }: { $tool }
ApprovalsUsage = To take back one of yours: /approvals withdraw ID
NoSuchRequest = No request of yours with that id is waiting.
CardReplaces = It replaces the whole file.
LinkCode = Within 10 minutes, send me this in private from your other account. Give it to nobody else.
    /link { $code }
BadLinkCode = That code is wrong, used or too old, or it was asked for here. Write /link for a new one, and send that from your other account.
CannotLink = These accounts cannot be linked this way: they may be linked already. An owner can help.
ConfirmLinkThere = Now confirm it in the chat where you asked for the code. If somebody else gave you the code, tell an owner at once: they could read all that you have told me.
LinkQuestion = { $person } has used your code. Is that you? Once linked, both accounts share your memory, files and tasks, in the { $circle } circle.
LinkForOwner = { $other } and { $person } say that they are one person. Linking puts both in the { $circle } circle, with one memory.
LinkYes = Link them
LinkNo = Do not link
LinkAwaitsOwner = Linking would give an account more trust, so an owner has been asked.
NotLinked = The accounts were not linked.
Linked = The accounts are linked.
NowLinked = { $other } and { $person } are one person now, in the { $circle } circle.
TasksFollowZone = Your repeating reminders and tasks now follow it. Single ones, and those in groups, keep their time: see /tasks.
EraseQuestion = This erases for good all your messages and my answers to them, in every chat, with your notes, reminders, tasks, list entries, private files and what you have published. /export gives you a copy first. The button works for 10 minutes.
EraseButton = Erase everything
EraseExpired = Nothing was erased: that button is used or too old. Write /forget all for a new one.
NothingToExport = I keep nothing of yours.
ExportTooBig = Your records are too many for one file in a chat. An owner can export them for you.
ExportNotHere = Your circle cannot download files here. Write /export to me in a chat service, or ask an owner for your export.
NoTurnYet = You have had no turn here yet.
WhyLabels = Turn { $id }: circle { $circle }, influence { $influence }, depth { $depth }, records recalled: { $recalled }.
WasAllowed = Allowed
WasAsked = Asked
WasRefused = Refused
CauseHistory = an earlier message in this chat (/clean drops it)
CauseNote = saved note { $id } (/clean sets it aside)
CauseRecalled = recalled record { $id }
CauseRecord = record { $id }
CauseTaskOrigin = the turn that made this task
CauseTaskText = the text of task { $id }
CauseAgentHour = what this agent was shown within the last hour
CausePlugin = a plugin's reason
CausePicture = text read from a picture
CauseForward = a forwarded message
CausePiped = piped text
CauseWebhook = a webhook's delivery
CauseNodeFile = a file on { $node }
CauseQuote = a quoted message
CauseFile = the file { $path }
CauseFileNames = the names of files that others have made
CauseFoundFile = a file that holds someone else's words
CauseCommandFile = a file that a command came across
CauseCommandNetwork = a command that fetches from the network
CauseMemberNames = members' own names
CauseResult = the result of { $tool }
CauseProjectFiles = the project's files
CauseProjectRules = the project's instructions
CauseTerminal = what a terminal session read in a project
CauseEarlierStep = an earlier step
CauseOutside = outside text
CauseDemoted = words of { $person }, who is trusted less now
CauseAuthor = words of { $person }
ReadersOfFile = whoever reads this file, down to { $circle }
ReadersOfFolders = whoever reads the shared folders, down to { $circle }
ReadersOnNetwork = anyone on the network
ReadersOfSite = whoever runs { $host }
ReadersOfTool = whoever is behind { $tool }
NoCalls = No tool was called.
TimezoneIs = Your time zone is { $zone }. To change it, write for example /timezone Europe/Berlin.
ReminderSet = ⏰ Reminder #{ $id } is set. Next: { $time }.
TaskSet = ⏰ Task #{ $id } is set. Next run: { $time }.
Paused = paused
TaskPaused =
    Task #{ $id } has failed { $failures } { $failures ->
        [one] time
       *[other] times
    } in a row, and is paused. See /tasks.
Late = (This is late: I was not running when it fell due.)
LateSince = (This is late: it was due at { $time }.)
NothingWaiting = Nothing is waiting.
HowToCancel = To cancel one: /{ $command } cancel ID
Cancelled = Cancelled.
NoSuchTask = There is none with that id that you may cancel.
JobQueued = Job { $id } is queued on { $resource }: { $done } done, { $running } running, { $waiting } waiting.
JobDone = ✅ Job { $id } ({ $action }) is done. On its resource: { $done } done, { $waiting } waiting.
JobFailed = ⚠️ Job { $id } ({ $action }) failed. On its resource: { $done } done, { $waiting } waiting.
JobRestored = Job { $id } is cancelled. Files put back: { $restored }. New files moved to the trash: { $aside }.
JobNotRestored = ⚠️ Files that could not be put back: { $count }. The log names them, and their copies are in the trash.
PictureFits = ✅ { $name } fits the request.
PictureMisses = ❌ { $name } does not fit the request.
PictureUnchecked = { $name } could not be checked against the request.
SetEnrolled = { $group } is enrolled: whoever belongs to it is at least in the { $circle } circle, for as long as they do.
ClosedRoomMade = I have made a closed room, and invited those of you who have a circle.
CannotMakeRooms = I could not make a room in this chat service.
KeysChanged = { $person } has a new encryption key: { $key }. Either they have set up a device or their account anew, or somebody else has it. Ask them in another way before you accept it.
AcceptKeys = Accept the new key
KeysAccepted = The new key counts from now on.
KeysNotAccepted = Your encryption key has changed, so I ignore your messages until an owner accepts it.
DeviceNotVerified = That message came from a device that you have not verified, so I have ignored it. Verify the device, and send it again.
CannotDecrypt = I cannot decrypt your message yet, and will read it when its key comes. If no answer follows, write /discardsession and send it again.
AnswerByReacting = To answer, react with a number, or send one of these lines:
RaiseHistory = To raise it, set who can read history to "members only (since they joined)" in the settings of this room: whoever comes later can read what is said now. Or write !closed, and I will make a closed room.
RaiseJoinRule = To raise it, set access to "invite only" in the settings of this room: people can join it uninvited. Or write !closed, and I will make a closed room.
RaiseKeys = A member has a new encryption key. To raise it, an owner accepts that key.
RaiseShared = This channel is shared with another organisation or workspace, whose readers I cannot list. Use a private channel that is not shared.
RaiseWorkspace = All of the workspace can join this channel. Make it private, or enrol all full members with !enrol insiders workspace.
RaiseEveryone = Whoever joins this server can read it. To raise it, deny View Channel to everyone in the permissions of the channel, and allow it to a role.
RaiseAnnouncements = Other servers can follow an announcement channel. Use an ordinary channel.
RaiseRole = Anyone in the server can have that role. Enrol one that only its managers give.
JobInterrupted = Circlet restarted while it ran, so its outcome is unknown. It was not run again.
DailyDigest = The day in the { $circle } circle
ForgetUsage = Reply to a message with /forget, or write /forget ID. To erase everything of yours, write /forget all.
Forgotten = Forgotten, with all that was made from it. Records erased: { $records }.
NoSuchRecord = There is no such record of yours.
PublishUsage = Write /publish CIRCLE TEXT or /publish CIRCLE #ID, or reply to a message with /publish CIRCLE. To put a new fact in an old one's place: /publish CIRCLE replace #ID TEXT
Published = Published as #{ $id }, for the { $circle } circle and those above it.
PortalLink =
    Your link to the portal. It works once, within 15 minutes:
    { $link }
SkillProposed = A skill, { $skill }, was proposed in a turn of { $person }. It waits in quarantine: see `circlet skill list`.
VouchUsage = Write /vouch PATH, with a file or a folder in the workspace that you have read.
Vouched = { $path } counts as your own words now.
ToolsChanged = The server { $server } has changed or added tools. They are withheld until you have read them with `circlet mcp list` and run `circlet trust accept { $server }`.
BadTimezone = { $zone } is not a time zone. Write one such as Europe/Berlin.
OwnerExists = There is an owner already. Add another with /trust IDENTITY owner.
NotSetUp = not set up
StatusServing = circlet { $version }: serving
StatusStopped = circlet { $version }: no server is running
StatusSetUp =
    Portal: { $portal }
    Model: { $model }
    { $channels }
    People in the trust list: { $people }
StatusToday =
    Today: { $turns } { $turns ->
        [one] turn
       *[other] turns
    }, { $tokens } { $tokens ->
        [one] token
       *[other] tokens
    }
StatusWaiting =
    Waiting: { $inputs } in, { $messages } out, { $approvals } { $approvals ->
        [one] approval
       *[other] approvals
    }, { $tasks } { $tasks ->
        [one] task
       *[other] tasks
    }, { $jobs } { $jobs ->
        [one] job
       *[other] jobs
    }
TaskSkipped = Task #{ $id } did not run.
TaskFailed = Task #{ $id } failed.
NoTasks = The { $circle } circle has no scheduled tasks.
AudienceEnrolled = an owner has enrolled this group, so all who belong to it have that circle
RaiseConfirmed = To raise it, an owner raises its least trusted member with /trust, or that member leaves.
RaiseEnrolled = An owner can change that with /enrol.
RaisePublic = To raise it, make the group private: no public link, and no linked channel. Then an owner can /enrol it.
RaiseStrangers = To raise it, an owner writes /enrol insiders here, which trusts all its members, or gives each one a circle with /trust.
RaiseUnchecked = Try again in a moment. If it goes on, make me an administrator of the group.
RaiseBlocked = It is enrolled, but somebody who is blocked belongs to it. Remove them to raise it.
GroupId = This group's id is { $room }.
YouAreEnrolled = You have that circle for as long as you belong to an enrolled group.
GroupsOnly = Send me that in a group.
MembersOnly = Only a member can do that.
NotForYourCircle = That is not open to your circle here.
PrivateUsage = Write /private, or as an owner /private off.
NowPrivate = This group is private: only its members and the owner can recall it.
NoLongerPrivate = This group is no longer private. /whoami says who can recall it.
EnrolUsage = Write /enrol insiders, /enrol board or /enrol off. In Slack you can add "workspace", and in Discord a role.
NowEnrolled = This group is enrolled: whoever belongs to it is at least in the { $circle } circle, for as long as they do. Keep its invitation link private. To end it: /enrol off
NoLongerEnrolled = This group is not enrolled any more.
EnrolledBy = { $person } is now in the { $circle } circle, as a member of { $room }.
JoinedEnrolled = { $person } has joined { $room }, which is enrolled.
InvitationForMany =
    An invitation to the { $circle } circle. Uses: { $uses }, until { $time }:
    { $link }
InviteUsage = Write /invite CIRCLE USES UNTIL, such as /invite insiders 40 7d. The last two can be left out.
LastOwner = That is the last owner. First make somebody else one, with /trust IDENTITY owner.
YouAreOwner = { $person } has made you an owner. /help shows what you can do now.
MessageFrom = ✉️ From { $person }
AnswerFrom = ↩️ { $person } answers
ReminderFrom = ⏰ A reminder from { $person }
FileFrom = 📎 A file from { $person }
AnnouncementFrom = 📣 { $person }, to the { $circle } circle
HowToReply = A reply to this message goes to them, as you type it.
DraftButton = Draft an answer
MuteButton = Mute the sender
Delivered = ✓ Delivered to { $names }.
Recipients =
    { $count } { $count ->
        [one] recipient
       *[other] recipients
    }
OnlyTextGoesBack = Only text goes back to a sender, so this came to me alone. Ask me if they should get the file.
NoSuchMessage = There is no such message to you.
ReplyUsage = Write /reply ID TEXT, with at most 16,000 bytes of text.
CardIsDraft = This is a draft, and only you have seen it. To send other words instead, reply to this card with them, or write /reply { $id } TEXT.
DraftNotSent = Nothing was sent, and they were told nothing.
ReminderNotSent = Reminder #{ $id } was not sent: your circle has changed, you have left its group, or you have sent too much this hour.
MuteUsage = Write /mute NAME or /unmute NAME. If several people have that name, give the identity from their message.
MutedAre = You have muted: { $names }.
NowMuted = Nothing from { $person } reaches you any more. To end that: /unmute { $identity }
NoLongerMuted = { $person } can write to you again.
CardReplacesFact = It replaces: { $text }
CardChangesEntry = It changes: { $text }
PlanUsage = Write /plan and what you want done. I only read, and then show the exact steps for you to confirm.
StepAllowed = { $number }. Allowed
StepForSpeaker = { $number }. Asks whoever wants it: { $reason }
StepForOwner = { $number }. Asks the owner: { $reason }
StepRefused = Refused, and left out: { $call } · { $reason }
StepNotRun = not run
PlanDone = The plan of turn { $turn } is done.
PlanStopped = The plan of turn { $turn } stopped at step { $number }.
PlanNotRun = The plan was not run: { $reason }.
CausePublished = published fact { $id }
CauseList = a list that others have written in
ListOfCircle = read by { $circle } and above
ListOfGroup = read by its group
ListOfChat = read in its own chat
ListOfAsked = read by all who were asked
ListIsEmpty = It is empty. Tell me what to add.
ListGoesOn = Lines left out: { $count }. For all of it: /lists csv #{ $id }
ListRetired = This list has moved further down, or is gone. See /lists.
ListCleared = Ticked entries removed: { $count }.
ListDeleted = Deleted.
NoLists = There are no lists here yet. Ask me to make one.
MoreLists = Not listed here: { $count }.
NoSuchList = There is no such list here. See /lists.
ListsUsage = /lists NAME shows one. Before the name you can put csv, clear (removes what is ticked), close (a poll) or delete.
NotYourList = That list or poll is gone, or is not open to you.
CouldNotCheck = I could not check that you belong to that group. Please press again in a moment.
ReceiptList =
    📋 { $name }: { $count } { $count ->
        [one] entry
       *[other] entries
    } written or ticked, { $readers }.
ReceiptNewList = 📋 { $name }: a new list, { $readers }.
PollFrom = { $person } asks. All who are asked see the answers.
PollIsOpen = You can change your answer.
PollCloses = You can change your answer until { $time } { $zone }.
PollIsClosed = The poll is closed.
PollSilent = No answer from { $count }: { $names }
AnswerByTyping = To answer, send one of these lines:
PressUsage = Copy a whole /press line from the card.

## Commands, as /help lists them

help-start = Say hello, or use an invitation
help-help = List the commands
help-whoami = Your id and circle
help-new = Begin a new conversation
help-clean = Drop less trusted exchanges
help-compact = Summarise the conversation so far
help-plan = Have a request planned, and run only once you confirm
help-stop = Stop what I am doing for you
help-why = What your last turn was allowed and refused
help-tasks = Reminders and tasks
help-jobs = Queued actions
help-timezone = Show or set your time zone
help-cost = What you have used today
help-forget = Erase a message or a note, or with “all” everything of yours
help-portal = A link to the web portal
help-trust = Put someone in a circle
help-invite = Make an invitation to a circle
help-publish = Open a text or a record to a circle
help-vouch = Vouch for a file, so that reading it lowers no turn
help-status = How circlet is doing
help-undo = Put back the files and lists that your last turn changed
help-share = Share a draft
help-grants = Standing grants
help-approvals = Requests that are waiting
help-link = Join this account with another of yours
help-export = Get a file of all that I keep of you
help-erase = Carry out /forget all
help-lists = Lists and polls
help-mute = Take no more messages from someone
help-login = Use your own account with an outside service
help-logout = Erase such a login
help-answer = Answer an outside service's question
help-unmute = Take someone's messages again
help-private = Keep this group from those outside it
help-enrol = Give all in this group a circle
help-closed = Make a closed room for the members of this one
help-reply = Answer a message from someone else
help-draft = Have an answer to a message drafted
help-mark = Tick an entry, or vote
help-press = Answer a card where there are no buttons

## Reasons for the guard's decisions

rule-unknown-tool = the tool does not exist
rule-bad-arguments = the arguments are not valid
rule-hook-veto = a plugin vetoed it
rule-own-state = circlet's own files and the kernel's views are closed to every turn
rule-credential-file = credential files are closed to every turn
rule-trust-change = only a person changes trust
rule-protected = it would change something that the policy protects
rule-within-row = it is within the circle's rights
rule-question-read-only = for a question, a command runs read-only and offline
rule-outside-row = it is beyond this circle's rights
rule-lowered-influence = less trusted text has entered this turn
rule-question = a question changes nothing
rule-instruction-file = it changes instructions, a skill or git's own files
rule-release = words for another room are confirmed first
rule-exposed = this turn holds words of someone who may not read this chat, so what would leave it is confirmed first
rule-no-sandbox = this machine has no sandbox for commands
rule-terminal-mode = the terminal's mode says so
rule-out-of-scope = a target is outside the engagement's scope
rule-unknown-target = a target is known only at run time
rule-approved = a person allowed it
rule-task-allowed = the owner allowed this task
rule-draft = it is a draft, which only this chat can read
rule-own-words = the words are the speaker's own
rule-drafting = while an answer is drafted, nothing else is done
rule-research = research searches and reads the web, and does nothing else
rule-plan = the steps of a plan run only once they are confirmed
rule-too-many-sends = this circle may send only so much
rule-standing-grant = a standing grant covers it
rule-two-owners = the policy wants two owners to allow it, in a chat or the portal
rule-already-waiting = the very same call is waiting for a person, and runs once if they allow it
rule-denied = the request was denied
rule-expired = nobody decided in time
rule-changed-since-asked = the call no longer means what was approved
rule-nobody-to-ask = it needs a yes, and there is no terminal to ask at
rule-too-many-pending = too many of this person's requests are waiting
rule-repeated-failure = the same call has failed three times; try another way
rule-blocked = this identity is blocked, or its circle is not served
rule-check-failed = a check could not be made

## Circles

circle-owner = owner
circle-board = board
circle-insiders = insiders
circle-others = others

## What would work instead

remedy-outside-row = Ask someone in a more trusted circle to do it, or the owner to open it to this circle.
remedy-lowered-influence = Send /new, and ask again in your own words, without the forward, page or file.
remedy-question = Ask for the change as a request.
remedy-expired = Ask again when the owner or a deputy is about.
remedy-changed-since-asked = Ask again, so that the call is judged as it is now.
remedy-too-many-pending = Wait for a decision, or withdraw one with /approvals.

## The portal: on every page

portal-time-format = %-d %b %Y, %H:%M %Z
portal-day-format = %-d %b
portal-skip = Skip to the page
portal-pages = Pages
portal-sign-out = Sign out
portal-offline = Circlet cannot be reached just now. Please try again.
portal-policy-is-broken = policy.toml has an error, so it is not in force. The last valid policy, read at { $time }, stays in force until you mend the file. Circlet would not start again with it.
portal-previous = Previous
portal-next = Next
portal-search = Search
portal-save = Save
portal-saved = Saved.
portal-cancel = Cancel
portal-delete = Delete
portal-delete-question = Delete this for good?
portal-deleted = Deleted.
portal-remove = Remove
portal-revoke = Revoke
portal-revoked = Revoked.
portal-was-gone = That was gone already.
portal-never = never
portal-yes = yes
portal-no = no
portal-name = Name
portal-circle = Circle
portal-who = Who
portal-show = Show
portal-until = until { $time }
portal-made-by = Made by { $who }
portal-who-where = { $who } in { $room }
portal-name-or-identity = A name, or an id such as tg:101
portal-readers = Who sees it
portal-seen-by = Seen by: { $readers }
portal-recalled-by = Can be recalled by: { $readers }
portal-readers-all = everyone
portal-readers-you = you
portal-readers-group = the group “{ $title }”
portal-readers-owner = owners
portal-readers-board = board
portal-readers-insiders = insiders
portal-readers-others = others
portal-role-message = Message
portal-role-reply = Answer
portal-role-broadcast = Message
portal-role-reminder = Reminder
portal-role-note = Note
portal-role-task-result = A task’s result
portal-role-hour-digest = An hour’s digest
portal-role-day-digest = A day’s digest
portal-role-imported = Imported
portal-role-summary = Summary
portal-role-notice = Notice

## The portal: signing in, and refusals

portal-welcome = Welcome to Circlet
portal-welcome-text = This link signs you in as { $who }.
portal-sign-in = Sign in
portal-signed-out = Sign in with a link
portal-signed-out-text = Send /portal to the bot, or ask the owner for a link. Each link works once.
portal-spent-link = This link is used or too old
portal-spent-link-text = Send /portal to the bot, or ask the owner for a new one.
portal-still-signed-in = That link is used up. You are signed in as { $who }.
portal-not-found = Nothing here
portal-not-found-text = There is no such thing here. It may have been removed already.
portal-refused = That did not work
portal-refused-because = That did not work: { $reason }
portal-what-you-typed = What you typed
portal-back-to-chat = Back to the chat
portal-fault = Circlet cannot do this just now. Its log says why.
portal-from-another-site = This came from another site.
portal-bad-form = Something in the form or the address is missing or not valid. Open the page again.
portal-not-whole = That was too long, or did not arrive whole. Please send it again.
portal-bad-identity = “{ $typed }” will not do. Give a name of letters and digits, or an id as /whoami shows it.
portal-bad-time = “{ $typed }” is not a clear date. Write one such as 2027-03-01.
portal-bad-zone = “{ $typed }” is not a time zone. Choose one from the list, such as Europe/Berlin.
portal-bad-length = Write 1 to { $limit } characters.
portal-time-is-past = That end has passed already. On the person’s page, choose a later one, or none.

## The portal: chat

portal-chat = Chat
portal-messages = Messages
portal-earlier = Earlier messages
portal-from = From { $who }
portal-your-reply = Your reply goes to them as you type it
portal-reply = Reply
portal-reply-is-on-its-way = Your reply is on its way.
portal-why = Why
portal-no-messages = What can I do for you?
portal-no-messages-text = This chat can be recalled by: { $readers }. Type /help for the commands.
portal-answer-so-far = The answer so far
portal-thinking = Thinking
portal-stop = Stop
portal-was-refused = { $tool } was refused
portal-message = Message
portal-write-a-message = Write a message
portal-attach = Attach
portal-send = Send
portal-too-many-files = A message takes { $limit } files. Send the rest with the next one.
portal-too-big = A file can be 20 MiB at most.
portal-waiting-for-owner = Waiting for the owner.
portal-first-steps = First steps
portal-step-model = Send a message below, to see that the model answers.
portal-step-model-done = The model answers.
portal-step-channel = Connect a chat service, and restart the server. In a terminal, run
portal-step-channel-done = A chat service is connected.
portal-step-owner = Invite yourself to the chat service, as an owner.
portal-step-owner-done = There is an owner in the chat service.
portal-put-away = Hide this list

## The portal: approvals

portal-approvals = Approvals
portal-approvals-lead = Calls that wait for your word. They are the same as the cards in your chat.
portal-no-requests = Nothing is waiting
portal-no-requests-text = When something needs more rights than it has, its request appears here at once.
portal-cannot-take-effect = This can no longer be done, even if you allow it: { $reason }. Deny it to close the request.

## The portal: notices

portal-notices = Notices
portal-notices-lead = Announcements and published facts. Circlet knows them when someone asks.
portal-new-notice = Write a notice or a fact
portal-announce = Announce
portal-publish = Publish as a fact
portal-announce-or-publish = An announcement also goes to its readers’ chats. A fact is sent to nobody.
portal-announced = Announced.
portal-published = Published.
portal-withdraw = Withdraw
portal-withdraw-question = Withdraw this for good? What has reached people’s chats stays there.
portal-withdrawn = Withdrawn.
portal-replace = Replace
portal-new-wording = New wording
portal-no-notices = No notices yet
portal-no-notices-text = Announcements for your circle will appear here.
portal-bad-notice = A notice needs some text, and at most 32,000 bytes of it.
portal-cannot-replace = That fact is gone or replaced already, or is not yours to replace.
portal-too-many-sends = You have sent as much as your circle may in an hour. Please try again later.

## The portal: lists

portal-lists = Lists
portal-lists-lead = Lists and polls that you share with others. To start a poll, ask in a chat.
portal-new-list = A new list’s name
portal-my-own-list = my own
portal-create = Create
portal-no-lists = No lists yet
portal-no-lists-text = A shopping list, a rota, a sign-up: make one here or in a chat.
portal-list-with =
    { $count } { $count ->
        [one] entry
       *[other] entries
    }
portal-poll-with =
    Poll, { $count } { $count ->
        [one] vote
       *[other] votes
    }
portal-seen-by-all-asked = Seen by all who were asked, and the owners
portal-no-answer-from = No answer from: { $names }
portal-poll-is-open = You can change your answer.
portal-poll-closes = You can change your answer until { $time }.
portal-poll-is-closed = The poll is closed.
portal-list-is-empty = This list is empty.
portal-new-entry = A new entry
portal-add = Add
portal-download-csv = Download as CSV
portal-clear-ticked = Remove what is ticked
portal-close-poll = Close the poll
portal-close-poll-question = Close the poll? Nobody can vote after that.
portal-list-name-taken = There is a list of that name already.
portal-name-like-an-id = A name cannot be only # and a number.
portal-not-its-creator = Only whoever made it, or an owner, can do that.
portal-list-is-full = A list holds { $limit } entries. Remove the ticked ones first.
portal-too-many-lists = You can have { $limit } lists and open polls. Delete one first.

## The portal: files, tasks and memory

portal-files = Files
portal-files-lead = Shared files that you may read, and your own.
portal-part-of-a-name = Part of a file’s name
portal-no-files = No files here
portal-no-files-text = Shared documents, and files that you attach in a chat, appear here.
portal-tasks = Tasks
portal-tasks-lead = Reminders and scheduled work. Times are in { $zone }.
portal-change-zone = Change the zone
portal-kind-reminder = reminder
portal-kind-task = task
portal-paused = Paused
portal-repeats = repeats by
portal-goes-to =
    Goes to { $count } { $count ->
        [one] recipient
       *[other] recipients
    }
portal-cancelled = Cancelled.
portal-no-tasks = Nothing is scheduled
portal-no-tasks-text = Ask in the chat: “Remind me on Friday at nine to book the hall.”
portal-memory = Memory
portal-memory-lead = Everything that Circlet can recall for you.
portal-search-memory = Words from a conversation or a note
portal-look-up = Look something up
portal-look-up-text = Try a topic or a name. You can erase what is yours.
portal-nothing-found = Nothing found
portal-nothing-found-text = Try other words.
portal-forget = Forget
portal-forget-question = Erase this, and all that was made from it, for good?
portal-forgotten = Forgotten.

## The portal: me

portal-me = Me
portal-me-lead = You are in the { $circle } circle.
portal-my-trust-ends = That ends at { $time }.
portal-zone = Time zone
portal-use-device-zone = Use this device’s zone
portal-language = Language
portal-automatic = Automatic
portal-language-en = English
portal-language-ru = Русский
portal-named-by-owner = An owner has named you { $name }, and others see that name.
portal-identities = Linked accounts
portal-identities-hint = These share one memory, with its tasks and files. An owner can unlink one.
portal-link-another = Link another
portal-accounts = Connected services
portal-connected = Connected, for your direct chats only
portal-not-connected = Not connected
portal-connect = Connect
portal-disconnect = Disconnect
portal-sessions = Where you are signed in
portal-signed-in-at = Since { $time }
portal-this-browser = This browser
portal-last-used = Last used: { $time }
portal-end-session = Sign out there
portal-session-ended = Signed out there.
portal-known-about-me = What is known about me
portal-my-direct-chats = All that you say in your direct chats
portal-my-words-in-a-group = What you say in a group
portal-no-notes = Circlet keeps no notes about you. Ask it to remember something, and that shows here.
portal-export-and-erase = Export and erase
portal-export-and-erase-hint = Both go on in the chat. Nothing is erased until you confirm it there.
portal-export = Export my data
portal-erase-mine = Erase my data…

## The portal: people

portal-people = People
portal-people-lead = Who is in which circle. A change applies to their next message.
portal-everyone = everyone
portal-unplaced = not placed yet
portal-blocked = blocked
portal-remove-person = remove
portal-removed = Removed.
portal-ended = ended { $time }
portal-by-enrolment = as a member of a group
portal-deputy-until = deputy until { $time }
portal-last-seen = last seen: { $time }
portal-spent = 30 days: { $tokens } tokens, { $cost }
portal-order = Sort by
portal-order-circle = circle
portal-order-name = name
portal-order-seen = last seen
portal-order-spending = spending
portal-nobody-fits = Nobody fits.
portal-circle-of = Circle of { $who }
portal-set = Set
portal-invite = Invite
portal-who-is-it = Who it is
portal-a-person = A person, to the portal
portal-a-program = A program
portal-invite-hint = A person gets a sign-in link, and a program a token.
portal-how-many = How many people
portal-invite-to-chat = Invite to the chat service
portal-invite-to-chat-hint = Whoever opens this link within a day is in that circle.
portal-new-link = A sign-in link for { $who }. It works once, within a day, and is shown only now.
portal-new-token = The token of { $who }. It is shown only now.
portal-new-invitation = An invitation to the { $circle } circle, for a day. Uses: { $uses }.
portal-name-is-taken = { $who } exists already, and a link would open that account with its past. For somebody new, choose another name. For the same person, make a link on their page.
portal-is-blocked = { $who } is blocked.
portal-not-a-person = That cannot be done for { $who }.
portal-not-listed = { $who } is not in the list.
portal-only-enrolled = { $who } has their circle from a group. Remove them from that group, or block them.
portal-last-owner = { $who } is the last owner. First make somebody else an owner.
portal-bad-uses = An invitation is for 1 to 1,000 people, and an owner’s for one.
portal-owner-exists = There is an owner in the chat service already. Add another by setting their circle in the list.
portal-no-channel = No chat service is connected yet. Run “circlet init” in a terminal.
portal-linked-already = { $who } is linked already. Unlink it first.
portal-link-would-lower = That would put { $who } in a less trusted circle. Link them from that one’s page instead.
portal-not-linked = { $who } is linked to nothing.
portal-no-deputy = { $who } cannot be a deputy: that takes a person in the board or the insiders.
portal-trust = Trust
portal-ends-in = Ends ({ $zone })
portal-trust-hint = Without an end, it lasts until you change it.
portal-deputy = Deputy
portal-deputy-ends-in = Deputy until ({ $zone })
portal-deputy-hint = Until then they decide other members’ requests. Empty the field to end that.
portal-another-identity = Another account of this person’s
portal-link = Link
portal-link-question = Both accounts will have this circle, and each will see the other’s past. Link them?
portal-unlink = Unlink
portal-way-in-and-out = Signing in, and leaving
portal-renew-hint = Whoever gets it opens this account, with its past.
portal-make-link = Make a sign-in link
portal-make-token = Make a token
portal-erase-hint = Takes them off the list, and erases their messages, notes, tasks and private files.
portal-erase-question = Erase all that belongs to { $who }, for good?
portal-remove-and-erase = Remove and erase
portal-erased = Removed. Records erased: { $count }.

## The portal: groups and access

portal-groups = Groups
portal-groups-lead = In a group Circlet works in the circle of its least trusted reader. Whoever belongs to an enrolled group has at least its circle.
portal-enrolled-in = Enrolled in
portal-not-enrolled = not enrolled
portal-private-group = Only its members and the owners can recall it
portal-no-groups = No groups yet
portal-no-groups-text = Add the bot to a group, and it will show here.
portal-access = Access
portal-access-lead = What opens something besides a circle.
portal-grants = Standing grants
portal-no-grants = There are none. “Always” on a card makes one, for 30 days.
portal-deputies = Deputies
portal-no-deputies = There are none. Appoint one on a member’s page, under People.
portal-end-term = End now
portal-passes = Tokens, links and sessions
portal-pass-bearer = Token
portal-pass-metrics = Token for metrics
portal-pass-invitation = Invitation
portal-pass-sign-in = Sign-in link
portal-pass-session = Signed in
portal-uses-left = Uses left: { $count }

## The portal: policy

portal-policy = Policy
portal-policy-lead = What each circle may do. The rest of its keys are in policy.toml.
portal-edit = Edit
portal-edit-row = Edit the { $circle } circle
portal-edit-row-lead = You see what would have changed before anything is saved.
portal-key-tools = Tools
portal-key-except = Except these tools
portal-key-commands = Commands
portal-key-read = Reads
portal-key-write = Writes
portal-key-drafts = Leaves drafts in
portal-key-tokens_per_day = Tokens a day, each
portal-key-circle_tokens_per_day = Tokens a day, together
portal-key-messages_per_minute = Messages a minute
portal-key-messages_per_day = Messages a day
portal-key-bytes_per_day = Text and files a day
portal-key-sends_per_hour = Sends to others an hour
portal-key-max_tasks = Reminders and tasks
portal-may-ask = May ask an owner
portal-entry-all = all
portal-entry-none = none
portal-entry-machine = the whole machine
portal-entry-workspace = the workspace
portal-entry-inbox = their own files
portal-lists-hint = One entry on each line. In a tool’s name, * stands for any text. Folders start in the workspace, and {"{inbox}"} is a person’s own files.
portal-limits-hint = A limit that you leave empty goes back to the built-in one, if there is one.
portal-preview = See what changes
portal-what-changes = What changes
portal-nothing-changes = That changes nothing.
portal-would-have-changed = Of the decisions of the last 90 days, it would have changed { $count }.
portal-save-these = Save these changes
portal-policy-saved = Saved. The policy is in force.
portal-policy-has-changed = The policy has changed since you opened this page. Open it again, to see it as it is now.
portal-restore = Restore the last version
portal-restore-hint = The version from before the last save here is kept. Restoring swaps the two.
portal-restore-question = Put the last version in force?
portal-policy-restored = The last version is in force.
portal-depths = How far back each circle looks
portal-tick-sec = At once
portal-tick-min = Gathered
portal-tick-hour = Tasks
portal-tick-day = Daily
portal-depth-range = starts at depth { $usual }, and may reach { $most }
portal-not-served = not served
portal-depths-hint = The dots are depths 0 to 3. Filled: where an answer starts. Outlined: how far its words can take it.
portal-view-as = View as
portal-topic = A topic to recall
portal-tool-to-try = A tool to try
portal-try-with = Its path, command or address
portal-trial-hint = This is the verdict on that very call at the start of a direct chat. Nothing ran, and no plugin was asked.
portal-tools-allow = Has
portal-tools-ask = May ask for
portal-tools-deny = Lacks
portal-tools-hint = A call’s verdict also depends on its path, command or readers. Try one above.
portal-recalls-nothing = They would recall nothing of that.
portal-nobody-is-called = Nobody is called “{ $typed }”.
portal-several-are-called = Several people fit “{ $typed }”. Give more of the name, or the id.
portal-decision-allow = allowed
portal-decision-ask = asks first
portal-decision-deny = refused

## The portal: activity

portal-activity = Activity
portal-activity-lead = The last { $days } days, by circle:
portal-turns = Turns
portal-refusals = Refusals
portal-cost = Cost
portal-by-day = { $what } for each day
portal-any = any
portal-first-day = From
portal-last-day = To
portal-tool = Tool
portal-outcome = Outcome
portal-outcome-refused = a call was refused
portal-outcome-failed = failed
portal-event = Event in the log
portal-filter = Filter
portal-turn = Turn { $id }
portal-tokens =
    { $count } { $count ->
        [one] token
       *[other] tokens
    }
portal-no-turn-fits = No turn fits.
portal-older-turns = Older turns
portal-state-running = at work
portal-state-parked = waiting for a decision
portal-state-done = done
portal-state-failed = failed
portal-state-cancelled = cancelled
portal-audit-log = Audit log
portal-log-has = Entries: { $count }. The last one’s hash:
portal-verify = Verify
portal-log-is-whole = Verified: no entry was changed or removed. Entries: { $count }.
portal-log-is-broken = The log does not verify: { $reason }
portal-no-event-fits = No event fits.
portal-older-events = Older events
portal-why-it-failed = Why it failed
portal-asked-for = Asked for
portal-ran-in = Ran with the rights of
portal-influence = Least trusted input
portal-depth-and-recall = Depth { $depth }; records recalled: { $count }
portal-model = Model
portal-model-calls = { $model }; calls: { $count }, in { $millis } ms
portal-turn-cost = { $cost }; tokens: { $input } in, { $output } out
portal-calls = Calls
portal-call-ended = ended with code { $code } in { $millis } ms
portal-no-calls = No tool was called.
portal-hook-vetoed = vetoed, in { $millis } ms
portal-hook-passed = passed, in { $millis } ms
portal-event-TrustAllowed = Call allowed
portal-event-TrustAsked = Call asked about
portal-event-TrustDenied = Call refused
portal-event-CallExecuted = Call run
portal-event-ApprovalDecided = Request decided
portal-event-PressRefused = Button refused
portal-event-TrustChanged = Trust changed
portal-event-PolicyChanged = Policy changed
portal-event-GroupChanged = Group changed
portal-event-ListRemoved = List deleted
portal-event-PassIssued = Link or token made
portal-event-PassRevoked = Link, token or session ended
portal-event-SignedIn = Signed in
portal-event-DepthChosen = Depth of memory chosen
portal-event-CleanRetry = Tried again without outside text
portal-event-DraftShared = Draft shared
portal-event-GrantGiven = Standing grant given
portal-event-GrantRevoked = Standing grant ended
portal-event-DeputyChanged = Deputy changed
portal-event-Linked = Accounts linked
portal-event-Unlinked = Account unlinked
portal-event-NameReused = Name given anew
portal-event-PersonErased = A person’s data erased
portal-event-TurnUndone = Turn undone
portal-event-GivenUp = Work given up
portal-event-Expired = Old data expired
portal-event-PlanProposed = Plan proposed
portal-event-PlanEnded = Plan ended
portal-event-JobEnded = Job ended
portal-event-Forgotten = Record forgotten
portal-event-Published = Published
portal-event-Vouched = File vouched for
portal-event-ToolsAccepted = A server’s tools accepted
portal-event-LoggedIn = Service connected
portal-event-LoggedOut = Service disconnected
portal-event-PluginChanged = Plugin changed
portal-event-SkillChanged = Skill changed
portal-event-WebhookReceived = Webhook received
portal-event-NodeChanged = Node changed
portal-event-JobRestored = Job's files restored
portal-event-KeysAccepted = New encryption keys accepted
portal-event-EngagementChanged = Engagement changed
