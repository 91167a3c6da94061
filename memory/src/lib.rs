//! Indexes and ranks labelled records under a filter that it is handed.
//!
//! This crate does not know what a label means. It gets an opaque [`Shelf`] with each [`Entry`] and a predicate with
//! each search. The text of a record whose shelf the predicate refuses affects neither the results nor their scores.

mod catalog;
mod dates;
mod dot;
pub mod embed;
mod evidence;
mod index;
mod language;
mod marks;
mod query;
mod rank;
mod shortlist;
mod source;
mod strong;
mod terms;
#[cfg(test)]
mod tests;
mod vectors;
mod view;
mod words;

pub use index::{Files, Index};
pub use query::{Hit, Query};
pub use source::{Entry, Shelf, Source};
pub use strong::could_match_strongly;
pub use terms::{contains_phrase, words_of};
