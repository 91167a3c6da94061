//! Shows a model the picture, or the scanned pages, that a call has come across.

use super::active::ActiveTurn;
use crate::tools::{Sight, ToolOutput};
use crate::{media, posts};
use anyhow::Result;
use circlet_core::authorship::Authorship;
use circlet_core::checkpoint::TurnPurpose;
use circlet_core::labelled::Labelled;
use circlet_core::message::Picture;
use circlet_core::phrases::Phrase;
use circlet_core::{mask, text};

/// Of what the reader makes of one page.
const MAX_READ_BYTES: usize = 10_000;

fn as_outsiders<T>(value: T) -> Labelled<T> {
    Labelled::new(value, Authorship::outsiders(), Phrase::CausePicture.to_store(&[]))
}

impl ActiveTurn {
    /// The result, with what became of its pictures. Words in a picture are an outsider's, as in a photo that is sent.
    pub(super) async fn look(&mut self, output: Labelled<ToolOutput>) -> Result<Labelled<ToolOutput>> {
        let has_model = !matches!(self.checkpoint.purpose, TurnPurpose::Call);
        let Some(sight) = output.peek().sight.as_ref().filter(|_| has_model) else { return Ok(output) };
        let (sees, reader) = (self.model.sees().await, self.installation.config.media.reader.clone());
        let remark = if sees || reader.is_some() {
            match self.show(sight, reader.as_deref().filter(|_| !sees)).await {
                Ok(remark) => as_outsiders(remark),
                Err(error) => Labelled::trusted(format!("[It could not be looked at: {error:#}.]")),
            }
        } else {
            // A page of text with a scanned stamp is no reason to interrupt anyone.
            let is_only_scans = output.peek().text.len() < 200 * sight.pages.len();
            if sight.is_scan && is_only_scans && self.context.room.address.channel().is_some() {
                let told = Phrase::IsAScan.text(self.context.person.language());
                self.installation.store.write(|db| posts::tell(db, &self.context.room, told))?;
            }
            Labelled::trusted("[No model that sees is set up, so scans and pictures cannot be read. Say so.]".into())
        };
        Ok(output.also_from(remark.authorship().clone(), Phrase::CausePicture.to_store(&[])).map(|output| ToolOutput {
            text: format!("{}\n{}", output.text, remark.peek()),
            sight: None,
            ..output
        }))
    }

    async fn show(&mut self, sight: &Sight, reader: Option<&str>) -> Result<String> {
        let mut pictures: Vec<Picture> = Vec::new();
        for page in &sight.pages {
            pictures.push(media::drawn(sight.file.clone(), *page).await?);
        }
        let Some(reader) = reader else {
            let count = pictures.len();
            self.prompt.add_pictures(as_outsiders(pictures), &mut self.context.labels);
            return Ok(format!(
                "[Pictures added to the end of the person's message: {count}. If they are gone, read it again.]"
            ));
        };
        let mut lines = Vec::new();
        for (picture, page) in pictures.into_iter().zip(&sight.pages) {
            let words = media::read_picture(&self.services.models, reader, picture, &self.context.person).await?;
            lines
                .push(format!("[Read from page {page}]\n{}", text::cut_middle(&mask::secrets(&words), MAX_READ_BYTES)));
        }
        Ok(lines.join("\n"))
    }
}
