//! Turns what a person sent into text with its labels: forwards, quotes, documents, pictures and voice.

use super::{Billing, Engine, MAX_UPLOAD_BYTES};
use crate::cues::Cue;
use crate::input::{Attachment, AttachmentSource, Medium, Quote, Said};
use crate::model::{Message, Picture, Request};
use crate::phrases::Phrase;
use crate::store::{Db, Draft, Person, RecordId, Role, Room, TurnId};
use crate::time::{MINUTE, Moment};
use crate::{Circle, mask, net, text, tools};
use anyhow::{Context, Result, bail};
use std::path::PathBuf;

const MAX_QUOTE_BYTES: usize = 4000;
/// What every provider takes.
const MAX_PICTURE_BYTES: usize = 3_500_000;
const READER_INSTRUCTIONS: &str = "Write out all text in this picture exactly, then say in one sentence what it shows.";

#[derive(Default)]
pub(crate) struct Heard {
    /// What is recorded. Lines of code's own, in brackets, come first.
    pub text: String,
    /// The speaker's own words, which alone choose the depth and make a question.
    pub own_words: String,
    /// What a person typed, whoever it was.
    pub verbatim: String,
    /// The least trusted thing in it besides the speaker.
    pub source: Option<(Circle, String)>,
    /// The record that it replies to, and the words of it. They are kept apart, so that forgetting that record takes
    /// them along and leaves the speaker's own.
    pub quotation: Option<(RecordId, String)>,
    pub pictures: Vec<PathBuf>,
    pub message: Option<i64>,
    pub answers_old_message: bool,
    pub received: Moment,
    /// What to tell the person of attachments that could not be used.
    pub apologies: Vec<Phrase>,
    /// Whether there is anything to answer.
    pub has_substance: bool,
}

impl Heard {
    fn lower(&mut self, circle: Circle, what: &str) {
        if self.source.as_ref().is_none_or(|(known, _)| !circle.is_at_least(*known)) {
            self.source = Some((circle, what.into()));
        }
    }

    fn remark(&mut self, remark: impl std::fmt::Display) {
        self.text += &format!("[{remark}]\n");
    }

    /// Returns the records that it has become.
    pub fn record(&self, db: &Db, room: &Room, person: &Person, turn: Option<TurnId>) -> Result<Vec<RecordId>> {
        let influence = self.source.as_ref().map_or(person.circle, |(circle, _)| person.circle.less_trusted(*circle));
        let draft = |text| {
            Draft::new(room, Role::Message, influence, mask::secrets(text).into_owned(), self.received).by(person)
        };
        let quotation = self
            .quotation
            .as_ref()
            .map(|(source, text)| db.add_record(Draft { sources: vec![*source], ..draft(text) }));
        let quotation = quotation.transpose()?;
        let record = db.add_record(Draft { turn, ..draft(&self.text) })?;
        if let Some(quotation) = quotation {
            db.note_derivation(record, quotation)?;
        }
        if let Some(message) = self.message {
            db.note_shown(room.place, message, Some(record), None)?;
        }
        Ok(quotation.into_iter().chain([record]).collect())
    }
}

impl Engine {
    /// Attachments are fetched only for a message that wants an answer.
    pub(super) async fn hear(
        &self,
        said: &Said,
        received: Moment,
        room: &Room,
        person: &Person,
        is_request: bool,
    ) -> Result<Heard> {
        let mut heard = Heard { verbatim: said.text.clone(), message: said.message, received, ..Heard::default() };
        heard.has_substance = !said.text.trim().is_empty() || said.attachments.is_empty();
        let passed_on = said.forwarded_from.as_ref().map(|_| Circle::Others);
        let mut attachments: Vec<_> = said.attachments.iter().map(|attachment| (attachment, passed_on)).collect();
        if let Some(quote) = &said.quote
            && let Some(influence) = self.hear_quote(quote, room, &mut heard)?
        {
            attachments.extend(quote.attachment.iter().map(|attachment| (attachment, Some(influence))));
        }
        match &said.forwarded_from {
            Some(origin) => {
                heard.remark(format!("Forwarded from {}", text::excerpt(origin, 64)));
                heard.lower(Circle::Others, "a forwarded message");
            }
            None => heard.own_words = said.text.clone(),
        }
        for (attachment, origin) in attachments {
            if !is_request {
                heard.remark(format!("A {}, not fetched", attachment.medium));
            } else if let Err(error) = self.hear_attachment(attachment, origin, said, room, person, &mut heard).await {
                let apology = error.downcast::<Phrase>().unwrap_or_else(|error| {
                    tracing::warn!("an attachment could not be used: {error:#}");
                    Phrase::AttachmentFailed
                });
                heard.remark(format!("A {} was sent, but could not be used; the person knows", attachment.medium));
                heard.apologies.push(apology);
            }
        }
        heard.text += &said.text;
        Ok(heard)
    }

