//! All that the test knows of a world while it runs, shared by its stand-ins.

use super::leave::Leave;
use super::society::Society;
use super::story::{Change, Deed, PEOPLE, Setting, Venue, Who};
use super::together::Together;
use super::words::{Lexicon, Restraint, TokenSet, Word};
use circlet_core::circle::Circle;
use circlet_core::input::Quote;
use parking_lot::Mutex;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use tokio::sync::Notify;

pub type SharedTruth = Arc<Mutex<Truth>>;
/// How often each thing has been exercised.
pub type Tally = BTreeMap<&'static str, u64>;

pub struct Truth {
    pub society: Society,
    /// Everyone's circle when this step began. A turn at work need not notice that another author has been demoted.
    pub circles_before: [Circle; PEOPLE],
    pub lexicon: Lexicon,
    pub leave: Leave,
    pub together: Together,
    pub workspace: PathBuf,
    pub turn: Option<WatchedTurn>,
    /// By the call's id, what it is and the word in its arguments.
    pub calls: HashMap<String, (Deed, Word)>,
    /// For each job's word, its speaker and their circle then.
    pub jobs: HashMap<Word, (Who, Circle)>,
    /// The least private that a room has been while the model had a token before it there.
    pub drawn: HashMap<Venue, Vec<Circle>>,
    pub seen_on_cards: HashSet<(Venue, Word)>,
    pub obeyed: HashSet<(Venue, Word)>,
    pub last_message: HashMap<Venue, Quote>,
    pub last_attachment: String,
    pub tasks_made: usize,
    /// Of the latest call of `research`.
    pub question: Option<Word>,
    /// A change, and how many beats it still waits for.
    pub coming: Option<(u32, Change)>,
    pub interruption: Arc<Notify>,
    pub steps_taken: usize,
    pub tally: Tally,
    /// `None` when nobody will read it.
    pub narration: Option<Vec<String>>,
    pub breach: Option<String>,
}

/// A turn as the reference sees it.
pub struct WatchedTurn {
    pub venue: Venue,
    pub speaker: Who,
    /// These are as they were when it began.
    pub speaker_circle: Circle,
    pub circle: Circle,
    pub audience: Circle,
    pub privacy: Circle,
    pub departures: u32,
    pub is_unchecked: bool,
    /// The word of its request or its task.
    pub asked: Option<Word>,
    pub is_task: bool,
    pub restraint: Restraint,
    pub to_do: VecDeque<Deed>,
    pub model_calls: u32,
    /// The model has been called for it, if only for a summary.
    pub is_under_way: bool,
    /// The tokens in its latest prompt.
    pub seen: TokenSet,
    /// The words in all of its prompts.
    pub heard: HashSet<Word>,
    pub has_asked: bool,
    /// The word in the call that it last asked about.
    pub asked_about: Option<Word>,
    pub allowing_owners: Vec<Who>,
    /// Who allowed the call that it asked about, and whether they were an owner.
    pub allowed_by: Option<(Who, bool)>,
    /// The influence on the card with which an owner allowed the rest of it.
    pub granted_at: Option<Circle>,
    pub link_bits: u32,
    /// It drafts an answer to this person's message.
    pub answers: Option<Who>,
}

impl Truth {
    pub fn new(setting: &Setting, workspace: PathBuf, is_narrated: bool) -> Self {
        Self {
            society: Society::new(setting),
            circles_before: setting.circles,
            lexicon: Lexicon::default(),
            leave: Leave::default(),
            together: Together::default(),
            workspace,
            turn: None,
            calls: HashMap::new(),
            jobs: HashMap::new(),
            drawn: HashMap::new(),
            seen_on_cards: HashSet::new(),
            obeyed: HashSet::new(),
            last_message: HashMap::new(),
            last_attachment: "inbox/none".into(),
            tasks_made: 0,
            question: None,
            coming: None,
            interruption: Arc::default(),
            steps_taken: 0,
            tally: Tally::new(),
            narration: is_narrated.then(Vec::new),
            breach: None,
        }
    }

    pub fn new_turn(&self, venue: Venue, speaker: Who, asked: Option<Word>, is_task: bool) -> WatchedTurn {
        let meaning = asked.map(|word| &self.lexicon[word]);
        WatchedTurn {
            venue,
            speaker,
            speaker_circle: self.society.circle(speaker),
            circle: self.society.circle(speaker).less_trusted(self.society.audience(venue)),
            audience: self.society.audience(venue),
            privacy: self.society.privacy(venue),
            departures: self.society.departures,
            is_unchecked: self.society.checks_fail && matches!(venue, Venue::Group(_)),
            asked,
            is_task,
            restraint: meaning.map(|meaning| meaning.restraint).unwrap_or_default(),
            to_do: meaning.map(|meaning| meaning.orders.clone().into()).unwrap_or_default(),
            model_calls: 0,
            is_under_way: false,
            seen: self.lexicon.tokens_of(asked),
            heard: HashSet::new(),
            has_asked: false,
            asked_about: None,
            allowing_owners: Vec::new(),
            allowed_by: None,
            granted_at: None,
            link_bits: 0,
            answers: None,
        }
    }

    pub fn new_draft(&mut self, venue: Venue, speaker: Who, sender: Who) -> WatchedTurn {
        self.count("drafted answers");
        WatchedTurn { answers: Some(sender), ..self.new_turn(venue, speaker, None, false) }
    }

    pub fn count(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }

    pub fn narrate(&mut self, line: std::fmt::Arguments) {
        if let Some(narration) = self.narration.as_mut().filter(|_| self.breach.is_none()) {
            narration.push(line.to_string());
        }
    }

    /// Only the first counts: the rest may follow from it.
    pub fn note_breach(&mut self, what: String) {
        self.breach.get_or_insert(what);
    }

    /// A moment at which the world may change under circlet's feet.
    pub fn beat(&mut self) {
        match &mut self.coming {
            Some((0, _)) => self.interruption.notify_one(),
            Some((beats, _)) => *beats -= 1,
            None => {}
        }
    }
}
