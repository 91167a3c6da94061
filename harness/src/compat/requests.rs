//! The released methods of `Db` for requests.

use super::presses;
use crate::cards::{self, RequestCard};
use crate::channel::released::channels;
use crate::store::Db;
use anyhow::Result;
use circlet_core::identity::Identity;
use circlet_core::phrases::{Language, Phrase};
use circlet_core::request::{Press, Request};

impl Db<'_> {
    deprecated! {
        "`engine.requests.card`" =>
        pub fn card(&self, request: &Request, language: Language) -> Result<RequestCard> {
            cards::card(self, request, language)
        }
        "`engine.requests.press`" =>
        pub fn press(&self, by: &Identity, press: &Press) -> Result<(Phrase, bool)> {
            Ok(match presses::press(self, &channels(), by, press)? {
                Ok(phrase) => (phrase, true),
                Err(refusal) => (refusal.phrase(), false),
            })
        }
    }
}