    /// Returns its influence, unless the turn may not see it.
    fn hear_quote(&self, quote: &Quote, room: &Room, heard: &mut Heard) -> Result<Option<Circle>> {
        let (record, speaker) = self.store.read(|db| {
            let shown = quote.message.map(|message| db.record_shown_by(room.place, message)).transpose()?.flatten();
            Ok((
                shown.map(|id| db.record(id)).transpose()?,
                quote.speaker.as_ref().map(|speaker| db.person(speaker)).transpose()?,
            ))
        })?;
        heard.answers_old_message = quote.is_old_answer;
        let influence = match &record {
            Some(Some(record)) if room.assumed_audience().is_at_least(record.privacy) => record.influence,
            // Forgotten, or said when the room had fewer readers.
            Some(_) => {
                heard.remark("In reply to a message that you may not see");
                return Ok(None);
            }
            None => speaker.map_or(Circle::Others, |speaker| speaker.circle),
        };
        if quote.speaker.is_some() {
            heard.verbatim += &format!("\n{}", quote.text);
        }
        let words = format!(
            "In reply to {}: {}",
            text::excerpt(&quote.author, 64),
            text::cut_middle(&quote.text, MAX_QUOTE_BYTES)
        );
        match record.flatten() {
            Some(record) => heard.quotation = Some((record.id, format!("[{words}]"))),
            None => heard.remark(words),
        }
        heard.lower(influence, "a quoted message");
        Ok(Some(influence))
    }

    /// `origin` is whose it is, when it is not the speaker's own.
    async fn hear_attachment(
        &self,
        attachment: &Attachment,
        origin: Option<Circle>,
        said: &Said,
        room: &Room,
        person: &Person,
        heard: &mut Heard,
    ) -> Result<()> {
        let model =
            self.model(self.policy().row(person.circle.less_trusted(room.assumed_audience())).model.as_deref()).await;
        let is_usable = match attachment.medium {
            Medium::Voice => self.config.media.transcription.is_some().then_some(()).ok_or(Phrase::CannotHear),
            Medium::Picture if self.config.media.reader.is_none() && !model.sees().await => Err(Phrase::CannotSee),
            Medium::Picture | Medium::Document => Ok(()),
        };
        is_usable?;
        if attachment.size.is_some_and(|size| size > MAX_UPLOAD_BYTES as u64) {
            bail!(Phrase::FileTooBig);
        }
        let sender = match attachment.medium {
            Medium::Picture => Circle::Others,
            Medium::Document | Medium::Voice => {
                origin.map_or(person.circle, |origin| origin.less_trusted(person.circle))
            }
        };
        let (path, bytes) = match &attachment.source {
            AttachmentSource::Remote(handle) => {
                let bytes = self.channel.get().context("Telegram is not set up")?.download(handle).await?;
                if attachment.medium == Medium::Voice {
                    let words = self.transcribe(&attachment.name, bytes).await?;
                    heard.remark(format!("Voice message: {words}"));
                    heard.own_words += if origin.is_none() { &words } else { "" };
                    heard.has_substance = true;
                    return Ok(());
                }
                (self.save_in_inbox(room, room.provenance(), sender, &attachment.name, &bytes)?, bytes)
            }
            AttachmentSource::Saved(path) => {
                let mut bytes = Vec::new();
                std::io::Read::read_to_end(
                    &mut tools::open_file(&self.home.workspace().join(path))?.context("it is gone")?,
                    &mut bytes,
                )?;
                (path.clone(), bytes)
            }
        };
        heard.remark(format!("Attached: {path}"));
        // People send a picture as a file to keep it sharp.
        let is_picture_file = bytes.len() <= MAX_PICTURE_BYTES && Picture::of(&bytes).is_some() && model.sees().await;
        if attachment.medium == Medium::Picture || is_picture_file {
            let picture = Picture::of(&bytes).context("it is not a JPEG, PNG, GIF or WebP picture")?;
            heard.lower(Circle::Others, "text read from a picture");
            match &self.config.media.reader {
                Some(reader) if !(model.sees().await && Cue::Appearance.is_in(&said.text)) => {
                    heard.remark(format!(
                        "Read from the picture: {}",
                        self.read_picture(reader, picture, person).await?
                    ));
                }
                _ => heard.pictures.push(self.home.workspace().join(path)),
            }
        }
        heard.has_substance = true;
        Ok(())
    }

    async fn read_picture(&self, reader: &str, picture: Picture, person: &Person) -> Result<String> {
        let messages = &[Message::User { text: READER_INSTRUCTIONS.into(), pictures: vec![picture] }];
        let request = Request { system: "You read pictures.", messages, tools: &[], effort: None };
        let billing = Billing { identity: person.identity.clone(), circle: person.circle, turn: None };
        Ok(self.ask_model(&self.model(Some(reader)).await, &billing, &request, &|_| ()).await??.text)
    }

    async fn transcribe(&self, name: &str, bytes: Vec<u8>) -> Result<String> {
        let service = self.config.media.transcription.as_ref().context("no transcription is configured")?;
        let file = reqwest::multipart::Part::bytes(bytes).file_name(name.to_owned());
        let form = reqwest::multipart::Form::new().text("model", service.name.clone()).part("file", file);
        let key = service.api_key_env.as_ref().and_then(|variable| self.config.secret(variable));
        let request =
            net::client(service.base_url.url())?.post(service.base_url.with("audio/transcriptions")).multipart(form);
        let answer = net::json(net::with_key(request, key.as_ref()), MINUTE * 3).await?;
        answer["text"]
            .as_str()
            .map(|words| words.trim().to_owned())
            .filter(|words| !words.is_empty())
            .context("no words were heard")
    }
}
