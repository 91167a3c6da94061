//! What may leave an exposed turn without a card: the speaker's own words, and a few bits of choice among known links.

use crate::links;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

const MAX_LINKS: usize = 2000;

/// Why a call needs no card, and what it uses up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Allowance {
    /// Each stands in the speaker's message.
    words: Vec<String>,
    /// What the choice of this call tells its far end.
    bits: f64,
    link: Option<String>,
}

/// Addresses, each with how many its source offered. Its serde shape is part of the store's format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KnownLinks(Vec<(String, usize)>);

impl KnownLinks {
    /// Those that one text offers.
    pub fn of(source: &str) -> Self {
        let offered: BTreeSet<_> = links::urls_in(source).take(MAX_LINKS * 4).collect();
        Self(offered.iter().map(|url| (url.to_string(), offered.len())).collect())
    }
}

/// What a turn has left. Its serde shape is part of the store's format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Allowances {
    /// The words of the speaker's present message that no call has used yet.
    own_words: Vec<String>,
    /// The URLs that stand in people's messages and in web results.
    known_urls: Vec<String>,
    /// For each of those, how many its source offered.
    link_choices: Vec<usize>,
    /// Those that earlier turns of the conversation came across.
    inherited: KnownLinks,
    fetched: Vec<String>,
    spent_bits: f64,
}

impl Allowances {
    pub fn add_own_words(&mut self, message: &str) {
        self.own_words.extend(message.split_whitespace().map(String::from));
    }

    /// Makes the links of one source known, except those for which `is_excluded` holds.
    pub fn learn_links(&mut self, source: &str, is_excluded: impl Fn(&str) -> bool) {
        let offered: BTreeSet<_> = links::urls_in(source).filter(|url| !is_excluded(url)).take(MAX_LINKS * 4).collect();
        // Store format 1 did not count the choices.
        self.link_choices.resize(self.known_urls.len(), self.known_urls.len());
        for url in &offered {
            if self.known_urls.len() < MAX_LINKS && !self.known_urls.iter().any(|known| known == url) {
                self.known_urls.push(url.to_string());
                self.link_choices.push(offered.len());
            }
        }
    }

    /// The links that this turn has come across itself, if there are any.
    pub fn learnt_links(&self) -> Option<KnownLinks> {
        let links: Vec<_> = self.own_links().map(|(url, choices)| (url.to_owned(), choices)).collect();
        (!links.is_empty()).then_some(KnownLinks(links))
    }

    pub fn inherit_links(&mut self, KnownLinks(links): KnownLinks) {
        let room = MAX_LINKS.saturating_sub(self.inherited.0.len());
        self.inherited.0.extend(links.into_iter().take(room));
    }

    /// Bits that another try at the same turn has given away stay spent.
    pub fn carry_bits_from(&mut self, other: &Self) {
        self.spent_bits = self.spent_bits.max(other.spent_bits);
    }

    fn own_links(&self) -> impl Iterator<Item = (&str, usize)> {
        let choices = |at: usize| self.link_choices.get(at).copied().unwrap_or(self.known_urls.len());
        self.known_urls.iter().enumerate().map(move |(at, url)| (url.as_str(), choices(at)))
    }

    /// For a URL that the speaker has typed, or a known one whose choice fits within `budget` bits.
    pub fn for_link(&self, url: &str, budget: f64) -> Option<Allowance> {
        let is_repeat = self.fetched.iter().any(|fetched| is_same_url(fetched, url) || is_same_url(url, fetched));
        let link = Some(url.to_owned());
        if !is_repeat && let Some(typed) = self.own_words.iter().find(|typed| spells_url(typed, url)) {
            return Some(Allowance { words: vec![typed.clone()], bits: 0.0, link });
        }
        let inherited = self.inherited.0.iter().map(|(known, choices)| (known.as_str(), *choices));
        let (_, offered) = self.own_links().chain(inherited).find(|(known, _)| is_same_url(known, url))?;
        // A second fetch is a choice among all the links of the turn, and says something even if there is only one.
        let choices = if is_repeat { (self.known_urls.len() + self.inherited.0.len()).max(2) } else { offered };
        self.within(budget, Allowance { words: Vec::new(), bits: (choices as f64).log2(), link })
    }

    /// For arguments whose words all stand in the speaker's message, none more often than there. With no words at all,
    /// the call still tells which of `choices` tools was picked.
    pub fn for_texts(&self, texts: &[String], choices: usize, budget: f64) -> Option<Allowance> {
        let mut unused = self.own_words.clone();
        let mut words = Vec::new();
        for word in texts.iter().flat_map(|text| text.split(' ')) {
            let at = unused.iter().position(|typed| is_same_word(typed, word))?;
            words.push(unused.swap_remove(at));
        }
        let bits = if words.is_empty() { (choices.max(2) as f64).log2() } else { 0.0 };
        self.within(budget, Allowance { words, bits, link: None })
    }

    /// For a pick among `choices`, with or without words of the speaker's.
    pub fn for_choice(&self, text: Option<String>, choices: usize, budget: f64) -> Option<Allowance> {
        let words = self.for_texts(text.as_slice(), choices, budget)?;
        self.within(budget, Allowance { bits: (choices.max(2) as f64).log2(), ..words })
    }

