//! Turns what a person sent into text with its labels: forwards, quotes, documents, pictures and voice.

use crate::cues::Cue;
use crate::installation::Installation;
use crate::metered::MeteredModels;
use crate::store::{self, Db};
use crate::{confined, media, posts, quotas, rooms};
use anyhow::{Context, Result, anyhow, bail};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use circlet_core::authorship::Authorship;
use circlet_core::chat_id::MessageId;
use circlet_core::ids::{RecordId, TurnId};
use circlet_core::input::{Attachment, AttachmentSource, MAX_UPLOAD_BYTES, Medium, Quote, Said};
use circlet_core::message::Picture;
use circlet_core::person::Person;
use circlet_core::phrases::Phrase;
use circlet_core::record::{NewRecord, Record, Role};
use circlet_core::room::Room;
use circlet_core::time::Moment;
use circlet_core::{mask, text};
use std::path::PathBuf;
use std::sync::Arc;

const MAX_QUOTE_BYTES: usize = 4000;
/// What every provider takes.
const MAX_PICTURE_BYTES: usize = 3_500_000;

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
    /// It is the new wording of that message.
    pub is_edit: bool,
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
        if self.is_edit {
            return Ok(Vec::from_iter(self.record_edit(db, room, person, draft(&self.text))?));
        }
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

    /// An edit is as private as its message, and is forgotten with it. Services also report edits that change no word.
    fn record_edit(&self, db: &Db, room: &Room, person: &Person, mut edit: NewRecord) -> Result<Option<RecordId>> {
        let shown = self.message.as_ref().map(|message| store::shown::record(db, room.place, message)).transpose()?;
        let original = shown.flatten().map(|id| store::records::get(db, id)).transpose()?.flatten();
        let is_theirs =
            |record: &Record| record.role == Role::Message && record.identity.as_ref() == Some(&person.identity);
        let Some(original) = original.filter(is_theirs) else { return Ok(None) };
        let words = mask::secrets(&self.verbatim);
        if original.text.strip_suffix(&*words).is_some_and(|before| before.is_empty() || before.ends_with("]\n")) {
            return Ok(None);
        }
        let old_words = original.text.rsplit("]\n").next().unwrap_or_default();
        edit.text =
            format!("[Has edited their message \"{}\". It now says:]\n{}", text::excerpt(old_words, 60), edit.text);
        edit.provenance.privacy = edit.provenance.privacy.more_trusted(original.privacy);
        edit.authorship = edit.authorship.and(&original.authorship());
        store::records::add(db, NewRecord { sources: vec![original.id], ..edit }).map(Some)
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
        ingested.is_edit = said.is_edit;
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
        if let Some(card) = &said.card {
            ingested.remark(card);
            ingested.lower(Authorship::outsiders(), Phrase::CauseSharedCard);
        }
        ingested.text += &said.text;
        if let Some(piped) = &said.piped {
            let (heading, cause) = match &said.webhook {
                Some(name) => (format!("Sent to the webhook {name}"), Phrase::CauseWebhook),
                None => ("Piped in".into(), Phrase::CausePiped),
            };
            ingested.text += &if said.text.is_empty() { piped.clone() } else { format!("\n\n[{heading}]\n{piped}") };
            ingested.verbatim += &format!("\n{piped}");
            ingested.lower(Authorship::outsiders(), cause);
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
            None if !quote.may_be_hidden => speaker.map_or_else(Authorship::outsiders, |speaker| speaker.authorship()),
            // Forgotten, or said when the room had fewer readers.
            Some(_) | None => {
                ingested.remark("In reply to a message that you may not see");
                return Ok(None);
            }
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
        let (policy, config) = (self.installation.policy(), &self.installation.config.media);
        let row = policy.row(person.circle.less_trusted(room.assumed_audience()));
        let model = self.models.get(row.model.as_deref()).await;
        let can_hear = config.transcription.is_some() || config.local_whisper().is_some();
        match attachment.medium {
            Medium::Voice if !can_hear => bail!(Phrase::CannotHear),
            Medium::Picture if config.reader.is_none() && !model.sees().await => bail!(Phrase::CannotSee),
            _ if attachment.size.is_some_and(|size| size > MAX_UPLOAD_BYTES as u64) => bail!(Phrase::FileTooBig),
            _ => {}
        }
        let refused = |no_room: quotas::NoRoom| anyhow!(no_room.phrase());
        if matches!(attachment.source, AttachmentSource::Remote(_)) && attachment.medium != Medium::Voice {
            let size = attachment.size.unwrap_or(1) as usize;
            quotas::could_take_file(&self.installation, person, size)?.map_err(refused)?;
        }
        let mut bytes = self.fetch(attachment, room).await?;
        if matches!(attachment.source, AttachmentSource::Inline(_))
            && (bytes.len() > MAX_PICTURE_BYTES || Picture::of(&bytes).is_none())
        {
            bytes = media::as_jpeg(bytes.into(), 1).await?;
        }
        if attachment.medium == Medium::Voice {
            let words = self.transcribe(attachment, bytes, room, person).await?;
            ingested.remark(format!("Voice message: {words}"));
            ingested.own_words += if origin.is_none() { &words } else { "" };
            ingested.has_substance = true;
            return Ok(());
        }
        let sender = match attachment.medium {
            Medium::Picture | Medium::Recording => person.authorship().and(&Authorship::outsiders()),
            Medium::Document | Medium::Voice => origin.iter().fold(person.authorship(), Authorship::and),
        };
        let usual_path = format!("{}/{}", room.inbox_folder(), attachment.name);
        let path = match &attachment.source {
            AttachmentSource::Saved(path) => path.clone(),
            // A program sends its pictures again with each request.
            AttachmentSource::Inline(_) if self.read_saved(&usual_path).is_ok_and(|kept| kept == bytes) => usual_path,
            AttachmentSource::Remote(_) | AttachmentSource::Inline(_) => {
                quotas::take_file(&self.installation, person, bytes.len())?.map_err(refused)?;
                rooms::save_in_inbox(&self.installation, room, room.provenance(), &sender, &attachment.name, &bytes)?
            }
        };
        ingested.remark(format!("Attached: {path}"));
        // People send a picture as a file to keep it sharp. A larger one is shown when it is read.
        let is_picture_file = bytes.len() <= MAX_PICTURE_BYTES && Picture::of(&bytes).is_some() && model.sees().await;
        if attachment.medium == Medium::Picture || is_picture_file {
            let picture = Picture::of(&bytes).context("it is not a JPEG, PNG, GIF or WebP picture")?;
            ingested.lower(Authorship::outsiders(), Phrase::CausePicture);
            match &config.reader {
                Some(reader) if !(model.sees().await && Cue::Appearance.is_in(&said.text)) => {
                    let words = media::read_picture(&self.models, reader, picture, person).await?;
                    ingested.remark(format!("Read from the picture: {words}"));
                }
                _ => ingested.pictures.push(self.installation.home.workspace().join(path)),
            }
        } else if attachment.medium == Medium::Recording && can_hear {
            let words = self.transcribe(attachment, bytes, room, person).await?;
            ingested.remark(format!("Heard in it: {words}"));
            ingested.lower(Authorship::outsiders(), Phrase::CauseRecording);
        }
        ingested.has_substance = true;
        Ok(())
    }

    async fn fetch(&self, attachment: &Attachment, room: &Room) -> Result<Vec<u8>> {
        match &attachment.source {
            AttachmentSource::Remote(handle) => {
                let connector = self.installation.channels.connector(&room.address);
                connector.context("its channel is not connected")?.download(handle).await
            }
            AttachmentSource::Saved(path) => self.read_saved(path),
            AttachmentSource::Inline(encoded) => Ok(STANDARD_PAD_INDIFFERENT.decode(encoded)?),
        }
    }

    fn read_saved(&self, path: &str) -> Result<Vec<u8>> {
        confined::read_file(&self.installation.home.workspace().join(path))
    }

    async fn transcribe(
        &self,
        attachment: &Attachment,
        bytes: Vec<u8>,
        room: &Room,
        person: &Person,
    ) -> Result<String> {
        let wait = Phrase::FetchingSpeechModel.text(person.language());
        let tell = || self.installation.store.write(|db| posts::tell(db, room, wait));
        media::transcribe(&self.installation, &attachment.name, bytes, tell).await
    }
}
