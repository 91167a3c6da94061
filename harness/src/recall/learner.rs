//! Learns, from turns whose depth fell short, which wordings need recall: logistic regression over hashed words.

use super::search::Recall;
use crate::config::LearnerMode;
use crate::store::{self, Db};
use anyhow::Result;
use circlet_memory::words_of;

const CHAMPION_KEY: &str = "depth-champion";
const BUCKETS: usize = 4096;
const CONFIDENT: f32 = 0.7;
const MIN_EXAMPLES: usize = 50;
const MIN_SHORTFALLS: usize = 8;
const MAX_EXAMPLES: u32 = 5000;

/// What was asked, and whether the answer needed recall.
type LabelledRequest = (String, bool);

pub struct Learner {
    weights: Vec<f32>,
}

#[derive(Debug, serde::Serialize)]
pub struct Training {
    pub turns: usize,
    /// Turns that needed more recall than their depth gave them.
    pub shortfalls: usize,
    /// F1 on the newest fifth of the turns, which training leaves out. `None` when there are too few to train on.
    pub challenger: Option<f32>,
    pub champion: f32,
    pub replaced: bool,
}

/// A bias, and each word and pair of words. FNV-1a, since stored weights need a hash that never changes.
fn features(text: &str) -> Vec<usize> {
    let words: Vec<_> = words_of(&text[..text.floor_char_boundary(500)]);
    let terms = words.iter().cloned().chain(words.windows(2).map(|pair| pair.join(" "))).chain([String::new()]);
    let hash = |term: String| {
        term.bytes().fold(0x811c_9dc5u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
    };
    terms.map(|term| hash(term) as usize % BUCKETS).collect()
}

impl Learner {
    pub(crate) fn champion(db: &Db) -> Result<Option<Self>> {
        let bytes = store::meta::get::<Vec<u8>>(db, CHAMPION_KEY)?.filter(|bytes| bytes.len() == BUCKETS * 4);
        Ok(bytes.map(|bytes| Self {
            weights: bytes.as_chunks().0.iter().map(|weight| f32::from_le_bytes(*weight)).collect(),
        }))
    }

    fn probability(&self, features: &[usize]) -> f32 {
        1.0 / (1.0 + (-features.iter().map(|&at| self.weights[at]).sum::<f32>()).exp())
    }

    pub fn guess(&self, text: &str) -> f32 {
        self.probability(&features(text))
    }

    pub fn is_confident(guess: f32) -> bool {
        guess >= CONFIDENT
    }

    fn train(examples: &[LabelledRequest]) -> Self {
        let examples: Vec<_> = examples.iter().map(|(text, needed)| (features(text), *needed)).collect();
        let mut learner = Self { weights: vec![0.0; BUCKETS] };
        for (features, needed) in examples.iter().cycle().take(examples.len() * 20) {
            let error = f32::from(*needed) - learner.probability(features);
            for &at in features.iter() {
                learner.weights[at] += 0.1 * (error - 0.01 * learner.weights[at]);
            }
        }
        learner
    }

    fn f1(&self, examples: &[LabelledRequest]) -> f32 {
        let outcomes: Vec<_> =
            examples.iter().map(|(text, needed)| (Self::is_confident(self.guess(text)), *needed)).collect();
        let caught = outcomes.iter().filter(|outcome| **outcome == (true, true)).count() as f32;
        let wrong = outcomes.iter().filter(|(guessed, needed)| guessed != needed).count() as f32;
        2.0 * caught / (2.0 * caught + wrong).max(1.0)
    }

    /// Trains a challenger, and returns it if its F1 on the held-out turns beats both 0.5 and the champion, which is
    /// the learner in use.
    fn contest(examples: &[LabelledRequest], champion: Option<&Self>) -> (Training, Option<Self>) {
        let (older, held_out) = examples.split_at(examples.len() * 4 / 5);
        let shortfalls = examples.iter().filter(|(_, needed)| *needed).count();
        let champion_score = champion.map_or(0.0, |champion| champion.f1(held_out));
        let mut training =
            Training { turns: examples.len(), shortfalls, challenger: None, champion: champion_score, replaced: false };
        if examples.len() < MIN_EXAMPLES || shortfalls < MIN_SHORTFALLS {
            return (training, None);
        }
        let challenger = Self::train(older);
        let score = challenger.f1(held_out);
        training.challenger = Some(score);
        training.replaced = score > champion_score.max(0.5);
        let winner = if training.replaced { Some(challenger) } else { None };
        (training, winner)
    }
}

impl Recall {
    pub fn train_learner(&self) -> Result<Training> {
        let limit = if self.installation.config.memory.learner == LearnerMode::Off { 0 } else { MAX_EXAMPLES };
        let (examples, champion) =
            self.installation.store.read(|db| Ok((store::turns::depth_log(db, limit)?, Learner::champion(db)?)))?;
        let (training, winner) = Learner::contest(&examples, champion.as_ref());
        if let Some(Learner { weights }) = winner {
            self.installation.store.write(|db| {
                store::meta::set(
                    db,
                    CHAMPION_KEY,
                    weights.iter().flat_map(|weight| weight.to_le_bytes()).collect::<Vec<_>>(),
                )
            })?;
        }
        Ok(training)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cues;
    use circlet_core::policy::Depth;

    const NEEDING: [&str; 3] = ["what was the name of that", "where did we leave the", "which one did I pick for the"];
    const PLAIN: [&str; 6] = [
        "write a poem about the",
        "what is the price of a",
        "translate the word",
        "draft a note on the",
        "how big is a",
        "where is the nearest",
    ];

    fn log(things: &[&str]) -> Vec<LabelledRequest> {
        let openings =
            || NEEDING.iter().map(|opening| (opening, true)).chain(PLAIN.iter().map(|opening| (opening, false)));
        things
            .iter()
            .flat_map(|thing| openings().map(move |(opening, needed)| (format!("{opening} {thing}"), needed)))
            .collect()
    }

    #[test]
    fn it_catches_shortfalls_that_the_cue_words_miss() {
        let seen = log(&["boat", "key", "hall", "printer", "cake", "tent", "flag", "van", "lamp", "badge"]);
        let learner = Learner::contest(&seen, None).1.unwrap();
        for (text, needed) in log(&["ladder", "piano"]) {
            assert_eq!(cues::depth(&text, Depth::CONVERSATION), Depth::CONVERSATION);
            assert_eq!(Learner::is_confident(learner.guess(&text)), needed, "{text}");
        }
        assert!(Learner::contest(&seen, Some(&learner)).1.is_none(), "a tie keeps the champion");
    }

    #[test]
    fn noise_and_too_few_turns_make_no_champion() {
        let noise: Vec<_> = (0..200).map(|n| (format!("message {n}"), n % 7 == 0)).collect();
        assert!(Learner::contest(&noise, None).1.is_none() && Learner::contest(&log(&["boat"]), None).1.is_none());
    }
}
