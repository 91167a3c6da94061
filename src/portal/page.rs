//! A rendered page, or the reason that there is none.

use anyhow::Result;
use askama::Template;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use circlet_harness::installation;

pub type Page = Result<Response, PageError>;

pub fn page(template: impl Template) -> Page {
    Ok(Html(template.render().map_err(anyhow::Error::from)?).into_response())
}

pub enum PageError {
    SignedOut,
    SpentLink,
    /// Also the answer for anything that the visitor's circle may not see, so that its existence stays hidden.
    NotFound,
    Refused(StatusCode, String),
}

/// A failure of the store or the disk is only logged. Any other error is a refusal, whose reason the visitor is shown.
impl<E: Into<anyhow::Error>> From<E> for PageError {
    fn from(error: E) -> Self {
        let error = error.into();
        if installation::is_store_fault(&error) || error.is::<std::io::Error>() {
            tracing::warn!("a page failed: {error:#}");
            return Self::Refused(
                StatusCode::SERVICE_UNAVAILABLE,
                "Circlet cannot do this just now. Its log says why.".into(),
            );
        }
        Self::Refused(StatusCode::BAD_REQUEST, format!("{error:#}"))
    }
}

#[derive(Template)]
#[template(path = "gate.html")]
pub struct SignInPage<'a> {
    pub title: &'a str,
    pub text: &'a str,
    /// The code of a sign-in link, which the page offers a button to use.
    pub code: Option<&'a str>,
    pub offers_way_back: bool,
}

impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        let (status, title, text) = match &self {
            Self::SignedOut => (
                StatusCode::UNAUTHORIZED,
                "Sign in with a link",
                "Send /portal to the bot, or ask the owner for a link. Each link works once.",
            ),
            Self::SpentLink => (
                StatusCode::UNAUTHORIZED,
                "This link is used or too old",
                "Send /portal to the bot, or ask the owner for a new one.",
            ),
            Self::NotFound => (StatusCode::NOT_FOUND, "Nothing here", "There is no such page."),
            Self::Refused(status, text) => (*status, "That did not work", text.as_str()),
        };
        let gate =
            SignInPage { title, text, code: None, offers_way_back: !matches!(self, Self::SignedOut | Self::SpentLink) };
        (status, Html(gate.render().unwrap_or_default())).into_response()
    }
}
