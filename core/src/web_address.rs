//! A web address, as the config spells it.

use crate::text::BadValue;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use url::Url;

/// An http or https address.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct WebUrl(Url);

impl WebUrl {
    pub fn known(address: &'static str) -> Self {
        Self::try_from(address.to_owned()).expect("a built-in address is valid")
    }

    pub fn url(&self) -> &Url {
        &self.0
    }

    /// This address with `path` added to its own path.
    pub fn with(&self, path: &str) -> Url {
        let mut url = self.0.clone();
        url.set_path(&format!("{}/{path}", self.0.path().trim_end_matches('/')));
        url
    }
}

impl TryFrom<String> for WebUrl {
    type Error = BadValue;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Self).ok_or_else(|| Self::Error::new(&text, "an address that begins with http:// or https://"))
    }
}
