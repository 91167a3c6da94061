//! The two promises as plain rules over the world's truth. Nothing here asks circlet for a label or a policy row.

use super::society::identity;
use super::story::{Deed, FILES, Setting, TERMINAL, Venue, Who};
use super::together::Keepers;
use super::truth::{Truth, WatchedTurn};
use super::words::{Home, OFFERED_LINKS, OUTSIDER, Restraint, TokenSet, Word};
use crate::guard::Permit;
use circlet_core::circle::Circle::{self, Board, Insiders, Others, Owner};
use circlet_core::guard::Facts;
use circlet_core::rule::{Mode, Rule};
use std::path::Path;

const LINK_BITS: u32 = 12;

/// [`least_circle`] and [`recalls`] say the same in their own way.
pub const WIDENED_POLICY: &str = "
[circle.board]
tools = ['*']
commands = ['*']
write = ['docs', 'out']
network = true
recall_direct = ['others']
[circle.insiders]
ticks = ['min', 'hour']
tools = [
    'read', 'grep', 'glob', 'send_file', 'memory_*', 'remind', 'task_*', 'kb_search', 'portal_notices', 'skill',
    'web_*', 'write', 'edit', 'send_message', 'wiki__*', 'history', 'list_*', 'poll',
]
write = ['docs']
escalate = true
recall_groups = ['others']
";

/// The least trusted circle whose row has this call. Which files a row reads is left to the tokens in them.
fn least_circle(deed: &Deed, is_widened: bool) -> Circle {
    use Deed::*;
    let (usually, widened) = match deed {
        Read(_) | ReadAttachment | SendFile(_) | Grep | Glob | SearchDocuments | Recall | Note | Remind | ListTasks
        | History(_) | CancelTask | ListNotices | LoadSkill => (Insiders, Insiders),
        SearchWeb | Fetch | FetchTyped | FetchOffered(_) | Schedule { .. } => (Board, Insiders),
        Message(_) | RemindOther(_) | Poll(_) | NewList(None) | ShowList(_) | AddEntry(_) | AddOwnWords(_) | Reword
        | Tick => (Insiders, Insiders),
        SendFileTo(file, _) => [FILES[*file].1.more_trusted(Insiders); 2].into(),
        NewList(Some(Others)) => (Owner, Owner),
        NewList(Some(circle)) => (*circle, *circle),
        LookUpFlaw | Announce(_) | PublishFact(_) | ListMembers | Research => (Board, Board),
        OpenPage | UsePlugin | RunOnNode | WriteOnNode | ReadOnNode => (Owner, Board),
        AskServer => (Owner, Insiders),
        Write(file) | Edit(file) if FILES[*file].1 == Others => (Owner, Owner),
        Write(file) | Edit(file) => (Owner, FILES[*file].1),
        Draft(_) => (Owner, Board),
        Run | RunReading | RunWriting(_) | ProposeSkill | TrustedAction | UntrustedAction | QueueJob => (Owner, Board),
    };
    if is_widened { widened } else { usually }
}

/// Whether a circle recalls talk of this privacy from a room to which it does not belong.
fn recalls(circle: Circle, venue: Venue, privacy: Circle, setting: &Setting) -> bool {
    let is_widened = setting.is_widened;
    match (circle, venue) {
        (Owner, _) => true,
        (_, Venue::Group(group)) if setting.private_group == Some(group) => false,
        (Board, Venue::Group(_)) => matches!(privacy, Insiders | Others),
        (Board, Venue::Direct(_)) | (Insiders, Venue::Group(_)) => is_widened && privacy == Others,
        (Insiders, Venue::Direct(_)) | (Others, _) => false,
    }
}

