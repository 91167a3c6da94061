//! What an editor's requests hold, in circlet's terms.

use anyhow::{Context, Result, ensure};
use circlet_core::input::{Attachment, AttachmentSource, MAX_TEXT_BYTES, Medium, Said};
use circlet_core::text;
use circlet_harness::config::{Environment, McpConfig};
use serde::Deserialize;
use std::path::PathBuf;
use url::Url;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionPlace {
    cwd: PathBuf,
    #[serde(default)]
    pub mcp_servers: Vec<EditorsServer>,
}

#[derive(Deserialize)]
pub struct EditorsServer {
    name: String,
    /// Only a server on stdio has one.
    command: Option<String>,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: Vec<Variable>,
}

#[derive(Deserialize)]
struct Variable {
    name: String,
    value: String,
}

#[derive(Deserialize)]
pub struct EditorsPrompt {
    prompt: Vec<Block>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text { text: String },
    ResourceLink { uri: String },
    Resource { resource: Embedded },
    Image { data: String },
}

#[derive(Deserialize)]
struct Embedded {
    uri: String,
    #[serde(default)]
    text: String,
}

impl SessionPlace {
    pub fn folder(&self) -> Result<PathBuf> {
        ensure!(self.cwd.is_absolute(), "cwd must be an absolute path");
        let folder = self.cwd.canonicalize().ok().filter(|folder| folder.is_dir());
        folder.with_context(|| format!("cwd {} is not a folder", self.cwd.display()))
    }
}

impl EditorsServer {
    /// With a name that a tool's can begin with.
    pub fn into_config(self) -> Result<(String, McpConfig)> {
        let command = self.command.with_context(|| format!("the server {:?} is not on stdio", self.name))?;
        let words = self.name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let name: String = words.collect::<Vec<_>>().join("-").chars().take(32).collect();
        let env = Environment::Given(self.env.into_iter().map(|variable| (variable.name, variable.value)).collect());
        let config = McpConfig { command: Some(command), args: self.args, env, ..McpConfig::default() };
        Ok((if name.is_empty() { "editor".into() } else { name }, config))
    }
}

impl EditorsPrompt {
    /// A linked file is named, for the model to read through the guard. Embedded text may be anyone's, as piped text is.
    pub fn into_said(self) -> Result<Said> {
        let (mut said, mut parts) = (Said::default(), Vec::new());
        for block in self.prompt {
            match block {
                Block::Text { text } => parts.push(text),
                Block::ResourceLink { uri } => parts.push(place_of(uri)),
                Block::Resource { resource: Embedded { uri, text } } => {
                    *said.piped.get_or_insert_default() +=
                        &format!("[{}]\n{text}\n", text::excerpt(&place_of(uri), 400));
                }
                Block::Image { data } => said.attachments.push(Attachment {
                    medium: Medium::Picture,
                    name: format!("picture-{}", &text::sha256(&data)[..12]),
                    size: Some(data.len() as u64 / 4 * 3),
                    source: AttachmentSource::Inline(data),
                }),
            }
        }
        said.text = parts.iter().map(|part| part.trim_matches(' ')).collect::<Vec<_>>().join(" ");
        if let Some(request) = said.text.strip_prefix("/plan ") {
            (said.text, said.wants_plan) = (request.into(), true);
        }
        ensure!(!said.text.trim().is_empty() || said.piped.is_some() || said.has_files(), "the prompt is empty");
        ensure!(said.bytes() <= MAX_TEXT_BYTES, "the prompt is longer than 256 KiB; put it in a file and name that");
        Ok(said)
    }
}

/// A file's path, and any other address as it is.
fn place_of(uri: String) -> String {
    let Some(url) = Url::parse(&uri).ok().filter(|url| url.scheme() == "file") else { return uri };
    let lines = url.fragment().map(|lines| format!(" ({lines})")).unwrap_or_default();
    url.to_file_path().map_or(uri, |path| format!("{}{lines}", path.display()))
}
