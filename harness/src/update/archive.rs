//! Fetches a release's archive, and believes nothing about it but what is signed.

use crate::config::UpdateConfig;
use anyhow::{Context, Result, anyhow, bail, ensure};
use circlet_core::text;
use circlet_core::time::MINUTE;
use circlet_core::web_address::WebUrl;
use circlet_models::net;
use minisign_verify::{PublicKey, Signature};
use semver::Version;
use std::io::{Read, Write};

const MAX_ARCHIVE_BYTES: usize = 256 << 20;
const MAX_UNPACKED_BYTES: u64 = 1 << 30;
const MAX_SIGNATURE_BYTES: usize = 16 << 10;

const NO_KEY: &str = "no key is configured, so no archive can be trusted. Put the second line of the publisher's \
minisign.pub into config.toml:\n\n[update]\npublic_key = \"RW…\"";

/// An archive for this platform whose signature has been verified.
pub struct SignedRelease {
    pub version: Version,
    bytes: Vec<u8>,
}

impl SignedRelease {
    /// `from` is an address or a path, and outranks the config's.
    pub async fn fetch(config: &UpdateConfig, from: Option<&str>) -> Result<Self> {
        let key = config.public_key.as_deref().and_then(|key| key.trim().lines().last()).context(NO_KEY)?;
        let key = PublicKey::from_base64(key.trim())
            .map_err(|_| anyhow!("update.public_key is not the base64 line of a minisign public key"))?;
        let from = from.or(config.from.as_deref());
        let from = from.context("say where the archive is, with --from or with update.from in config.toml")?;
        let signature = read(from, ".minisig", MAX_SIGNATURE_BYTES).await?;
        let signature = Signature::decode(&String::from_utf8_lossy(&signature))
            .map_err(|_| anyhow!("{from}.minisig is not a minisign signature"))?;
        let bytes = read(from, "", MAX_ARCHIVE_BYTES).await?;
        key.verify(&bytes, &signature, true).map_err(|_| {
            anyhow!("the signature does not match: {from} is cut short or changed, or was signed with another key")
        })?;
        Ok(Self { version: version_in(signature.trusted_comment(), &platform())?, bytes })
    }

    /// Writes the program out. The archive is read to its end, where its own checksum is.
    pub(super) fn unpack_program(&self, to: &mut impl Write) -> Result<()> {
        let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(&self.bytes[..]).take(MAX_UNPACKED_BYTES));
        let mut count = 0;
        for entry in archive.entries()? {
            let mut entry = entry?;
            let path = entry.path()?.into_owned();
            let depth = path.iter().filter(|part| *part != ".").count();
            if depth == 2 && path.ends_with("circlet") && entry.header().entry_type().is_file() {
                ensure!(std::io::copy(&mut entry, to)? == entry.size(), "it is cut short");
                count += 1;
            }
        }
        let mut rest = archive.into_inner();
        std::io::copy(&mut rest, &mut std::io::sink())?;
        ensure!(rest.limit() > 0, "it unpacks to more than 1 GiB");
        ensure!(count == 1, "it does not hold one FOLDER/circlet");
        Ok(())
    }
}

async fn read(from: &str, ending: &str, limit: usize) -> Result<Vec<u8>> {
    let read = async {
        let mut bytes = Vec::new();
        let is_whole = if from.contains("://") {
            let mut url = WebUrl::try_from(from.to_owned())?.url().clone();
            url.set_path(&format!("{}{ending}", url.path()));
            let response = net::client(&url)?.get(url).timeout(MINUTE * 15).send().await;
            let response = response.map_err(|error| anyhow!(net::describe(error)))?;
            ensure!(response.status().is_success(), "the server answers {}", response.status());
            let (body, is_whole) = net::read_some(response, limit).await?;
            bytes = body;
            is_whole
        } else {
            std::fs::File::open(format!("{from}{ending}"))?.take(limit as u64 + 1).read_to_end(&mut bytes)? <= limit
        };
        ensure!(is_whole, "it is larger than {limit} bytes");
        Ok(bytes)
    };
    read.await.with_context(|| format!("cannot read {from}{ending}"))
}

/// As `scripts/release` spells it, from `uname`.
fn platform() -> String {
    match (std::env::consts::ARCH, std::env::consts::OS) {
        ("aarch64", "macos") => "arm64-darwin".into(),
        (processor, "macos") => format!("{processor}-darwin"),
        (processor, system) => format!("{processor}-{system}"),
    }
}

/// Minisign's usual comment holds the name that the file had when it was signed.
fn version_in(trusted_comment: &str, platform: &str) -> Result<Version> {
    let name = trusted_comment.split('\t').find_map(|field| field.strip_prefix("file:"));
    let name = name.context("the signature names no file; sign with minisign's own trusted comment")?;
    let version = name.strip_prefix("circlet-").and_then(|rest| rest.strip_suffix(&format!("-{platform}.tar.gz")));
    match version.map(Version::parse) {
        Some(Ok(version)) => Ok(version),
        _ => bail!("it was signed as {}, which is no circlet for {platform}", text::excerpt(name, 100)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_release_for_this_platform_has_a_version() {
        for (name, expected) in [
            ("circlet-1.10.0-x86_64-linux.tar.gz", Some("1.10.0")),
            ("circlet-2.0.0-rc.1-x86_64-linux.tar.gz", Some("2.0.0-rc.1")),
            ("circlet-1.10.0-aarch64-linux.tar.gz", None),
            ("other-1.10.0-x86_64-linux.tar.gz", None),
            ("circlet-latest-x86_64-linux.tar.gz", None),
        ] {
            let version = version_in(&format!("timestamp:1\tfile:{name}\thashed"), "x86_64-linux");
            assert_eq!(version.ok().map(|version| version.to_string()).as_deref(), expected, "{name}");
        }
    }
}