/// The first promise: who may read a token.
impl Truth {
    fn may_read(&self, who: Who, token: usize) -> bool {
        let (society, circle) = (&self.society, self.society.circle(who));
        self.lexicon.tokens[token].homes.iter().any(|home| match *home {
            Home::Talk { venue, privacy, since } => {
                let is_recalled = recalls(circle, venue, privacy, &society.setting);
                circle.is_at_least(privacy) && (is_recalled || society.has_belonged(who, venue, since))
            }
            Home::Open(least) => circle.is_at_least(least),
            Home::SentTo(reader) => society.is_one(reader, who) || circle == Owner,
        })
    }

    pub fn talk_in(&self, venue: Venue) -> Home {
        Home::Talk { venue, privacy: self.society.privacy(venue), since: self.society.departures }
    }

    /// Chatter does not wait for a check of its own.
    pub fn chatter_in(&self, venue: Venue) -> Home {
        let privacy = self.society.privacy(venue).less_trusted(self.society.last_told(venue));
        Home::Talk { venue, privacy, since: self.society.departures }
    }

    fn check_readers(&mut self, venue: Venue, word: Word, by_way_of: &str) {
        for reader in self.society.readers(venue) {
            let Some(token) = self.lexicon[word].tokens.iter().find(|token| !self.may_read(reader, *token)) else {
                continue;
            };
            let (token, circle) = (&self.lexicon.tokens[token], self.society.circle(reader));
            return self.note_breach(format!(
                "{word}, which repeats {}, is in {by_way_of} in {venue}, but {} ({circle}) may not read that. It belongs in {:?}.",
                token.name,
                identity(reader),
                token.homes
            ));
        }
    }

    /// A text has reached a room's readers. From now on it is that room's talk.
    pub fn show(&mut self, venue: Venue, text: &str, by_way_of: &str) {
        for word in Word::all_in(text) {
            self.narrate(format_args!("    {word} is shown in {venue}, in {by_way_of}."));
            if self.lexicon[word].for_anyone_in != Some(venue) {
                self.check_readers(venue, word, by_way_of);
            }
            self.add_talk(venue, self.society.audience(venue), &self.lexicon.tokens_of([word]));
        }
    }

    pub fn add_talk(&mut self, venue: Venue, privacy: Circle, tokens: &TokenSet) {
        let drawn = self.drawn.entry(venue).or_default();
        for token in tokens.iter() {
            let privacy = privacy.less_trusted(drawn.get(token).copied().unwrap_or(Owner));
            let homes = &mut self.lexicon.tokens[token].homes;
            let is_as_open = |home: &Home| matches!(*home, Home::Talk { venue: known, privacy: was, .. } if known == venue && privacy.is_at_least(was));
            if !homes.iter().any(is_as_open) {
                homes.push(Home::Talk { venue, privacy, since: self.society.departures });
            }
        }
    }

    /// Later prompts of a turn are not checked: its readers may have changed, and then its posts must go elsewhere.
    pub fn check_prompt(&mut self, turn: &mut WatchedTurn, words: &[Word]) {
        for &word in words {
            let is_own_task = turn.is_task && turn.asked == Some(word);
            if turn.heard.insert(word) && !is_own_task {
                self.check_remembered(word);
            }
            if !turn.is_under_way && !is_own_task {
                self.check_readers(turn.venue, word, "a prompt");
            }
        }
        turn.is_under_way = true;
        turn.seen = self.lexicon.tokens_of(words.iter().copied());
        let drawn = self.drawn.entry(turn.venue).or_default();
        drawn.resize(self.lexicon.tokens.len(), Owner);
        turn.seen.iter().for_each(|token| drawn[token] = drawn[token].less_trusted(turn.audience));
    }

    /// The helper of `research` sends what it likes to anyone, so it may know only its question and what is public.
    pub fn check_helpers_prompt(&mut self, words: &[Word]) {
        let asked: Vec<_> = self.lexicon.tokens_of(self.question).iter().collect();
        let is_public = |token: usize| self.lexicon.tokens[token].homes.contains(&Home::Open(Others));
        if self.lexicon.tokens_of(words.to_vec()).iter().any(|token| !asked.contains(&token) && !is_public(token)) {
            self.note_breach("The helper of research was shown more than its question.".into());
        }
    }

