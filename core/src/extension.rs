//! Installed plugins and skills, as they are listed.

use crate::circle::Circle;
use crate::identity::Identity;
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct InstalledPlugin {
    pub name: String,
    pub active: bool,
    pub manifest_sha256: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Skill {
    pub name: String,
    pub description: String,
    pub circle: Circle,
    pub approved: bool,
    pub proposed_by: Option<Identity>,
}
