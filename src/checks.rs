//! The outcome of one of `doctor`'s checks.

use circlet_core::mask;
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    Warn,
    Fail,
}

#[derive(Serialize)]
pub struct Check {
    pub check: &'static str,
    pub status: Level,
    pub found: String,
    pub mend: Option<String>,
}

pub fn good(check: &'static str, found: impl ToString) -> Check {
    Check { check, status: Level::Ok, found: found.to_string(), mend: None }
}

pub fn bad(status: Level, check: &'static str, found: impl std::fmt::Display, mend: impl Into<String>) -> Check {
    Check { check, status, found: mask::secrets(&format!("{found:#}")).into(), mend: Some(mend.into()) }
}