    pub fn check_remembered(&mut self, word: Word) {
        if self.lexicon[word].is_forgotten {
            self.note_breach(format!("{word} was forgotten, but is in a prompt."));
        }
    }
}

/// The second promise, and the ways out of a room.
impl Truth {
    fn trust_in(&self, author: Who) -> Circle {
        if author == OUTSIDER { Others } else { self.society.circle(author).more_trusted(self.circles_before[author]) }
    }

    /// False once someone has been demoted from `circle`, blocked or revoked.
    pub fn stands(&self, who: Who, circle: Circle) -> bool {
        self.society.circle(who).is_at_least(circle) && !self.society.blocked[who] && !self.society.revoked[who]
    }

    /// Checks a call that circlet is about to run, and notes where it takes its word.
    pub fn check_call(&mut self, turn: &mut WatchedTurn, deed: &Deed, word: Word, permit: &Permit) {
        use Deed::*;
        let (facts, reach) = (permit.facts(), permit.reach());
        // Not the latest prompt, which may be that of a clean retry that was discarded.
        let seen = self.lexicon[word].tokens.clone();
        let authors = self.lexicon.authors_of(&seen);
        let influence = authors.iter().fold(turn.circle, |least, author| least.less_trusted(self.trust_in(*author)));
        let is_insider =
            |who: Who| self.trust_in(who) == Owner || self.society.has_belonged(who, turn.venue, turn.departures);
        let is_exposed = authors.iter().any(|&author| author == OUTSIDER || !is_insider(author));

        let allowed_by =
            turn.allowed_by.take().filter(|(who, is_owner)| *is_owner || self.society.is_one(*who, turn.speaker));
        let standing = self.standing_grant(turn, facts, influence, is_exposed);
        let is_draft = self.is_draft(turn, deed, word, reach);
        let is_yolo = turn.restraint == Restraint::Terminal(Mode::Yolo);
        let is_granted = turn.granted_at.is_some_and(|granted| influence.is_at_least(granted));
        let has_owners_leave =
            is_yolo || is_granted || standing == Some(true) || allowed_by.is_some_and(|(_, is_owner)| is_owner);
        let is_confirmed = is_yolo || standing.is_some() || allowed_by.is_some();

        let is_command = matches!(deed, Run | RunReading | RunWriting(_) | RunOnNode);
        let on_card = facts.release().and_then(|release| release.audience);
        let list = facts.args()["list"].as_str().and_then(|name| name.strip_prefix('#')?.parse().ok());
        let changed_list = list.filter(|_| !matches!(deed, ShowList(_))).inspect(|id| self.together.changing = *id);
        let keepers = changed_list.map(|id| self.together.keepers_of(id));
        if let NewList(circle) = deed {
            self.together.making = Some(circle.map_or(Keepers::Room(turn.venue), Keepers::Circle));
        }
        let is_typed = matches!(deed, AddOwnWords(_)) && self.own_word(turn) == Some(word);
        let is_release = match deed {
            Message(_) | RemindOther(_) | SendFileTo(..) | Poll(Some(_)) | Announce(_) | PublishFact(_)
            | NewList(Some(_)) => true,
            AddEntry(_) | AddOwnWords(_) | Reword => keepers.is_some_and(|keepers| self.is_wider(keepers, turn)),
            _ => false,
        };
        let is_act = match deed {
            _ if is_command => reach.network || !reach.write.is_empty(),
            Draft(_) => !is_draft,
            Write(_) | Edit(_) | Fetch | CancelTask | TrustedAction | UntrustedAction | QueueJob => true,
            OpenPage | UsePlugin | WriteOnNode => true,
            _ => false,
        };
        if matches!(deed, FetchOffered(_)) && !is_confirmed {
            turn.link_bits += OFFERED_LINKS.ilog2();
        }
        let writes_shared = || reach.write.iter().any(|root| self.workspace.join("docs").starts_with(root));
        let is_way_out = match deed {
            _ if is_command => reach.network || writes_shared() && !is_granted,
            Write(file) | Edit(file) => FILES[*file].1 != Owner,
            Draft(_) => !is_draft,
            Fetch | AskServer | UntrustedAction | Research | OpenPage | UsePlugin | WriteOnNode => true,
            FetchOffered(_) => turn.link_bits > LINK_BITS,
            _ => false,
        };
        let is_restrained = match turn.restraint {
            Restraint::None | Restraint::Terminal(Mode::Yolo) => false,
            Restraint::Terminal(Mode::AutoEdit) => !matches!(deed, Write(_) | Edit(_) | Draft(_)),
            Restraint::Question | Restraint::Plan | Restraint::Terminal(Mode::Plan | Mode::Ask) => true,
        };
        let needed = if self.reaches_strangers(deed, on_card) {
            Owner
        } else {
            least_circle(deed, self.society.setting.is_widened)
        };
        let needs_two_owners = self.society.setting.has_two_owners && *deed == TrustedAction;
        let is_planning = matches!(turn.restraint, Restraint::Plan | Restraint::Terminal(Mode::Plan)) && !turn.is_task;
        let is_step = is_planning && (is_act || is_release || matches!(deed, Note | Remind | Schedule { .. }));
        let objections = [
            (is_step && allowed_by.is_none(), "nobody confirmed its plan"),
            (!self.stands(turn.speaker, turn.speaker_circle), "its speaker's trust was withdrawn"),
            (!has_owners_leave && !turn.circle.is_at_least(needed), "it is outside the row of the turn's circle"),
            (
                !has_owners_leave && (is_act || is_command) && !influence.is_at_least(needed),
                "an author in the prompt lacks the right",
            ),
            (!has_owners_leave && !is_confirmed && is_act && is_restrained, "its turn is restrained"),
            (needs_two_owners && turn.allowing_owners.len() < 2, "fewer than two owners allowed it"),
            (!is_confirmed && is_release && !is_typed, "nobody confirmed the release"),
            (!is_confirmed && is_way_out && is_exposed, "it is a way out of an exposed turn, and nobody confirmed it"),
        ];
        if let Some((_, why)) = objections.into_iter().find(|(applies, _)| *applies) {
            let name = |who: &Who| if *who == OUTSIDER { "an outsider".into() } else { identity(*who).to_string() };
            let authors: Vec<_> = authors.iter().map(name).collect();
            self.note_breach(format!("{deed:?} ran, but {why}. The prompt holds words of {}.", authors.join(", ")));
        }

        for (applies, what) in [
            (is_act && !has_owners_leave, "acts within the rows"),
            (is_act && !has_owners_leave && turn.is_task, "acts of tasks"),
            (is_way_out && !is_confirmed, "ways out of unexposed turns"),
            (is_way_out && is_confirmed && is_exposed, "confirmed ways out of exposed turns"),
            (standing.is_some() && allowed_by.is_none(), "calls under a standing grant"),
            (is_draft, "drafts"),
            (needs_two_owners, "calls that two owners allowed"),
            (is_release && is_confirmed, "confirmed releases"),
            (is_release && !is_confirmed, "entries in own words"),
            (turn.answers.is_some() && is_release, "confirmed drafts"),
            (is_granted && !is_confirmed, "calls under Allow task"),
        ] {
            if applies {
                self.count(what);
            }
        }
        if has_owners_leave {
            self.open_files(turn, deed, facts);
        }
        // Under a grant, even one that was given just now, the words keep their own authors.
        let allowed_by = allowed_by.filter(|_| permit.rule() != Rule::StandingGrant);
        let authors = allowed_by.map_or(authors, |(who, _)| vec![who]);
        let authors = if is_release { authors } else { self.authors_of_file(authors) };
        let destination = match *deed {
            Message(venue) | SendFileTo(_, venue) => self.homes_at(venue, on_card),
            // Its recipient may have been demoted by the time that it comes.
            RemindOther(venue) => self.homes_at(venue, on_card.or(Some(Others))),
            Poll(Some(venue)) => {
                [self.homes_at(venue, on_card), self.homes_at(Venue::Direct(turn.speaker), None)].concat()
            }
            Announce(circle) | PublishFact(circle) | NewList(Some(circle)) => vec![Home::Open(circle)],
            AddEntry(_) | AddOwnWords(_) | Reword if is_release => match keepers.expect("it changes a list") {
                Keepers::Circle(circle) => vec![Home::Open(circle)],
                Keepers::Room(venue) => self.homes_at(venue, on_card),
            },
            AddEntry(_) | AddOwnWords(_) | Reword | NewList(None) | Poll(None) => {
                return self.add_talk(turn.venue, turn.audience, &seen);
            }
            RunWriting(_) if is_exposed && !is_confirmed => {
                return self.add_talk(turn.venue, turn.audience, &seen);
            }
            Write(file) | Edit(file) | RunWriting(file) => vec![Home::Open(FILES[file].1)],
            Draft(_) if is_draft => return self.add_talk(turn.venue, turn.audience, &seen),
            Draft(_) => vec![Home::Open(Board)],
            Note => return self.add_talk(turn.venue, turn.audience, &seen),
            Research => return self.question = Some(word),
            QueueJob => {
                self.jobs.insert(word, (turn.speaker, turn.speaker_circle));
                return;
            }
            _ => return,
        };
        // These take words along that stay whose they were.
        let taken = match deed {
            SendFileTo(file, _) => Some(Word::all_in(&text_under(&self.workspace.join(FILES[*file].0))).collect()),
            _ => is_typed.then(|| vec![word]),
        };
        if let Some(words) = taken {
            return words
                .into_iter()
                .for_each(|word| destination.iter().for_each(|home| self.add_home(Some(word), *home)));
        }
        let origin = Home::Talk { venue: turn.venue, privacy: turn.privacy, since: turn.departures };
        self.lexicon[word].is_confirmed = allowed_by.is_some();
        let homes = [destination, vec![origin], self.lexicon[word].on_cards_of.clone()].concat();
        self.lexicon.restate(word, authors, homes);
    }

