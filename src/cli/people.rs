//! `trust`, `token` and `portal`.

use super::{moment_ahead, shown};
use crate::output::Output;
use crate::telegram::api::{Api, Method};
use anyhow::{Context, Result, ensure};
use circlet_harness::config::BOT_TOKEN_VARIABLE;
use circlet_harness::engine::{BOT_NAME_KEY, invitation_url};
use circlet_harness::store::{Pass, Person, Purpose};
use circlet_harness::time::DAY;
use circlet_harness::trust::Change;
use circlet_harness::{Circle, Engine, Identity};
use clap::Subcommand;
use serde_json::{Value, json};

const ME: &Identity = &Identity::Terminal;
/// Stands where an agent does, for the token that opens `/metrics` alone.
const METRICS: &str = "metrics";

#[derive(Subcommand)]
pub enum Trust {
    /// Put someone into a circle
    Set {
        /// tg:USER_ID, agent:NAME or portal:NAME
        identity: Identity,
        /// owner, board, insiders or others, or 1 to 4
        circle: Circle,
        /// What you call them
        #[arg(long)]
        name: Option<String>,
        /// When the trust lapses: a time, or a span such as 7d
        #[arg(long)]
        until: Option<String>,
    },
    /// List those who were placed or blocked
    List,
    /// Ignore someone altogether
    Block { identity: Identity },
    /// Take someone off the list, with their tokens and sessions
    Remove { identity: Identity },
    /// Print a single-use Telegram link into a circle
    Invite { circle: Circle },
}

fn entry(person: &Person) -> Value {
    let name = person.given_name.as_ref().or(person.own_name.as_ref());
    json!({
        "identity": person.identity,
        "circle": person.circle,
        "name": name,
        "blocked": person.blocked,
        "until": person.until,
        "last_seen": person.last_seen,
    })
}

impl Trust {
    pub async fn run(self, engine: &Engine, output: Output) -> Result<()> {
        let standing = |person: &Person| if person.blocked { "blocked".into() } else { person.circle.to_string() };
        let (identity, change) = match self {
            Self::Set { identity, circle, name, until } => {
                (identity, Change::Place { circle, name, until: moment_ahead(engine, "--until", until.as_deref())? })
            }
            Self::Block { identity } => (identity, Change::Block),
            Self::Remove { identity } => (identity, Change::Remove),
            Self::Invite { circle } => {
                return invitation(engine, circle)
                    .await
                    .and_then(|url| output.one(&json!({"url": url}), || vec![url.clone()]));
            }
            Self::List => {
                let row = |person: &Person| {
                    cells![
                        person.identity,
                        standing(person),
                        person.name(),
                        shown(engine, person.until),
                        shown(engine, person.last_seen)
                    ]
                };
                return output.list_as(
                    &engine.store.read(|db| db.listed_people())?,
                    entry,
                    "IDENTITY\tCIRCLE\tNAME\tUNTIL\tLAST SEEN",
                    row,
                );
            }
        };
        let person = engine.store.write(|db| db.change_trust(ME, &identity, change))?;
        engine.store.sync()?;
        output.one(&entry(&person), || vec![format!("{}: {}", person.label(), standing(&person))])
    }
}

/// Asks Telegram for the bot's name, unless a server has learnt it already.
pub async fn invitation(engine: &Engine, circle: Circle) -> Result<String> {
    let bot = match engine.store.read(|db| db.meta::<String>(BOT_NAME_KEY))? {
        Some(bot) => bot,
        None => {
            let token = engine
                .config
                .secret(BOT_TOKEN_VARIABLE)
                .context("there is no bot yet: run `circlet init`, or set TELEGRAM_BOT_TOKEN")?;
            Api::new(&engine.config.telegram, &token)?.call(Method::GetMe, json!({})).await?["username"]
                .as_str()
                .unwrap_or_default()
                .into()
        }
    };
    Ok(invitation_url(&bot, &engine.store.write(|db| db.invite(ME, circle))?))
}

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

fn list_passes(engine: &Engine, purposes: &[Purpose], output: Output) -> Result<()> {
    let row = |pass: &Pass| {
        let holder = pass.identity.as_ref().map_or(METRICS.into(), Identity::to_string);
        cells![holder, shown(engine, pass.created), shown(engine, pass.last_used), shown(engine, pass.expires)]
    };
    output.list(&engine.store.read(|db| db.passes(purposes))?, "HOLDER\tCREATED\tLAST USED\tEXPIRES", row)
}

fn revoke(engine: &Engine, purposes: &[Purpose], holder: Option<Identity>) -> Result<()> {
    let count = engine.store.write(|db| db.revoke(ME, purposes, |pass| pass.identity == holder))?;
    ensure!(count > 0, "{} has nothing to revoke", holder.map_or(METRICS.into(), |holder| holder.to_string()));
    engine.store.sync().map(|()| eprintln!("Revoked: {count}."))
}

impl Token {
    pub fn run(self, engine: &Engine, output: Output) -> Result<()> {
        let agent = |holder: &str| {
            (!holder.trim().eq_ignore_ascii_case(METRICS)).then(|| holder.parse::<Identity>()).transpose()
        };
        match self {
            Self::Create { holder, expires } => {
                let agent = agent(&holder)?;
                let expires = moment_ahead(engine, "--expires", expires.as_deref())?;
                let token = engine.store.write(|db| {
                    agent.map_or_else(
                        || db.create_metrics_token(ME, expires),
                        |agent| db.create_token(ME, &agent, expires),
                    )
                })?;
                output.one(&json!({"token": token}), || vec![token.clone()])
            }
            Self::List => list_passes(engine, &[Purpose::Bearer, Purpose::Metrics], output),
            Self::Revoke { holder } => revoke(engine, &[Purpose::Bearer, Purpose::Metrics], agent(&holder)?),
        }
    }
}

#[derive(Subcommand)]
pub enum Portal {
    /// Print a sign-in link that works once, within a day
    Link {
        /// portal:NAME or tg:USER_ID
        identity: Identity,
    },
    /// List the open sessions
    Sessions,
    /// End someone's sessions and unused links
    Revoke { identity: Identity },
}

impl Portal {
    pub fn run(self, engine: &Engine, output: Output) -> Result<()> {
        match self {
            Self::Link { identity } => {
                let url = engine.sign_in_url(&engine.store.write(|db| db.sign_in_code(ME, &identity, DAY))?);
                output.one(&json!({"url": url}), || vec![url.clone()])
            }
            Self::Sessions => list_passes(engine, &[Purpose::Session], output),
            Self::Revoke { identity } => revoke(engine, &[Purpose::Session, Purpose::SignIn], Some(identity)),
        }
    }
}
