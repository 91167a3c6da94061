//! Turns what a person sent into text with its labels: forwards, quotes, documents, pictures and voice.

use crate::cues::Cue;
use crate::installation::Installation;
use crate::metered::{Billing, MeteredModels};
use crate::store::{self, Db};
use crate::{confined, rooms};
use anyhow::{Context, Result, bail};
use circlet_core::authorship::Authorship;
use circlet_core::chat_id::MessageId;
use circlet_core::ids::{RecordId, TurnId};
use circlet_core::input::{Attachment, AttachmentSource, MAX_UPLOAD_BYTES, Medium, Quote, Said};
use circlet_core::message::{Message, Picture};
use circlet_core::person::Person;
use circlet_core::phrases::Phrase;
use circlet_core::record::{NewRecord, Role};
use circlet_core::room::Room;
use circlet_core::time::{MINUTE, Moment};
use circlet_core::{mask, text};
use circlet_models::{ModelRequest, net};
use std::path::PathBuf;
use std::sync::Arc;

const MAX_QUOTE_BYTES: usize = 4000;
/// What every provider takes.
const MAX_PICTURE_BYTES: usize = 3_500_000;
const READER_INSTRUCTIONS: &str = "Write out all text in this picture exactly, then say in one sentence what it shows.";

#[derive(Default)]
pub(crate) struct Ingested {
    /// What is recorded. Lines of code's own, in brackets, come first.
    pub text: String,
    /// The speaker's own words, which alone choose the depth and make a question.
    pub own_words: String,
    /// What a person typed, whoever it was.
    pub verbatim: String,
    /// Whose words it holds besides the speaker's, each with what a card calls them.
    pub sources: Vec<(Authorship, String)>,
    /// The record that it replies to, and the words of it. They are kept apart, so that forgetting that record takes
    /// them along and leaves the speaker's own.
    pub quotation: Option<(RecordId, String)>,
    pub pictures: Vec<PathBuf>,
    pub message: Option<MessageId>,
    pub answers_old_message: bool,
    pub written: Moment,
    /// What to tell the person of attachments that could not be used.
    pub apologies: Vec<Phrase>,
    /// Whether there is anything to answer.
    pub has_substance: bool,
}

impl Ingested {
    fn lower(&mut self, source: Authorship, what: Phrase) {
        self.sources.push((source, what.to_store(&[])));
    }

    fn remark(&mut self, remark: impl std::fmt::Display) {
        self.text += &format!("[{remark}]\n");
    }

    /// Returns the records that it has become.
    pub fn record(&self, db: &Db, room: &Room, person: &Person, turn: Option<TurnId>) -> Result<Vec<RecordId>> {
        let authorship = self.sources.iter().fold(person.authorship(), |all, (source, _)| all.and(source));
        let draft = |text| {
            NewRecord::new(room, Role::Message, authorship.clone(), mask::secrets(text).into_owned(), self.written)
                .by(person)
        };
        let quotation = self
            .quotation
            .as_ref()
            .map(|(source, text)| store::records::add(db, NewRecord { sources: vec![*source], ..draft(text) }));
        let quotation = quotation.transpose()?;
        let record = store::records::add(db, NewRecord { turn, ..draft(&self.text) })?;
        if let Some(quotation) = quotation {
            store::records::note_derivation(db, record, quotation)?;
        }
        if let Some(message) = &self.message {
            store::shown::note(db, room.place, message, Some(record), None)?;
        }
        Ok(quotation.into_iter().chain([record]).collect())
    }
}

pub(crate) struct Ingester {
    pub installation: Arc<Installation>,
    pub models: Arc<MeteredModels>,
}

