//! Turns a text into a model's tokens.

use super::embedder::MAX_TOKENS;
use anyhow::{Error, Result};
use serde::Deserialize;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use tokenizers::models::unigram::{Unigram, UnigramTrainer};
use tokenizers::{
    DecoderWrapper, Model, ModelWrapper, NormalizerWrapper, PostProcessorWrapper, PreTokenizerWrapper, Token,
    TokenizerImpl, TruncationParams,
};

type Tokenizer<M> = TokenizerImpl<M, NormalizerWrapper, PreTokenizerWrapper, PostProcessorWrapper, DecoderWrapper>;

pub(super) type Tokenize = Box<dyn Fn(&str) -> Result<Vec<u32>> + Send>;

/// From the content of a `tokenizer.json`.
pub(super) fn tokenizer(json: &[u8]) -> Result<Tokenize> {
    #[derive(Deserialize)]
    struct Outline {
        model: Kind,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Kind {
        r#type: String,
        byte_fallback: bool,
    }
    let Outline { model } = serde_json::from_slice(json)?;
    if model.r#type == "Unigram" && !model.byte_fallback { with::<Pieces>(json) } else { with::<ModelWrapper>(json) }
}

fn with<M: Model + serde::de::DeserializeOwned + Send + 'static>(json: &[u8]) -> Result<Tokenize> {
    let mut tokenizer: Tokenizer<M> = serde_json::from_slice(json)?;
    let truncation = TruncationParams { max_length: MAX_TOKENS, ..Default::default() };
    tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(Error::msg)?;
    Ok(Box::new(move |text| Ok(tokenizer.encode(text, true).map_err(Error::msg)?.get_ids().into())))
}

/// A Unigram vocabulary as a sorted list. The library's own index of 250,000 pieces takes 300 MiB, so it is handed only
/// the pieces that occur in the word at hand.
#[derive(Deserialize)]
#[serde(from = "StoredPieces")]
struct Pieces {
    /// Each with its score, by id.
    pieces: Vec<(Box<str>, f64)>,
    /// The ids, in the order of their pieces.
    sorted: Vec<u32>,
    unknown: Option<u32>,
    /// The library scores an unknown letter from the worst piece that it has.
    worst: Option<u32>,
    most_letters: usize,
}

#[derive(Deserialize)]
struct StoredPieces {
    vocab: Vec<(Box<str>, f64)>,
    unk_id: Option<u32>,
}

impl From<StoredPieces> for Pieces {
    fn from(StoredPieces { vocab: pieces, unk_id }: StoredPieces) -> Self {
        let piece = |id: &u32| &pieces[*id as usize];
        let mut sorted: Vec<_> = (0..pieces.len() as u32).collect();
        sorted.sort_unstable_by_key(|id| &piece(id).0);
        Self {
            unknown: unk_id.filter(|id| (*id as usize) < pieces.len()),
            worst: sorted.iter().copied().min_by(|one, other| piece(one).1.total_cmp(&piece(other).1)),
            most_letters: pieces.iter().map(|(text, _)| text.chars().count()).max().unwrap_or_default(),
            sorted,
            pieces,
        }
    }
}

impl Model for Pieces {
    type Trainer = UnigramTrainer;

    fn tokenize(&self, word: &str) -> tokenizers::Result<Vec<Token>> {
        let borders: Vec<_> = word.char_indices().map(|(at, _)| at).chain([word.len()]).collect();
        let mut ids: Vec<_> = self.unknown.into_iter().chain(self.worst).collect();
        for (nth, start) in borders.iter().enumerate() {
            let ends = borders[nth + 1..].iter().take(self.most_letters);
            ids.extend(ends.filter_map(|end| self.token_to_id(&word[*start..*end])));
        }
        let occurring: BTreeMap<_, _> = ids.into_iter().map(|id| (id, &self.pieces[id as usize])).collect();
        let ids: Vec<_> = occurring.keys().copied().collect();
        let vocabulary = occurring.into_values().map(|(text, score)| (text.to_string(), *score)).collect();
        let unknown = ids.iter().position(|id| Some(*id) == self.unknown);
        let tokens = Unigram::from(vocabulary, unknown, false)?.tokenize(word)?;
        Ok(tokens.into_iter().map(|token| Token { id: ids[token.id as usize], ..token }).collect())
    }

    fn token_to_id(&self, token: &str) -> Option<u32> {
        let found = self.sorted.binary_search_by_key(&token, |id| &self.pieces[*id as usize].0);
        found.ok().map(|at| self.sorted[at])
    }

    fn id_to_token(&self, id: u32) -> Option<String> {
        self.pieces.get(id as usize).map(|(text, _)| text.to_string())
    }

    fn get_vocab(&self) -> HashMap<String, u32> {
        self.pieces.iter().map(|(text, _)| text.to_string()).zip(0..).collect()
    }

    fn get_vocab_size(&self) -> usize {
        self.pieces.len()
    }

    fn save(&self, _: &Path, _: Option<&str>) -> tokenizers::Result<Vec<PathBuf>> {
        Err("this vocabulary is only read".into())
    }

    fn get_trainer(&self) -> UnigramTrainer {
        UnigramTrainer::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use circlet_core::testing::seeded;
    use proptest::prelude::*;
    use serde_json::json;

    #[test]
    fn the_sorted_list_gives_the_tokens_of_the_librarys_own_model() {
        let vocabulary = prop::collection::btree_map("[abя]{1,4}", -20.0..-1.0f64, 1..30);
        seeded(200, (vocabulary, "[abяz ]{0,30}"), |(pieces, text)| {
            let vocabulary: Vec<_> = [("<unk>".to_owned(), 0.0)].into_iter().chain(pieces).collect();
            let model = json!({"type": "Unigram", "unk_id": 0, "vocab": vocabulary});
            let json = json!({"pre_tokenizer": {"type": "WhitespaceSplit"}, "model": model}).to_string();
            let [ours, theirs] = [tokenizer, with::<ModelWrapper>].map(|load| load(json.as_bytes()).unwrap());
            assert_eq!(ours(&text).unwrap(), theirs(&text).unwrap());
        });
    }
}
