//! What an agent finds when it comes back to its room.

use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::identity::Identity;
use circlet_core::ids::TurnId;
use circlet_core::record::{Record, Role};
use circlet_core::turn_log::{TurnFilter, TurnState};

/// How one of an agent's own requests stands: its state, and its answer once it has one.
pub(crate) fn follow_up(db: &Db, agent: &Identity, id: TurnId) -> Result<Option<(TurnState, String)>> {
    let circle = store::people::get(db, agent)?.circle;
    let filter = TurnFilter {
        before: Some(TurnId(id.0.saturating_add(1))),
        identity: Some(agent.clone()),
        ..TurnFilter::default()
    };
    let Some(turn) =
        store::turns::list(db, &filter, 1)?.pop().filter(|turn| turn.id == id && circle.is_at_least(turn.circle))
    else {
        return Ok(None);
    };
    let text = match (turn.finished, store::turns::steps(db, id)?.pop()) {
        (None, _) => String::new(),
        (Some(_), Some(result)) => result.text().into(),
        (Some(_), None) => store::records::last_word_of(db, id)?.map(|record| record.text).unwrap_or_default(),
    };
    store::rooms::lower_floor(db, store::rooms::direct(db, agent)?.id, &turn.labels.authorship())?;
    Ok(Some((turn.state, text)))
}

/// The reminders, task results and messages that have come to an agent since it last asked.
pub(crate) fn news_for(db: &Db, agent: &Identity) -> Result<Vec<Record>> {
    let room = store::rooms::direct(db, agent)?;
    let key = format!("news-read {agent}");
    let mut news = store::records::in_room(db, room.id, store::meta::get(db, &key)?.unwrap_or_default(), None, 1000)?;
    store::meta::set(db, &key, store::records::last_id(db)?)?;
    news.retain(|record| {
        matches!(record.role, Role::Reminder | Role::TaskResult | Role::Broadcast)
            && room.audience.is_at_least(record.privacy)
    });
    for record in &news {
        store::rooms::lower_floor(db, room.id, &record.authorship())?;
    }
    Ok(news)
}