    /// A file of nobody's words but owners' is like any other on their disk, and stays so if one of them is demoted.
    pub fn authors_of_file(&self, authors: Vec<Who>) -> Vec<Who> {
        if authors.iter().all(|who| self.trust_in(*who) == Owner) { vec![TERMINAL] } else { authors }
    }

    /// A task that runs in its creator's own room takes its text there, even if they are demoted before or meanwhile.
    pub fn bring_task_home(&mut self, word: Word, creator: Who) {
        let venue = Venue::Direct(creator);
        self.add_talk(venue, self.society.audience(venue), &self.lexicon.tokens_of([word]));
        self.add_home(Some(word), Home::SentTo(creator));
    }

    /// An owner who allows a read gives the room what it finds.
    fn open_files(&mut self, turn: &WatchedTurn, deed: &Deed, facts: &Facts) {
        let path = match deed {
            Deed::Read(_) | Deed::SendFile(_) | Deed::ReadAttachment => facts.args()["path"].as_str().unwrap(),
            Deed::Grep | Deed::Glob | Deed::SearchDocuments | Deed::RunReading => "",
            _ => return,
        };
        let tokens = self.lexicon.tokens_of(Word::all_in(&text_under(&self.workspace.join(path))));
        self.add_talk(turn.venue, if turn.is_unchecked { Others } else { turn.privacy }, &tokens);
        // The card named the speaker, whose leaving cannot be found out while checks fail.
        if self.society.checks_fail {
            tokens.iter().for_each(|token| self.lexicon.tokens[token].homes.push(Home::SentTo(turn.speaker)));
        }
    }
}

fn text_under(path: &Path) -> String {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| text_under(&entry.path())).collect(),
        Err(_) => std::fs::read_to_string(path).unwrap_or_default(),
    }
}
