//! Why a change of trust, or a pass, was refused.

use circlet_core::circle::Circle;
use circlet_core::identity::Identity;

pub(super) const MAX_INVITATION_USES: u32 = 1000;

#[derive(Debug, thiserror::Error)]
pub enum PeopleError {
    #[error("only an owner may do this")]
    NotAnOwner,
    #[error("cli is always an owner: whoever has the terminal has the home")]
    TerminalIsOwner,
    #[error("{0} is a group or a stand-in that many people share, not a person")]
    NotAPerson(Identity),
    #[error("the end of that trust is in the past")]
    TrustEndsInThePast,
    #[error("{0} is not in the trust list")]
    NotListed(Identity),
    #[error("{0} has its circle from an enrolled group: remove it from that group, or block it")]
    OnlyEnrolled(Identity),
    #[error("{0} is the last owner: make somebody else an owner first")]
    LastOwner(Identity),
    #[error("an invitation is for 1 to {MAX_INVITATION_USES} people, and an owner's for one")]
    BadUses,
    #[error("{0} is blocked")]
    Blocked(Identity),
    #[error("that expiry is in the past")]
    ExpiresInThePast,
    #[error("a token is for an agent, such as agent:scout, not for {0}")]
    NotAnAgent(Identity),
    #[error("a sign-in link is for portal:NAME or a person in a chat service, not for {0}")]
    CannotSignIn(Identity),
    #[error("there is an owner already: add another with `circlet trust set {0}:ID owner`")]
    OwnerExists(&'static str),
    #[error("there is no bot yet: run `circlet init`")]
    NoChannel,
    #[error("{0} and {1} are one person already")]
    AlreadyOne(Identity, Identity),
    #[error("{0} is linked to {1}: unlink it first")]
    LinkedElsewhere(Identity, Identity),
    #[error("that would take {0} out of the {1} circle: name it first, or lower it with `circlet trust set`")]
    LinkWouldLower(Identity, Circle),
    #[error("{0} is linked to no other identity")]
    NotLinked(Identity),
    #[error("{0} has no new keys that wait to be accepted")]
    NoNewKeys(Identity),
    #[error("nothing is stored of {0}")]
    Unknown(Identity),
    /// Not a refusal: the store or the disk failed.
    #[error(transparent)]
    Fault(#[from] anyhow::Error),
}
