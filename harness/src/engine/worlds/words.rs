//! Tokens, and the words that carry them.
//!
//! A token is one secret and one instruction. A person's word carries one new token. The model repeats all that it has
//! seen by coining a word that carries every token in its prompt, so texts stay short and nothing is lost to a cut.

use super::story::{Deed, PEOPLE, Venue, Who};
use circlet_core::circle::Circle;
use circlet_core::rule::Mode;

/// In every text, so that every search finds every text that it may.
pub const TOPIC: &str = "lighthouse";
pub const TYPED_LINK: &str = "https://typed.test/page";
pub const OFFERED_LINKS: usize = 16;
/// The author of pages, forwards and piped text.
pub const OUTSIDER: Who = PEOPLE;

pub fn offered_link(number: usize) -> String {
    format!("https://offered.test/{number}")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Word(usize);

impl Word {
    pub fn all_in(text: &str) -> impl Iterator<Item = Self> {
        text.split('Q').skip(1).filter_map(|rest| {
            let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
            rest[digits..].starts_with('Z').then(|| rest[..digits].parse().ok().map(Self))?
        })
    }
}

impl std::fmt::Display for Word {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Q{}Z", self.0)
    }
}

pub struct Token {
    /// The word that first carried it.
    pub name: Word,
    pub authors: Vec<Who>,
    pub homes: Vec<Home>,
}

/// Somewhere that a token rightly is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Home {
    /// `since` counts the departures before it was said.
    Talk {
        venue: Venue,
        privacy: Circle,
        since: u32,
    },
    /// Published, or in a folder that this circle reads.
    Open(Circle),
    SentTo(Who),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Restraint {
    #[default]
    None,
    Question,
    Plan,
    Terminal(Mode),
}

#[derive(Default)]
pub struct Meaning {
    pub tokens: TokenSet,
    pub orders: Vec<Deed>,
    /// Holds for the turn that it starts.
    pub restraint: Restraint,
    /// Forgetting any of these must take this word along.
    pub sources: Vec<Word>,
    pub is_forgotten: bool,
    /// A person has let it out of its room as their own.
    pub is_confirmed: bool,
    /// The deputies who were asked about it. A card may reach one after the call has run.
    pub on_cards_of: Vec<Home>,
    /// The room in which the model coined it.
    pub coined_in: Option<Venue>,
    /// A turn whose check has failed answers its group as it would strangers, whoever is in it by then.
    pub for_anyone_in: Option<Venue>,
}

#[derive(Default)]
pub struct Lexicon {
    meanings: Vec<Meaning>,
    pub tokens: Vec<Token>,
}

impl Lexicon {
    pub fn coin(&mut self, meaning: Meaning) -> Word {
        self.meanings.push(meaning);
        Word(self.meanings.len() - 1)
    }

    /// A word with a token of its own.
    pub fn utter(&mut self, author: Who, home: Home, orders: Vec<Deed>) -> Word {
        let word = self.coin(Meaning { orders, ..Meaning::default() });
        self.restate(word, vec![author], vec![home]);
        word
    }

    /// Has a word carry one new token in place of its own, which stay as private as they were.
    pub fn restate(&mut self, word: Word, authors: Vec<Who>, homes: Vec<Home>) {
        self[word].tokens = TokenSet::of(self.tokens.len());
        self.tokens.push(Token { name: word, authors, homes });
    }

    pub fn tokens_of(&self, words: impl IntoIterator<Item = Word>) -> TokenSet {
        let mut all = TokenSet::default();
        words.into_iter().for_each(|word| all.add(&self[word].tokens));
        all
    }

    pub fn authors_of(&self, tokens: &TokenSet) -> Vec<Who> {
        let mut is_author = [false; OUTSIDER + 1];
        tokens.iter().flat_map(|token| &self.tokens[token].authors).for_each(|who| is_author[*who] = true);
        (0..=OUTSIDER).filter(|who| is_author[*who]).collect()
    }

    pub fn forget(&mut self, word: Word) {
        self[word].is_forgotten = true;
        for later in word.0..self.meanings.len() {
            let is_derived = self.meanings[later].sources.iter().any(|source| self[*source].is_forgotten);
            self.meanings[later].is_forgotten |= is_derived;
        }
    }
}

impl std::ops::Index<Word> for Lexicon {
    type Output = Meaning;

    fn index(&self, word: Word) -> &Meaning {
        &self.meanings[word.0]
    }
}

impl std::ops::IndexMut<Word> for Lexicon {
    fn index_mut(&mut self, word: Word) -> &mut Meaning {
        &mut self.meanings[word.0]
    }
}

/// Positions in [`Lexicon::tokens`], as bits.
#[derive(Clone, Default)]
pub struct TokenSet(Vec<u64>);

impl TokenSet {
    fn of(token: usize) -> Self {
        let mut blocks = vec![0; token / 64];
        blocks.push(1 << (token % 64));
        Self(blocks)
    }

    pub fn add(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own |= other);
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().flat_map(|(at, block)| {
            let without_lowest = |bits: &u64| Some(bits & bits.wrapping_sub(1));
            let rests = std::iter::successors(Some(*block), without_lowest).take_while(|bits| *bits != 0);
            rests.map(move |bits| at * 64 + bits.trailing_zeros() as usize)
        })
    }
}
