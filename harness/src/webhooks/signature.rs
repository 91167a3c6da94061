//! Checks a delivery's signature, as GitHub or Standard Webhooks makes it.

use crate::config::WebhookScheme;
use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT as BASE64;
use circlet_core::text;
use circlet_core::time::Moment;
use ring::hmac;

const MAX_SKEW_SECONDS: u64 = 300;

/// Looks a request's header up by its name in lower case.
pub type Headers<'a> = &'a (dyn Fn(&str) -> Option<String> + Sync);

pub(super) struct Verifier {
    scheme: WebhookScheme,
    key: hmac::Key,
}

impl Verifier {
    pub fn new(scheme: WebhookScheme, secret: &str) -> Result<Self> {
        let bytes = match scheme {
            WebhookScheme::GitHub => secret.as_bytes().to_vec(),
            WebhookScheme::Standard => {
                let decoded = BASE64.decode(secret.strip_prefix("whsec_").unwrap_or(secret));
                decoded.ok().filter(|bytes| !bytes.is_empty()).context("it is not whsec_ followed by base64")?
            }
        };
        Ok(Self { scheme, key: hmac::Key::new(hmac::HMAC_SHA256, &bytes) })
    }

    /// Returns what tells this delivery from others. It is made only of what is signed.
    pub fn verify(&self, headers: Headers, body: &[u8], now: Moment) -> Result<String> {
        let header = |name: &str| headers(name).with_context(|| format!("the header {name} is missing"));
        let is_signed = |message: &[u8], tag: &[u8]| hmac::verify(&self.key, message, tag).is_ok();
        match self.scheme {
            WebhookScheme::GitHub => {
                let stated = header("x-hub-signature-256")?;
                let tag = stated.strip_prefix("sha256=").and_then(|digits| hex::decode(digits).ok());
                ensure!(tag.is_some_and(|tag| is_signed(body, &tag)), "the signature does not match");
                Ok(text::sha256(body))
            }
            WebhookScheme::Standard => {
                let (id, time) = (header("webhook-id")?, header("webhook-timestamp")?);
                let seconds: i64 = time.parse().context("webhook-timestamp is not a number of seconds")?;
                let message = [format!("{id}.{time}.").as_bytes(), body].concat();
                let stated = header("webhook-signature")?;
                let mut tags = stated.split(' ').filter_map(|entry| BASE64.decode(entry.strip_prefix("v1,")?).ok());
                // Each try reads the whole body, and a sender has one signature for each of its keys.
                ensure!(tags.by_ref().take(8).any(|tag| is_signed(&message, &tag)), "the signature does not match");
                ensure!(
                    seconds.abs_diff(now.seconds()) <= MAX_SKEW_SECONDS,
                    "webhook-timestamp is more than five minutes off"
                );
                Ok(text::sha256(id))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn githubs_published_example_verifies_and_no_change_of_it_does() {
        let verifier = Verifier::new(WebhookScheme::GitHub, "It's a Secret to Everybody").unwrap();
        let right = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
        for (signature, body, is_valid) in [
            (right, "Hello, World!", true),
            (right, "Hello, World", false),
            (&right[..right.len() - 2], "Hello, World!", false),
            (&right[7..], "Hello, World!", false),
            ("sha256=", "Hello, World!", false),
        ] {
            let outcome = verifier.verify(&|_| Some(signature.into()), body.as_bytes(), Moment(0));
            assert_eq!(outcome.is_ok(), is_valid, "{signature} {body}");
        }
    }

    #[test]
    fn a_standard_delivery_counts_for_five_minutes_under_any_of_its_signatures() {
        let verifier = Verifier::new(WebhookScheme::Standard, "whsec_c2VjcmV0").unwrap();
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, b"secret"), b"one.1000.{}");
        let verify = |id: &str, now| {
            let headers = |name: &str| match name {
                "webhook-id" => Some(id.into()),
                "webhook-timestamp" => Some("1000".into()),
                _ => Some(format!("v1a,AAAA v1,AAAA v1,{}", BASE64.encode(tag))),
            };
            verifier.verify(&headers, b"{}", Moment::from_seconds(now)).is_ok()
        };
        assert_eq!([699, 700, 1300, 1301].map(|now| verify("one", now)), [false, true, true, false]);
        assert!(!verify("two", 1000));
    }
}
