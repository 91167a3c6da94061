//! Files, which are encrypted apart from the messages that name them.

use super::api::Api;
use crate::channels::shared::addressing::medium_of;
use crate::channels::shared::http::{self, TRANSFER_TIMEOUT, words};
use anyhow::{Context, Result};
use axum::body::Bytes;
use circlet_core::input::{Attachment, AttachmentSource};
use matrix_sdk_crypto::{AttachmentDecryptor, AttachmentEncryptor};
use reqwest::Method;
use ruma::MxcUri;
use serde_json::{Value, json};
use std::io::Read;
use std::time::Duration;

const UNKNOWN_TYPE: &str = "application/octet-stream";

/// Its handle is the file's address and, if it is encrypted, its key.
pub fn attachment_of(content: &Value) -> Option<Attachment> {
    let usual_type = match words(&content["msgtype"]) {
        "m.image" => "image/jpeg",
        "m.audio" => "audio/ogg",
        "m.file" | "m.video" => UNKNOWN_TYPE,
        _ => return None,
    };
    let handle = content.get("file").cloned().unwrap_or_else(|| json!({"url": content["url"]}));
    let is_spoken = ["m.voice", "org.matrix.msc3245.voice"].iter().any(|key| content.get(key).is_some());
    handle["url"].is_string().then(|| Attachment {
        medium: medium_of(content["info"]["mimetype"].as_str().unwrap_or(usual_type), is_spoken),
        name: content["filename"].as_str().or(content["body"].as_str()).unwrap_or("file").into(),
        source: AttachmentSource::Remote(handle.to_string()),
        size: content["info"]["size"].as_u64(),
    })
}

/// Only ever from circlet's own homeserver, which fetches other servers' files itself.
pub async fn download(api: &Api, handle: &str) -> Result<Vec<u8>> {
    let file: Value = serde_json::from_str(handle)?;
    let (server, id) = <&MxcUri>::from(words(&file["url"])).parts().context("the file has no mxc:// address")?;
    let bytes = http::download(api.request(Method::GET, "client/v1/media/download", &[server.as_str(), id])?).await?;
    if file.get("key").is_none() {
        return Ok(bytes);
    }
    let key = serde_json::from_str(handle).context("the file's key cannot be read")?;
    let decrypt = move || {
        let mut clear = Vec::new();
        AttachmentDecryptor::new(&mut &bytes[..], key)?.read_to_end(&mut clear).context("the file has been changed")?;
        Ok(clear)
    };
    tokio::task::spawn_blocking(decrypt).await?
}

/// Returns the content of a message that holds the file.
pub async fn upload(api: &Api, name: &str, bytes: Vec<u8>, is_encrypted: bool) -> Result<Value> {
    let media_type = mime_guess::from_path(name).first_raw().unwrap_or(UNKNOWN_TYPE);
    let kind = match media_type {
        "image/png" | "image/jpeg" | "image/webp" | "image/gif" => "m.image",
        _ if media_type.starts_with("audio/") => "m.audio",
        _ => "m.file",
    };
    let mut content = json!({"msgtype": kind, "body": name, "info": {"mimetype": media_type, "size": bytes.len()}});
    if !is_encrypted {
        content["url"] = put(api, media_type, bytes).await?;
        return Ok(content);
    }
    let encrypt = move || {
        let (mut clear, mut sealed) = (&bytes[..], Vec::new());
        let mut encryptor = AttachmentEncryptor::new(&mut clear);
        encryptor.read_to_end(&mut sealed)?;
        anyhow::Ok((sealed, serde_json::to_value(encryptor.finish())?))
    };
    let (sealed, key) = tokio::task::spawn_blocking(encrypt).await??;
    content["file"] = key;
    content["file"]["url"] = put(api, UNKNOWN_TYPE, sealed).await?;
    Ok(content)
}

async fn put(api: &Api, media_type: &str, bytes: Vec<u8>) -> Result<Value> {
    let bytes = Bytes::from(bytes);
    let request = || {
        Ok(api.request(Method::POST, "media/v3", &["upload"])?.header("content-type", media_type).body(bytes.clone()))
    };
    Ok(api.send("upload", Duration::ZERO, TRANSFER_TIMEOUT, request).await?.json()["content_uri"].clone())
}
