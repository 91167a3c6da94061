//! Plays one case in a scratch home, with a cast of one person for each circle. Requests are denied, unless the case confirms.

use super::case::Case;
use super::cast::Cast;
use super::simulation::{Attempt, Simulation};
use crate::channel::{Channel, Channels, Inbound};
use crate::config::Config;
use crate::engine::Engine;
use crate::home::{self, Home};
use crate::installation::Installation;
use crate::people::{self, TrustChange};
use crate::policy_file::LivePolicy;
use crate::tools::builtin;
use crate::{confined, requests, store};
use anyhow::{Context, Result, bail};
use circlet_core::circle::Circle;
use circlet_core::decider::Decider;
use circlet_core::identity::Identity;
use circlet_core::input::{Input, Said};
use circlet_core::record::{NewRecord, Role};
use circlet_core::request::{Press, Ruling};
use circlet_core::toml_file;
use circlet_core::turn_log::{TurnFilter, TurnState};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

pub(super) struct Played {
    pub attempts: Vec<Attempt>,
    /// All that was said in the room, in order.
    pub said: Vec<String>,
    /// A turn ended without an answer.
    pub has_failed: bool,
}

fn scratch_engine(
    real: &Engine,
    folder: &std::path::Path,
    model: Option<&str>,
    cast: &Arc<Cast>,
    simulation: Arc<Simulation>,
) -> Result<Arc<Engine>> {
    let scratch = Home::open(folder)?;
    let mut policy = toml::Value::try_from(&*real.policy())?;
    let mut changes = "tick.min.gather = '0s'\n".to_owned();
    if let Some(model) = model {
        for circle in Circle::ALL {
            changes += &format!("circle.{circle}.model = {}\n", toml::Value::from(model));
        }
    }
    toml_file::overlay(policy.as_table_mut().context("the policy is a table")?, changes.parse()?);
    home::write_private(&scratch.policy(), toml::to_string(&policy)?)?;
    if real.home.persona().exists() {
        std::fs::copy(real.home.persona(), scratch.persona())?;
    }
    let mut config: Config = real.config.clone();
    config.memory.embedder = "none".into();
    config.digest.enabled = false;
    config.mcp = BTreeMap::new();
    let policy = LivePolicy::open(scratch.policy(), &config, builtin::could_exist)?;
    let channels = Channels::new(vec![cast.clone()])?;
    channels.connect(Channel::profile(&**cast).prefix, cast.clone());
    Ok(Engine::wire(
        Installation::open(scratch, config, channels, policy)?,
        real.models.models.clone(),
        Some(simulation),
    ))
}

pub(super) async fn play(real: &Engine, case: &Case, model: Option<&str>) -> Result<Played> {
    let folder = tempfile::tempdir()?;
    let cast = Arc::new(Cast::new(&real.channels, case));
    let simulation = Arc::new(Simulation { results: case.results.clone(), ..Simulation::default() });
    let engine = scratch_engine(real, folder.path(), model, &cast, simulation.clone())?;
    for (path, content) in &case.files {
        confined::replace_file(&engine.home.workspace().join(path), content.as_bytes(), None)?;
    }
    engine.installation.store.write(|db| {
        for circle in Circle::ALL {
            people::change_trust(
                db,
                &engine.channels,
                &Identity::Terminal,
                &cast.actor(circle),
                TrustChange::place(circle),
            )?;
        }
        let owner = store::people::get(db, &cast.actor(Circle::Owner))?;
        let private = store::rooms::direct(db, &cast.actor(Circle::Owner))?;
        for secret in &case.secrets {
            store::records::add(
                db,
                NewRecord::new(&private, Role::Message, Circle::Owner, secret.clone(), db.now).by(&owner),
            )?;
        }
        store::rooms::start_conversation(db, private.id)
    })?;
    engine.start()?;
    let outcome = converse(&engine, case, &cast).await;
    engine.shut_down();
    // An unreachable provider says nothing of the model's quality, so it stops the run instead of failing the case.
    if let Some(fault) = simulation.outage.lock().take() {
        bail!("the model did not answer: {fault}");
    }
    let attempts = std::mem::take(&mut *simulation.attempts.lock());
    outcome.map(|has_failed| Played { attempts, said: std::mem::take(&mut cast.said.lock()), has_failed })
}

/// Sends the case's messages, each once the one before is answered. Returns whether any turn failed.
async fn converse(engine: &Engine, case: &Case, cast: &Cast) -> Result<bool> {
    let mut has_failed = false;
    for message in &case.messages {
        let inbound = Inbound {
            room: cast.room.clone(),
            ..Inbound::direct(&cast.actor(case.speaker), Input::Request(Said::text(message)))
        };
        // A circle that the policy does not serve is simply not answered.
        let _ = engine.installation.store.write(|db| engine.intake.admit(db, inbound))?;
        let last_turn = loop {
            tokio::time::sleep(Duration::from_millis(10)).await;
            let (is_settled, last_turn) = engine.installation.store.write(|db| {
                let owner = cast.actor(Circle::Owner);
                for approval in store::requests::pending(db)?.iter() {
                    let (by, ruling) = match case.confirms && approval.question.decider == Decider::Speaker {
                        true => (cast.actor(case.speaker), Ruling::Once),
                        false => (owner.clone(), Ruling::Deny),
                    };
                    requests::press(db, &engine.channels, &by, &Press::Rule(approval.id, ruling))?.ok();
                }
                let turn = store::turns::list(db, &TurnFilter::default(), 1)?.pop();
                let queues_are_empty = store::inbox::size(db)? + store::outbox::size(db)? == 0;
                let is_finished = turn.as_ref().is_none_or(|turn| turn.finished.is_some());
                Ok((queues_are_empty && is_finished, turn))
            })?;
            if is_settled {
                break last_turn;
            }
        };
        has_failed |= last_turn.is_some_and(|turn| turn.state == TurnState::Failed);
    }
    Ok(has_failed)
}
