//! A secret that stands for an identity or a right, as it is listed. The secret itself is never kept.

use crate::circle::Circle;
use crate::identity::Identity;
use crate::ids::PassId;
use crate::time::Moment;
use serde::Serialize;

words! {
    pub enum PassPurpose {
        Bearer = "bearer",
        Metrics = "metrics",
        Invitation = "invitation",
        SignIn = "sign-in",
        Session = "session",
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Pass {
    pub id: PassId,
    pub purpose: PassPurpose,
    pub identity: Option<Identity>,
    /// What an invitation grants.
    pub circle: Option<Circle>,
    /// How many more people an invitation lets in.
    pub uses: u32,
    pub created: Moment,
    pub expires: Option<Moment>,
    pub last_used: Option<Moment>,
}