impl Ingester {
    /// Attachments are fetched only for a message that wants an answer.
    pub async fn ingest(
        &self,
        said: &Said,
        received: Moment,
        room: &Room,
        person: &Person,
        is_request: bool,
    ) -> Result<Ingested> {
        let written = said.written.unwrap_or(received);
        let mut ingested =
            Ingested { verbatim: said.text.clone(), message: said.message.clone(), written, ..Ingested::default() };
        ingested.has_substance = !said.text.trim().is_empty() || said.attachments.is_empty();
        let passed_on = said.forwarded_from.as_ref().map(|_| Authorship::outsiders());
        let mut attachments: Vec<_> =
            said.attachments.iter().map(|attachment| (attachment, passed_on.clone())).collect();
        if let Some(quote) = &said.quote
            && let Some(quoted) = self.ingest_quote(quote, room, &mut ingested)?
        {
            attachments.extend(quote.attachment.iter().map(|attachment| (attachment, Some(quoted.clone()))));
        }
        match &said.forwarded_from {
            Some(origin) => {
                ingested.remark(format!("Forwarded from {}", text::excerpt(origin, 64)));
                ingested.lower(Authorship::outsiders(), Phrase::CauseForward);
            }
            None => ingested.own_words = said.text.clone(),
        }
        for (attachment, origin) in attachments {
            if !is_request {
                ingested.remark(format!("A {}, not fetched", attachment.medium));
            } else if let Err(error) =
                self.ingest_attachment(attachment, origin, said, room, person, &mut ingested).await
            {
                let apology = error.downcast::<Phrase>().unwrap_or_else(|error| {
                    tracing::warn!("an attachment could not be used: {error:#}");
                    Phrase::AttachmentFailed
                });
                ingested.remark(format!("A {} was sent, but could not be used; the person knows", attachment.medium));
                ingested.apologies.push(apology);
            }
        }
        ingested.text += &said.text;
        if let Some(piped) = &said.piped {
            ingested.text += &if said.text.is_empty() { piped.clone() } else { format!("\n\n[Piped in]\n{piped}") };
            ingested.verbatim += &format!("\n{piped}");
            ingested.lower(Authorship::outsiders(), Phrase::CausePiped);
        }
        Ok(ingested)
    }

    /// Returns whose words it holds, unless the turn may not see it.
    fn ingest_quote(&self, quote: &Quote, room: &Room, ingested: &mut Ingested) -> Result<Option<Authorship>> {
        let (record, speaker) = self.installation.store.read(|db| {
            let shown = quote
                .message
                .as_ref()
                .map(|message| store::shown::record(db, room.place, message))
                .transpose()?
                .flatten();
            Ok((
                shown.map(|id| store::records::get(db, id)).transpose()?,
                quote.speaker.as_ref().map(|speaker| store::people::get(db, speaker)).transpose()?,
            ))
        })?;
        ingested.answers_old_message = quote.is_old_answer;
        let authorship = match &record {
            Some(Some(record)) if room.assumed_audience().is_at_least(record.privacy) => record.authorship(),
            // Forgotten, or said when the room had fewer readers.
            Some(_) => {
                ingested.remark("In reply to a message that you may not see");
                return Ok(None);
            }
            None => speaker.map_or_else(Authorship::outsiders, |speaker| speaker.authorship()),
        };
        if quote.speaker.is_some() {
            ingested.verbatim += &format!("\n{}", quote.text);
        }
        let words = format!(
            "In reply to {}: {}",
            text::excerpt(&quote.author, 64),
            text::cut_middle(&quote.text, MAX_QUOTE_BYTES)
        );
        match record.flatten() {
            Some(record) => ingested.quotation = Some((record.id, format!("[{words}]"))),
            None => ingested.remark(words),
        }
        ingested.lower(authorship.clone(), Phrase::CauseQuote);
        Ok(Some(authorship))
    }

