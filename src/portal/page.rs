//! A rendered page, or the reason that there is none.

use super::refusals;
use super::wording::Told;
use askama::Template;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use circlet_core::phrases::PortalPhrase;
use circlet_harness::installation;

pub type Page = Result<Response, PageError>;

pub fn page(template: impl Template) -> Page {
    Ok(Html(template.render().map_err(|error| PageError::fault(&error.into()))?).into_response())
}

#[derive(Clone)]
pub enum PageError {
    SignedOut,
    SpentLink,
    /// Also the answer for anything that the visitor's circle may not see, so that its existence stays hidden.
    NotFound,
    Refused(StatusCode, Told),
}

impl PageError {
    pub fn bad(why: impl Into<Told>) -> Self {
        Self::Refused(StatusCode::BAD_REQUEST, why.into())
    }

    /// For a change that would have worked a while ago.
    pub fn conflict(why: impl Into<Told>) -> Self {
        Self::Refused(StatusCode::CONFLICT, why.into())
    }

    fn fault(error: &anyhow::Error) -> Self {
        tracing::warn!("a page failed: {error:#}");
        Self::Refused(StatusCode::SERVICE_UNAVAILABLE, PortalPhrase::new("fault").into())
    }
}

/// A failure of the store or the disk is only logged. Any other error is a refusal, whose reason the visitor is shown.
impl<E: Into<anyhow::Error>> From<E> for PageError {
    fn from(error: E) -> Self {
        let error = error.into();
        if installation::is_store_fault(&error) || error.chain().any(|cause| cause.is::<std::io::Error>()) {
            return Self::fault(&error);
        }
        refusals::worded(&error)
    }
}

/// It has no body yet: [`super::trouble::explain`] writes that, in the visitor's language.
impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        let status = match self {
            Self::SignedOut | Self::SpentLink => StatusCode::UNAUTHORIZED,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::Refused(status, _) => status,
        };
        (status, axum::Extension(self)).into_response()
    }
}

/// An id in a path or a button. One that cannot be read names nothing.
pub fn id_in<Id: std::str::FromStr>(text: &str) -> Result<Id, PageError> {
    text.parse().map_err(|_| PageError::NotFound)
}

/// A field that may be left empty.
pub fn given(field: &str) -> Option<&str> {
    Some(field.trim()).filter(|field| !field.is_empty())
}
