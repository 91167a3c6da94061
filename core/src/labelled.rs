//! A piece of a prompt, with the label that it brings along.

use crate::authorship::Authorship;
use crate::circle::Circle;
use crate::labels::Labels;
use crate::phrases::Phrase;

/// A value with the authors of its words. A prompt takes it in only by [`Labelled::admit`], which passes them on to the turn.
#[derive(Clone, Debug)]
#[must_use]
pub struct Labelled<T> {
    value: T,
    authorship: Authorship,
    /// What that source is called on a card.
    source: String,
}

impl<T> Labelled<T> {
    pub fn new(value: T, authorship: impl Into<Authorship>, source: impl Into<String>) -> Self {
        Self { value, authorship: authorship.into(), source: source.into() }
    }

    /// Words of circlet's own, or of the owner's.
    pub fn trusted(value: T) -> Self {
        Self::new(value, Circle::Owner, "")
    }

    /// Something that a turn with these labels has made or has been shown already.
    pub fn of_turn(value: T, labels: &Labels) -> Self {
        Self::new(
            value,
            labels.authorship(),
            labels.lowered_by().map_or_else(|| Phrase::CauseEarlierStep.to_store(&[]), String::from),
        )
    }

    /// Notes one more source. The label only falls.
    pub fn also_from(self, more: impl Into<Authorship>, source: impl Into<String>) -> Self {
        let more = more.into();
        let source = if more.influence.is_at_least(self.authorship.influence) { self.source } else { source.into() };
        Self { value: self.value, authorship: self.authorship.and(&more), source }
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Labelled<U> {
        Labelled { value: change(self.value), authorship: self.authorship, source: self.source }
    }

    pub fn authorship(&self) -> &Authorship {
        &self.authorship
    }

    /// For logs and hooks. A prompt takes nothing by reference.
    pub fn peek(&self) -> &T {
        &self.value
    }

    /// Lowers a turn's labels to this piece's, and hands the value over.
    pub fn admit(self, labels: &mut Labels) -> T {
        labels.absorb(self.authorship, &self.source);
        self.value
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::seeded;
    use proptest::prelude::*;

    #[test]
    fn a_turn_ends_up_with_the_least_trusted_of_all_sources() {
        let circle = || prop::sample::select(Circle::ALL.to_vec());
        seeded(
            300,
            (circle(), prop::collection::vec(prop::collection::vec(circle(), 0..4), 0..4)),
            |(speaker, pieces)| {
                let mut labels = Labels::new(speaker, speaker);
                for sources in &pieces {
                    sources
                        .iter()
                        .fold(Labelled::trusted(()), |piece, source| piece.also_from(*source, "a test"))
                        .admit(&mut labels);
                }
                let least = pieces.iter().flatten().chain([&speaker]).map(|circle| circle.number()).max();
                assert_eq!(Some(labels.influence().number()), least);
            },
        );
    }
}