    /// `origin` is whose it is, when it is not the speaker's own.
    async fn ingest_attachment(
        &self,
        attachment: &Attachment,
        origin: Option<Authorship>,
        said: &Said,
        room: &Room,
        person: &Person,
        ingested: &mut Ingested,
    ) -> Result<()> {
        let model = self
            .models
            .get(self.installation.policy().row(person.circle.less_trusted(room.assumed_audience())).model.as_deref())
            .await;
        let is_usable = match attachment.medium {
            Medium::Voice => {
                self.installation.config.media.transcription.is_some().then_some(()).ok_or(Phrase::CannotHear)
            }
            Medium::Picture if self.installation.config.media.reader.is_none() && !model.sees().await => {
                Err(Phrase::CannotSee)
            }
            Medium::Picture | Medium::Document => Ok(()),
        };
        is_usable?;
        if attachment.size.is_some_and(|size| size > MAX_UPLOAD_BYTES as u64) {
            bail!(Phrase::FileTooBig);
        }
        let sender = match attachment.medium {
            Medium::Picture => person.authorship().and(&Authorship::outsiders()),
            Medium::Document | Medium::Voice => origin.iter().fold(person.authorship(), Authorship::and),
        };
        let (path, bytes) = match &attachment.source {
            AttachmentSource::Remote(handle) => {
                let bytes = self
                    .installation
                    .channels
                    .connector(&room.address)
                    .context("its channel is not connected")?
                    .download(handle)
                    .await?;
                if attachment.medium == Medium::Voice {
                    let words = self.transcribe(&attachment.name, bytes).await?;
                    ingested.remark(format!("Voice message: {words}"));
                    ingested.own_words += if origin.is_none() { &words } else { "" };
                    ingested.has_substance = true;
                    return Ok(());
                }
                (
                    rooms::save_in_inbox(
                        &self.installation,
                        room,
                        room.provenance(),
                        &sender,
                        &attachment.name,
                        &bytes,
                    )?,
                    bytes,
                )
            }
            AttachmentSource::Saved(path) => {
                let mut bytes = Vec::new();
                std::io::Read::read_to_end(
                    &mut confined::open_file(&self.installation.home.workspace().join(path))?.context("it is gone")?,
                    &mut bytes,
                )?;
                (path.clone(), bytes)
            }
        };
        ingested.remark(format!("Attached: {path}"));
        // People send a picture as a file to keep it sharp.
        let is_picture_file = bytes.len() <= MAX_PICTURE_BYTES && Picture::of(&bytes).is_some() && model.sees().await;
        if attachment.medium == Medium::Picture || is_picture_file {
            let picture = Picture::of(&bytes).context("it is not a JPEG, PNG, GIF or WebP picture")?;
            ingested.lower(Authorship::outsiders(), Phrase::CausePicture);
            match &self.installation.config.media.reader {
                Some(reader) if !(model.sees().await && Cue::Appearance.is_in(&said.text)) => {
                    ingested.remark(format!(
                        "Read from the picture: {}",
                        self.read_picture(reader, picture, person).await?
                    ));
                }
                _ => ingested.pictures.push(self.installation.home.workspace().join(path)),
            }
        }
        ingested.has_substance = true;
        Ok(())
    }

    async fn read_picture(&self, reader: &str, picture: Picture, person: &Person) -> Result<String> {
        let messages = &[Message::User { text: READER_INSTRUCTIONS.into(), pictures: vec![picture] }];
        let request = ModelRequest { system: "You read pictures.", messages, tools: &[], effort: None };
        let billing = Billing { identity: person.identity.clone(), circle: person.circle, turn: None };
        Ok(self.models.ask(&self.models.get(Some(reader)).await, &billing, &request, &|_| ()).await??.text)
    }

    async fn transcribe(&self, name: &str, bytes: Vec<u8>) -> Result<String> {
        let service =
            self.installation.config.media.transcription.as_ref().context("no transcription is configured")?;
        let file = reqwest::multipart::Part::bytes(bytes).file_name(name.to_owned());
        let form = reqwest::multipart::Form::new().text("model", service.name.clone()).part("file", file);
        let key = service.api_key_env.as_ref().and_then(|variable| self.installation.config.secret(variable));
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
