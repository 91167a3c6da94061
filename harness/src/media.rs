//! Pictures and speech, made fit for a model or turned into words.

use crate::background;
use crate::budgets::Billing;
use crate::config::TranscriptionConfig;
use crate::installation::Installation;
use crate::metered::MeteredModels;
use anyhow::{Context, Result, ensure};
use circlet_core::message::{Message, Picture};
use circlet_core::person::Person;
use circlet_core::phrases::Phrase;
use circlet_core::time::MINUTE;
use circlet_documents::ReadError;
use circlet_models::whisper::WhisperFiles;
use circlet_models::{ModelRequest, net};
use std::sync::Arc;

const READER_INSTRUCTIONS: &str = "Write out all text in this picture exactly, then say in one sentence what it shows.";

/// A picture of any size, or a page of a PDF.
pub(crate) async fn as_jpeg(file: Arc<[u8]>, page: usize) -> Result<Vec<u8>> {
    Ok(background::stoppable(move |stop| circlet_documents::draw(&file, page, stop)).await??)
}

pub(crate) async fn drawn(file: Arc<[u8]>, page: usize) -> Result<Picture> {
    Picture::of(&as_jpeg(file, page).await?).context("it could not be drawn")
}

pub(crate) async fn read_picture(
    models: &MeteredModels,
    reader: &str,
    picture: Picture,
    person: &Person,
) -> Result<String> {
    let messages = &[Message::User { text: READER_INSTRUCTIONS.into(), pictures: vec![picture] }];
    let request = ModelRequest { system: "You read pictures.", messages, tools: &[], effort: None };
    let billing = Billing { identity: person.identity.clone(), circle: person.circle, turn: None };
    Ok(models.ask(&models.get(Some(reader)).await, &billing, &request, &|_| ()).await??.text)
}

/// The words of a recording. An error may be a [`Phrase`] for its sender. `before_download` is called when they will
/// have to wait for the speech model.
pub(crate) async fn transcribe(
    installation: &Installation,
    name: &str,
    bytes: Vec<u8>,
    before_download: impl FnOnce() -> Result<()>,
) -> Result<String> {
    let media = &installation.config.media;
    let words = match &media.transcription {
        Some(service) => ask_service(installation, service, name, bytes).await?,
        None => listen(media.local_whisper().ok_or(Phrase::CannotHear)?, bytes, before_download).await?,
    };
    ensure!(!words.trim().is_empty(), Phrase::NothingHeard);
    Ok(words.trim().into())
}

async fn listen(model: &str, bytes: Vec<u8>, before_download: impl FnOnce() -> Result<()>) -> Result<String> {
    // First, so that nothing is downloaded for what is no sound.
    let samples = match background::stoppable(move |stop| circlet_documents::hear(&bytes, stop)).await? {
        Err(ReadError::TooLong) => Err(Phrase::SoundTooLong)?,
        samples => samples?,
    };
    let files = WhisperFiles::of(model)?;
    if !files.are_present() {
        before_download()?;
        files.download().await.inspect_err(|error| tracing::warn!("{error:#}")).or(Err(Phrase::NoSpeechModel))?;
    }
    background::stoppable(move |stop| files.transcribe(&samples, stop)).await?
}

async fn ask_service(
    installation: &Installation,
    service: &TranscriptionConfig,
    name: &str,
    bytes: Vec<u8>,
) -> Result<String> {
    let file = reqwest::multipart::Part::bytes(bytes).file_name(name.to_owned());
    let form = reqwest::multipart::Form::new().text("model", service.name.clone()).part("file", file);
    let key = service.api_key_env.as_ref().and_then(|variable| installation.config.secret(variable));
    let request =
        net::client(service.base_url.url())?.post(service.base_url.with("audio/transcriptions")).multipart(form);
    let answer = net::json(net::with_key(request, key.as_ref()), MINUTE * 3).await?;
    Ok(answer["text"].as_str().context("the transcription's answer has no text")?.into())
}