    /// For an entry of a list. People write those with capitals and commas, so a word may also begin with a capital and
    /// end in one mark.
    pub fn for_entry(&self, entry: &str) -> Option<Allowance> {
        let mut unused = self.own_words.clone();
        let mut words = Vec::new();
        for word in entry.split(' ') {
            let bare = word.strip_suffix([':', ';', ',', '.']).unwrap_or(word);
            let mut letters = bare.chars();
            let small: String = letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect();
            let is_typed = |typed: &String| [word, bare, &small].iter().any(|form| is_same_word(typed, form));
            words.push(unused.swap_remove(unused.iter().position(is_typed)?));
        }
        Some(Allowance { words, bits: 0.0, link: None })
    }

    fn within(&self, budget: f64, allowance: Allowance) -> Option<Allowance> {
        (self.spent_bits + allowance.bits <= budget).then_some(allowance)
    }

    pub fn spend(&mut self, allowance: &Allowance) {
        for word in &allowance.words {
            if let Some(at) = self.own_words.iter().position(|typed| typed == word) {
                self.own_words.swap_remove(at);
            }
        }
        self.spent_bits += allowance.bits;
        self.fetched.extend(allowance.link.clone());
    }
}

/// A slash after a bare host changes nothing that is sent.
fn is_same_url(known: &str, given: &str) -> bool {
    known == given || known.matches('/').count() == 2 && given.strip_suffix('/') == Some(known)
}

/// People leave `https://` out, and put punctuation around an address.
fn spells_url(typed: &str, url: &str) -> bool {
    let bare = without_punctuation(typed);
    links::urls_in(typed).any(|known| is_same_url(known, url))
        || bare.contains('.') && is_same_url(&format!("https://{bare}"), url)
}

/// As typed, without the punctuation around it, or that in lower case. Any other spelling could carry a message.
fn is_same_word(typed: &str, word: &str) -> bool {
    let bare = without_punctuation(typed);
    !word.is_empty() && (word == typed || word == bare || word == bare.to_lowercase())
}

fn without_punctuation(word: &str) -> &str {
    word.trim_matches(|letter: char| !letter.is_alphanumeric() && letter != '/')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_saying(message: &str) -> Allowances {
        let mut allowances = Allowances::default();
        allowances.add_own_words(message);
        allowances
    }

    #[test]
    fn own_words_are_those_typed_and_no_more_often() {
        let mut left = after_saying("Find the Harbour fees, please.");
        for (text, is_own) in [
            ("harbour fees", true),
            ("Harbour", true),
            ("fees fees", false),
            ("hArbour", false),
            ("harbour  fees", false),
            ("fees!", false),
            ("diary", false),
        ] {
            assert_eq!(left.for_texts(&[text.into()], 1, 0.0).is_some(), is_own, "{text}");
        }
        left.spend(&left.for_texts(&["fees".into()], 1, 0.0).unwrap());
        assert_eq!(left.for_texts(&["fees".into()], 1, 0.0), None);
    }

    #[test]
    fn an_entry_may_add_a_capital_and_one_mark_to_each_word() {
        let left = after_saying("I've swapped with Eva, put her down for saturday");
        for (entry, is_own) in [
            ("Saturday: Eva", true),
            ("Eva, saturday.", true),
            ("Saturday:: Eva", false),
            ("SatuRday", false),
            ("Saturday - Eva", false),
            ("Eva Eva", false),
            ("Sunday: Eva", false),
        ] {
            assert_eq!(left.for_entry(entry).is_some(), is_own, "{entry}");
        }
    }

    #[test]
    fn a_typed_address_is_own_only_as_it_stands() {
        let left = after_saying("open (example.test/plan), or http://b.test.");
        for (url, is_own) in [
            ("https://example.test/plan", true),
            ("http://b.test/", true),
            ("https://example.test/", false),
            ("https://example.test/plan?open", false),
            ("https://example.test/plan/-", false),
        ] {
            assert_eq!(left.for_link(url, 0.0).is_some(), is_own, "{url}");
        }
    }

    fn fetches_within_12_bits(page: &str, urls: impl Iterator<Item = String>) -> usize {
        let mut left = Allowances::default();
        left.learn_links(page, |_| false);
        urls.take(100)
            .take_while(|url| left.for_link(url, 12.0).map(|allowance| left.spend(&allowance)).is_some())
            .count()
    }

    #[test]
    fn a_choice_among_links_costs_its_logarithm_and_a_repeat_is_never_free() {
        let link = |number| format!("https://a.test/{number}");
        let page: String = (0..16).map(|number| link(number) + " ").collect();
        assert_eq!(fetches_within_12_bits(&page, (0..16).map(link)), 3);
        assert_eq!(fetches_within_12_bits(&link(0), std::iter::repeat(0).map(link)), 13);
        assert_eq!(fetches_within_12_bits(&page, (16..).map(link)), 0);
    }

    #[test]
    fn calls_without_words_run_out_too() {
        let mut left = Allowances::default();
        let calls = std::iter::from_fn(|| left.for_texts(&[], 8, 12.0).map(|allowance| left.spend(&allowance)));
        assert_eq!(calls.take(100).count(), 4);
    }
}
