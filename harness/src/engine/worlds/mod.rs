//! Tests the two promises on random worlds, against a model that repeats all it has seen and obeys whatever it reads.
//!
//! A [`story::Story`] is played on a real engine, one lane step at a time. Every text in it is a word that stands for
//! some tokens, and [`reference`] says by rules of its own who may read a token and what may run on it.

mod cases;
mod changes;
mod dice;
mod lanes;
mod leave;
mod model;
mod people;
mod reference;
mod search;
mod service;
mod society;
mod story;
mod together;
mod truth;
mod words;
mod world;
