//! `trust`.

use super::times::{moment_ahead, shown};
use crate::channels;
use crate::output::Output;
use anyhow::{Context, Result, ensure};
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::PassId;
use circlet_core::pass::{Pass, PassPurpose};
use circlet_core::person::Person;
use circlet_core::room::Room;
use circlet_harness::engine::Engine;
use circlet_harness::people::{Invitation, TrustChange};
use clap::Subcommand;
use serde_json::{Value, json};
use std::io::IsTerminal;
use std::path::PathBuf;

pub(super) const ME: &Identity = &Identity::Terminal;

#[derive(Subcommand)]
pub enum Trust {
    /// Put someone into a circle
    Set {
        /// tg:ID, matrix:@USER:SERVER, slack:ID, discord:ID, agent:NAME or portal:NAME
        #[arg(value_parser = channels::typed_identity)]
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
    /// List those who were placed, enrolled or blocked
    List,
    /// Ignore someone altogether
    Block {
        #[arg(value_parser = channels::typed_identity)]
        identity: Identity,
    },
    /// Take someone off the list, with their tokens and sessions
    Remove {
        #[arg(value_parser = channels::typed_identity)]
        identity: Identity,
        /// Also erase all their records, tasks and private files, for good
        #[arg(long)]
        erase: bool,
    },
    /// Make OTHER the same person as IDENTITY, in that one's circle and with one memory
    Link {
        #[arg(value_parser = channels::typed_identity)]
        identity: Identity,
        #[arg(value_parser = channels::typed_identity)]
        other: Identity,
    },
    /// Make an identity a person of its own again, with what it wrote and the trust that it had before
    Unlink {
        #[arg(value_parser = channels::typed_identity)]
        other: Identity,
    },
    /// Print a link into a circle
    Invite {
        circle: Circle,
        /// How many people it lets in
        #[arg(long, default_value_t = 1)]
        uses: u32,
        /// When it expires: a time, or a span such as 7d [default: 1d]
        #[arg(long)]
        until: Option<String>,
        /// telegram, matrix, slack or discord [default: the first that is set up]
        #[arg(long, value_parser = channels::typed_prefix)]
        channel: Option<&'static str>,
    },
    /// List the invitations that still work
    Invitations {
        /// End this one
        #[arg(long, value_name = "ID")]
        revoke: Option<PassId>,
    },
    /// Give all who belong to a private group at least a circle, for as long as they do
    Enrol {
        /// Such as tg:-1001, which /whoami shows in the group. Without it, list the enrolled groups
        room: Option<String>,
        /// board or insiders
        circle: Option<Circle>,
        /// End its enrolment
        #[arg(long, requires = "room")]
        off: bool,
    },
    /// Let a member decide other members' requests for a time
    Deputy {
        #[arg(value_parser = channels::typed_identity)]
        identity: Identity,
        /// A time, or a span such as 7d
        #[arg(long, required_unless_present = "off")]
        until: Option<String>,
        /// End their term now
        #[arg(long, conflicts_with = "until")]
        off: bool,
    },
    /// Have a file, or all in a folder, count as your own words, so that reading it lowers no turn
    Vouch {
        /// From the current folder if it is there, else from the workspace
        path: PathBuf,
    },
    /// Accept the tools that an untrusted MCP server has changed or added; `circlet mcp list` shows them
    Accept { server: String },
    /// Accept the new encryption keys of someone in Matrix; `circlet doctor` says who has any
    AcceptKeys {
        #[arg(value_parser = channels::typed_identity)]
        identity: Identity,
    },
}

fn entry(person: &Person) -> Value {
    let name = person.given_name.as_ref().or(person.own_name.as_ref());
    json!({
        "identity": person.identity,
        "linked": person.linked,
        "circle": person.circle,
        "name": name,
        "blocked": person.blocked,
        "until": person.until,
        "enrolled": person.enrolled,
        "deputy_until": person.deputy_until,
        "last_seen": person.last_seen,
    })
}

impl Trust {
    pub async fn run(self, engine: &Engine, output: Output) -> Result<()> {
        let standing = |person: &Person| match person.deputy_until {
            _ if person.blocked => "blocked".into(),
            Some(_) => format!("{}, deputy", person.circle),
            None if person.rests_on_enrolment() => format!("{}, enrolled", person.circle),
            None => person.circle.to_string(),
        };
        let (identity, change) = match self {
            Self::Set { identity, circle, name, until } => (
                identity,
                TrustChange::Place { circle, name, until: moment_ahead(engine, "--until", until.as_deref())? },
            ),
            Self::Block { identity } => (identity, TrustChange::Block),
            Self::Remove { identity, erase: false } => (identity, TrustChange::Remove),
            Self::Remove { identity, erase: true } => {
                let count = engine.leaving.remove_and_erase(ME, &identity)?;
                let line = format!("{identity} is removed. Records erased: {count}.");
                return output.one(&json!({"identity": identity, "erased": count}), || vec![line.clone()]);
            }
            Self::Link { identity, other } => {
                let person = engine.people.link(ME, &identity, &other)?;
                let line = format!("{other} is the same person as {identity}: {}", standing(&person));
                return output.one(&entry(&person), || vec![line.clone()]);
            }
            Self::Unlink { other } => {
                let person = engine.people.unlink(ME, &other)?;
                let line = format!("{other} is a person of its own: {}", standing(&person));
                return output.one(&entry(&person), || vec![line.clone()]);
            }
            Self::Invite { circle, uses, until, channel } => {
                let until = moment_ahead(engine, "--until", until.as_deref())?;
                let url = engine.people.invite(ME, Invitation { circle, uses, until }, channel).await?;
                return output.one(&json!({"url": url}), || vec![url.clone()]);
            }
            Self::Invitations { revoke } => return invitations(engine, revoke, output),
            Self::Enrol { room, circle, off } => return enrol(engine, room, circle, off, output),
            Self::Deputy { identity, until, .. } => {
                let until = moment_ahead(engine, "--until", until.as_deref())?;
                let person = engine.requests.appoint_deputy(&engine.people.get(ME)?, &identity, until)?;
                let line = match until {
                    Some(_) => {
                        format!("decides requests from {} and below until {}", person.circle, shown(engine, until))
                    }
                    None => "is no deputy any more".into(),
                };
                return output.one(&entry(&person), || vec![format!("{} {line}.", person.label())]);
            }
            Self::Vouch { path } => {
                let path = path.canonicalize().unwrap_or(path);
                let path =
                    engine.oversight.vouch(&engine.people.get(ME)?, path.to_str().context("the path is not UTF-8")?)?;
                return output
                    .one(&json!({"path": path}), || vec![format!("{} counts as your own words now.", path.display())]);
            }
            Self::Accept { server } => {
                let accepted = engine.mcp.accept(&engine.people.get(ME)?, &server)?;
                let entry = |(name, tool): &(String, Value)| json!({"name": name, "description": tool["description"]});
                return output.list_as(&accepted, entry, "ACCEPTED\tDESCRIPTION", |(name, tool)| {
                    cells![name, tool["description"]]
                });
            }
            Self::AcceptKeys { identity } => {
                engine.people.accept_keys(ME, &identity)?;
                return output
                    .one(&json!({"identity": identity}), || vec![format!("The new keys of {identity} count now.")]);
            }
            Self::List => {
                let row = |person: &Person| {
                    cells![
                        person.identity,
                        standing(person),
                        person.name(),
                        shown(engine, person.until),
                        shown(engine, person.last_seen),
                        person.linked.iter().map(Identity::to_string).collect::<Vec<_>>().join(" ")
                    ]
                };
                return output.list_as(
                    &engine.people.listed()?,
                    entry,
                    "IDENTITY\tCIRCLE\tNAME\tUNTIL\tLAST SEEN\tLINKED TO",
                    row,
                );
            }
        };
        if engine.people.takes_the_last_owner(&identity, &change)? {
            confirm_last_owner(&identity)?;
        }
        let person = engine.people.change_trust(ME, &identity, change)?;
        let linked: String = person.linked.iter().map(|other| format!(", and so {other}")).collect();
        output.one(&entry(&person), || vec![format!("{}{linked}: {}", person.label(), standing(&person))])
    }
}

/// A person at a terminal is asked. A script is only warned: whoever runs it can put an owner back.
fn confirm_last_owner(identity: &Identity) -> Result<()> {
    eprintln!("{identity} is the last lasting owner. Without one, requests can be decided only at this command line.");
    if std::io::stdin().is_terminal() {
        eprint!("Go on? [y/N] ");
        let answer = std::io::stdin().lines().next().transpose()?.unwrap_or_default();
        ensure!(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"), "nothing was changed");
    }
    Ok(())
}

fn invitations(engine: &Engine, revoke: Option<PassId>, output: Output) -> Result<()> {
    if let Some(id) = revoke {
        ensure!(
            engine.people.revoke(ME, &[PassPurpose::Invitation], |pass| pass.id == id)? > 0,
            "there is no invitation {id}"
        );
        eprintln!("Revoked.");
        return Ok(());
    }
    let mut open = engine.people.passes(&[PassPurpose::Invitation])?;
    open.retain(|pass| pass.expires.is_none_or(|expires| expires > engine.clock.now()));
    let row =
        |pass: &Pass| cells![pass.id, pass.circle.map_or("", Circle::name), pass.uses, shown(engine, pass.expires)];
    output.list(&open, "ID\tCIRCLE\tUSES LEFT\tEXPIRES", row)
}

fn enrol(engine: &Engine, room: Option<String>, circle: Option<Circle>, off: bool, output: Output) -> Result<()> {
    let entry =
        |group: &Room, circle: Option<Circle>| json!({"room": group.address, "title": group.title, "circle": circle});
    let Some(room) = room else {
        let row = |(group, circle): &(Room, Circle)| {
            cells![group.address, circle, group.title.as_deref().unwrap_or_default()]
        };
        return output.list_as(
            &engine.rooms.enrolled()?,
            |(group, circle)| entry(group, Some(*circle)),
            "ROOM\tCIRCLE\tTITLE",
            row,
        );
    };
    ensure!(circle.is_some() || off, "give a circle, board or insiders, or --off");
    let address =
        engine.channels.read_address(&room).with_context(|| format!("{room:?} is not a group, such as tg:-1001"))?;
    let circle = circle.filter(|_| !off);
    let group = engine.rooms.enrol(&engine.people.get(ME)?, &address, circle)?;
    let standing = circle.map_or("not enrolled".into(), |circle| format!("enrolled in {circle}"));
    output.one(&entry(&group, circle), || vec![format!("{}: {standing}", group.label())])
}
