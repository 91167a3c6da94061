//! `token` and `portal`.

use super::people::ME;
use super::times::{moment_ahead, shown};
use crate::channels;
use crate::output::Output;
use anyhow::{Result, ensure};
use circlet_core::identity::Identity;
use circlet_core::pass::{Pass, PassPurpose};
use circlet_harness::engine::Engine;
use clap::Subcommand;
use serde_json::json;

/// Typed in place of an agent's identity, it means the token that opens only `/metrics`.
const METRICS: &str = "metrics";

#[derive(Subcommand)]
pub enum Token {
    /// Print a new token. It is shown only this once
    Create {
        /// agent:NAME, or `metrics`
        holder: String,
        /// A time, or a span such as 90d
        #[arg(long, visible_alias = "until")]
        expires: Option<String>,
    },
    /// List tokens, without their secrets
    List,
    /// Revoke all of a holder's tokens, at once
    Revoke {
        /// agent:NAME, or `metrics`
        holder: String,
    },
}

fn list_passes(engine: &Engine, purposes: &[PassPurpose], output: Output) -> Result<()> {
    let row = |pass: &Pass| {
        let holder = pass.identity.as_ref().map_or(METRICS.into(), Identity::to_string);
        cells![holder, shown(engine, pass.created), shown(engine, pass.last_used), shown(engine, pass.expires)]
    };
    output.list(&engine.people.passes(purposes)?, "HOLDER\tCREATED\tLAST USED\tEXPIRES", row)
}

fn revoke(engine: &Engine, purposes: &[PassPurpose], holder: Option<Identity>) -> Result<()> {
    let count = engine.people.revoke(ME, purposes, |pass| pass.identity == holder)?;
    ensure!(count > 0, "{} has nothing to revoke", holder.map_or(METRICS.into(), |holder| holder.to_string()));
    eprintln!("Revoked: {count}.");
    Ok(())
}

/// `None` for [`METRICS`].
fn agent_named(holder: &str) -> Result<Option<Identity>> {
    if holder.trim().eq_ignore_ascii_case(METRICS) {
        return Ok(None);
    }
    Ok(Some(channels::typed_identity(holder)?))
}

impl Token {
    pub fn run(self, engine: &Engine, output: Output) -> Result<()> {
        match self {
            Self::Create { holder, expires } => {
                let agent = agent_named(&holder)?;
                let expires = moment_ahead(engine, "--expires", expires.as_deref())?;
                let token = match agent {
                    Some(agent) => engine.people.create_token(ME, &agent, None, expires)?,
                    None => engine.people.create_metrics_token(ME, expires)?,
                };
                output.one(&json!({"token": token}), || vec![token.clone()])
            }
            Self::List => list_passes(engine, &[PassPurpose::Bearer, PassPurpose::Metrics], output),
            Self::Revoke { holder } => {
                revoke(engine, &[PassPurpose::Bearer, PassPurpose::Metrics], agent_named(&holder)?)
            }
        }
    }
}

#[derive(Subcommand)]
pub enum Portal {
    /// Print a sign-in link that works once, within a day
    Link {
        /// portal:NAME or tg:USER_ID
        #[arg(value_parser = channels::typed_identity)]
        identity: Identity,
    },
    /// List the open sessions
    Sessions,
    /// End someone's sessions and unused links
    Revoke {
        #[arg(value_parser = channels::typed_identity)]
        identity: Identity,
    },
}

impl Portal {
    pub fn run(self, engine: &Engine, output: Output) -> Result<()> {
        match self {
            Self::Link { identity } => {
                let url = engine.people.sign_in_link(ME, &identity, None)?;
                output.one(&json!({"url": url}), || vec![url.clone()])
            }
            Self::Sessions => list_passes(engine, &[PassPurpose::Session], output),
            Self::Revoke { identity } => revoke(engine, &[PassPurpose::Session, PassPurpose::SignIn], Some(identity)),
        }
    }
}
