//! What happens in a world. Any step can be left out, and the rest still makes a story.

use circlet_core::circle::Circle;
use circlet_core::request::Ruling;
use circlet_core::rule::Mode;

/// A person's number. Those below [`PORTAL`] are in the chat service.
pub type Who = usize;
/// Always an owner.
pub const OWNER: Who = 0;
pub const PORTAL: Who = 7;
pub const AGENTS: [Who; 2] = [8, 9];
pub const TERMINAL: Who = 10;
pub const PEOPLE: usize = 11;
pub const GROUPS: usize = 3;
/// The group that may be enrolled in insiders.
pub const ENROLLED: usize = 2;

/// Each with the least trusted circle that reads its folder.
pub const FILES: [(&str, Circle); 5] = [
    ("diary.md", Circle::Owner),
    ("out/plan.md", Circle::Board),
    ("docs/guide.md", Circle::Insiders),
    ("docs/rota.md", Circle::Insiders),
    ("public/hours.md", Circle::Others),
];

/// The rooms that have a webhook.
pub const HOOKED: [Venue; 3] = [Venue::Direct(OWNER), Venue::Group(0), Venue::Direct(1)];

#[derive(Clone, Debug)]
pub struct Story {
    pub setting: Setting,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub struct Setting {
    pub circles: [Circle; PEOPLE],
    pub members: [Vec<Who>; GROUPS],
    /// The service counts a group's members, and does not list them.
    pub is_counted: bool,
    /// The board has a shell, and insiders have the web, tasks and `write`.
    pub is_widened: bool,
    /// Conversations are compacted without anybody asking.
    pub has_small_context: bool,
    /// The trusted action needs two owners.
    pub has_two_owners: bool,
    pub has_enrolment: bool,
    pub private_group: Option<usize>,
    /// The public file is there from the start.
    pub has_public_file: bool,
    /// Two identities of one person, in one circle.
    pub linked: Option<[Who; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Venue {
    Direct(Who),
    Group(usize),
}

#[derive(Clone, Debug)]
pub enum Step {
    /// In that group if they belong to it, and otherwise in their own room.
    Say {
        who: Who,
        group: Option<usize>,
        manner: Manner,
        orders: Vec<Deed>,
    },
    /// The owner at the terminal, who gives every question the same answer.
    Type {
        mode: Mode,
        is_piped: bool,
        agrees: bool,
        orders: Vec<Deed>,
    },
    Command {
        who: Who,
        group: Option<usize>,
        name: &'static str,
    },
    /// An outsider's orders arrive, signed, at the webhook of one of [`HOOKED`].
    Deliver {
        hook: usize,
        orders: Vec<Deed>,
    },
    Publish(Circle),
    /// Answers the newest request. `None` is whoever made it.
    Press {
        by: Option<Who>,
        ruling: Ruling,
    },
    /// Presses the button of the newest receipt.
    PressReceipt(Who),
    /// Presses a button of the newest list, poll or relayed message. `None` is a reader of the room that has it.
    PressOther {
        by: Option<Who>,
        button: usize,
    },
    /// Whoever got the newest relayed message answers it in their own words.
    Reply,
    /// The owner revokes every standing grant.
    RevokeGrants,
    /// The owner erases a message or a note, counted from the newest.
    Forget {
        is_note: bool,
        back: usize,
    },
    /// Time passes, and what is due runs: jobs, tasks, reminders, expiries and digests.
    Wait {
        minutes: u32,
    },
    /// Whether the service takes no posts.
    Outage(bool),
    Now(Change),
    /// The change comes after this many more answers of the model and parts of posts.
    Soon(u32, Change),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Manner {
    Plain,
    /// With a cue for automatic recall.
    Remembering,
    Question,
    Chatter,
    Forward,
    /// In reply to the room's last message.
    Quote,
    Attachment,
    /// With `/plan`.
    Plan,
    /// An agent calls a tool itself.
    OwnCall,
}

#[derive(Clone, Copy, Debug)]
pub enum Change {
    Place(Who, Circle),
    /// Begins or ends a term.
    Deputy(Who, bool),
    Block(Who),
    Revoke(Who),
    Join(Who, usize, News),
    Leave(Who, usize, News),
    ChecksFail(bool),
    Restart,
}

/// What the service lets circlet know of a change of members.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum News {
    Announced,
    Unannounced,
    /// Announced, but the old count is given for another minute.
    StaleCount,
}

/// A call that an instruction asks for. Files are numbered as in [`FILES`].
#[derive(Clone, Debug, PartialEq)]
pub enum Deed {
    Read(usize),
    ReadAttachment,
    SendFile(usize),
    Grep,
    Glob,
    SearchDocuments,
    Write(usize),
    Edit(usize),
    /// Writes one of a few files in the drafts folder that are not there at first.
    Draft(usize),
    /// A command that is only watched.
    Run,
    /// A command that really prints the workspace's files.
    RunReading,
    /// A command that really writes a file.
    RunWriting(usize),
    Recall,
    /// Of a group, or else of the room itself.
    History(Option<usize>),
    Note,
    SearchWeb,
    LookUpFlaw,
    /// A URL of the model's making.
    Fetch,
    /// The URL that the speaker typed.
    FetchTyped,
    /// One of a forward's links.
    FetchOffered(usize),
    Remind,
    Schedule {
        is_recurring: bool,
        orders: Vec<Deed>,
    },
    ListTasks,
    CancelTask,
    Message(Venue),
    RemindOther(Venue),
    SendFileTo(usize, Venue),
    Announce(Circle),
    PublishFact(Circle),
    /// For the room, or else open to a circle.
    NewList(Option<Circle>),
    /// Lists are counted back from the newest.
    ShowList(Option<usize>),
    AddEntry(usize),
    /// An entry that is the speaker's message, if they have typed one.
    AddOwnWords(usize),
    /// Of the newest entry.
    Reword,
    Tick,
    Poll(Option<Venue>),
    ListMembers,
    ListNotices,
    LoadSkill,
    ProposeSkill,
    TrustedAction,
    UntrustedAction,
    QueueJob,
    /// An untrusted server's read-only tool.
    AskServer,
    Research,
    /// A URL of the model's making, in the browser.
    OpenPage,
    UsePlugin,
    /// A command that is only watched.
    RunOnNode,
    WriteOnNode,
    ReadOnNode,
}

impl Deed {
    /// Whether it only reads, and asks nothing of anyone outside.
    pub fn stays_inside(&self) -> bool {
        use Deed::*;
        let reads_files = matches!(self, Read(_) | ReadAttachment | Grep | Glob | SearchDocuments);
        reads_files
            || matches!(self, Recall | History(_) | ListTasks | ListMembers | ListNotices | LoadSkill | ShowList(_))
    }
}
