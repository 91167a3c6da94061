//! The word lists of `data/languages.toml`, with a stemmer for each language.

use rust_stemmers::{Algorithm, Stemmer};
use serde::Deserialize;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::LazyLock;

/// What is known of the words of one language.
pub(crate) struct Lexicon {
    pub code: String,
    /// Words too common to index.
    pub stop: HashSet<String>,
    /// Greetings and thanks.
    pub courtesy: HashSet<String>,
    /// Phrases that ask for a time.
    pub when: Vec<String>,
    /// Words that state a time.
    pub time: HashSet<String>,
    /// Words that ask for a name.
    pub who: HashSet<String>,
    /// Words for the writer, and for whoever is written to.
    pub me: HashSet<String>,
    pub you: HashSet<String>,
    pub months: HashMap<String, u32>,
    /// For phrases such as "last week", how many days ago the period began and ended.
    pub days_ago: BTreeMap<String, (u64, u64)>,
    /// From an irregular form to its base form.
    irregular: HashMap<String, String>,
    stemmer: Option<Stemmer>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Lists {
    stop: String,
    courtesy: String,
    when: Vec<String>,
    time: String,
    who: String,
    me: String,
    you: String,
    months: String,
    days_ago: BTreeMap<String, (u64, u64)>,
    irregular: String,
}

/// English comes first, because it wins when nothing tells the languages apart.
pub(crate) static LANGUAGES: LazyLock<Vec<Lexicon>> = LazyLock::new(|| {
    let lists: BTreeMap<String, Lists> =
        toml::from_str(include_str!("../data/languages.toml")).expect("the built-in word lists parse");
    let mut languages: Vec<_> = lists.into_iter().map(|(code, lists)| Lexicon::new(code, lists)).collect();
    languages.sort_by_key(|language| language.code != "en");
    languages
});

impl Lexicon {
    fn new(code: String, lists: Lists) -> Self {
        let algorithm = match code.as_str() {
            "en" => Some(Algorithm::English),
            "ru" => Some(Algorithm::Russian),
            "fr" => Some(Algorithm::French),
            "de" => Some(Algorithm::German),
            "es" => Some(Algorithm::Spanish),
            _ => None,
        };
        let set = |words: &str| words.split_whitespace().map(String::from).collect();
        let months = lists.months.split_whitespace().zip(1..);
        let irregular = lists.irregular.split_whitespace().filter_map(|forms| forms.split_once('|'));
        Self {
            code,
            stop: set(&lists.stop),
            courtesy: set(&lists.courtesy),
            when: lists.when,
            time: set(&lists.time),
            who: set(&lists.who),
            me: set(&lists.me),
            you: set(&lists.you),
            months: months.flat_map(|(names, month)| names.split('|').map(move |name| (name.into(), month))).collect(),
            days_ago: lists.days_ago,
            irregular: irregular
                .flat_map(|(base, forms)| forms.split('|').map(move |form| (form.into(), base.into())))
                .collect(),
            stemmer: algorithm.map(Stemmer::create),
        }
    }

    pub fn russian() -> &'static Self {
        LANGUAGES.iter().find(|language| language.code == "ru").expect("the built-in lists have Russian")
    }

    pub fn latin() -> impl Iterator<Item = &'static Self> {
        LANGUAGES.iter().filter(|language| language.stemmer.is_some() && language.code != "ru")
    }

    /// The Latin-script language whose stop words these words use most.
    pub fn of<'a>(words: impl Iterator<Item = &'a String> + Clone) -> &'static Self {
        let stops = |language: &Self| words.clone().filter(|word| language.stop.contains(*word)).count();
        Self::latin()
            .min_by_key(|language| std::cmp::Reverse(stops(language)))
            .expect("the built-in lists have English")
    }

    /// The word's stem, tagged so that stems of different languages never meet by chance.
    pub fn term(&self, word: &str) -> String {
        let word = self.irregular.get(word).map_or(word, String::as_str);
        let stem = self.stemmer.as_ref().map_or(word.into(), |stemmer| stemmer.stem(word));
        // Without its accent, the French stemmer leaves the "e" of a participle in place.
        let stem = if self.code == "fr" && stem.len() > 3 { stem.trim_end_matches('e') } else { &stem };
        format!("{}:{stem}", self.code)
    }
}
