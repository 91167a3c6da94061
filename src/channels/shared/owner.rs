//! What a connector tells whoever runs circlet.

use crate::checks::{Check, Level, bad};
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_harness::channel::ChannelProfile;
use circlet_harness::engine::Engine;
use circlet_harness::people::PeopleError;

/// Notes and prints circlet's account, with an invitation while no chat service has an owner.
pub async fn announce(engine: &Engine, profile: ChannelProfile, account: &str) -> Result<()> {
    engine.channel_state(profile).set_account(account)?;
    let invitation = match engine.people.invite(&Identity::Terminal, Circle::Owner, Some(profile.prefix)).await {
        Err(PeopleError::OwnerExists(_)) => None,
        invitation => Some(invitation?),
    };
    eprintln!("{}: @{account}", profile.title);
    if let Some(invitation) = invitation {
        eprintln!("{}\n  {invitation}", how_to_use(&invitation));
    }
    Ok(())
}

pub fn how_to_use(invitation: &str) -> &'static str {
    match invitation.contains(THEN) {
        true => "Send this command to the bot in a direct chat to become its owner. It works once, within a day:",
        false => "Open this link to become the bot's owner. It works once, within a day:",
    }
}

const THEN: &str = " → ";

/// An invitation for a service whose links cannot carry a code.
pub fn typed_invitation(account: &str, code: &str) -> String {
    format!("{account}{THEN}!start {code}")
}

/// `doctor`'s checks of any service that is set up.
pub fn common_checks(engine: &Engine, profile: ChannelProfile) -> Result<Vec<Check>> {
    let fault = engine.channel_state(profile).fault()?;
    let fault = fault.map(|fault| format!("{}: {fault}", profile.title));
    let mut checks = Vec::from_iter(fault.map(|fault| bad(Level::Warn, "updates", fault, "the server's log has more")));
    if !engine.people.has_chat_owner()? {
        let mend = format!("use the invitation from `circlet trust invite owner --channel {}`", profile.key);
        checks.push(bad(Level::Warn, "owner", format!("nobody in {} is an owner", profile.title), mend));
    }
    Ok(checks)
}
