//! Which links in people's text are safe to follow.

/// Whether a link in somebody's text may be made clickable.
pub fn is_web_link(address: &str) -> bool {
    url::Url::parse(address).is_ok_and(|url| matches!(url.scheme(), "http" | "https" | "mailto"))
}
