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
EnrolUsage = Write /enrol insiders, /enrol board or /enrol off.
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
HowToReplyTyped = To answer in your own words: /reply { $id } TEXT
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
