//! `/lists`, and the buttons on lists and polls.

use crate::context::TurnContext;
use crate::installation::Installation;
use crate::lists::{self, ListError, Writer};
use crate::store::{self, Db};
use crate::{posts, rooms};
use anyhow::{Result, bail, ensure};
use circlet_core::list::List;
use circlet_core::phrases::Phrase;
use circlet_core::post::Button;
use circlet_core::request::Press;
use circlet_core::text;
use circlet_core::time::MINUTE;

const MAX_LISTED: usize = 20;

/// `/lists [NAME]`, or `/lists csv|clear|close|delete NAME`. It returns nothing to say where it has posted its answer.
pub(super) fn lists(installation: &Installation, db: &Db, context: &TurnContext, argument: &str) -> Result<String> {
    let TurnContext { person, room, viewer, .. } = context;
    let (language, zone, row) =
        (person.language(), installation.config.timezone, context.policy.row(context.labels.circle()));
    ensure!(row.has_tool("list_show"), Phrase::NotForYourCircle.text(language));
    if argument.is_empty() {
        return overview(db, context);
    }
    let (verb, name) = match lists::find(db, viewer, person, argument) {
        Err(ListError::NoSuchList(_)) => argument.split_once(char::is_whitespace).unwrap_or(("", argument)),
        _ => ("", argument),
    };
    let to_change = || -> Result<List> {
        ensure!(row.has_tool("list_change"), Phrase::NotForYourCircle.text(language));
        Ok(lists::find_to_change(db, viewer, person, name)?)
    };
    let told = match verb.to_lowercase().as_str() {
        "" => lists::find(db, viewer, person, name)
            .map_err(Into::into)
            .and_then(|list| lists::show(db, &list, room, zone, None))
            .map(|()| String::new()),
        "csv" => lists::find(db, viewer, person, name)
            .map_err(Into::into)
            .and_then(|list| send_csv(installation, db, context, &list)),
        "clear" => to_change().and_then(|list| Ok(Phrase::ListCleared.with(language, &[&lists::clear(db, &list)?]))),
        "close" => to_change()
            .and_then(|poll| Ok(lists::close(db, person, &poll, zone)?))
            .map(|()| Phrase::PollIsClosed.text(language)),
        "delete" => to_change()
            .and_then(|list| Ok(lists::remove(db, person, &list)?))
            .map(|()| Phrase::ListDeleted.text(language)),
        _ => bail!(Phrase::NoSuchList.text(language)),
    };
    match told {
        Err(error) if matches!(error.downcast_ref(), Some(ListError::NoSuchList(_))) => {
            bail!(Phrase::NoSuchList.text(language))
        }
        told => told,
    }
}

/// The newest, with closed polls last.
fn overview(db: &Db, context: &TurnContext) -> Result<String> {
    let language = context.person.language();
    let mut near = lists::near(db, &context.viewer, &context.person)?;
    if near.is_empty() {
        return Ok(Phrase::NoLists.text(language));
    }
    near.sort_by_key(|list| (list.is_closed, std::cmp::Reverse(list.id)));
    let (mut lines, mut buttons) = (Vec::new(), Vec::new());
    for list in near.iter().take(MAX_LISTED) {
        let (mark, name) = (if list.is_poll() { '📊' } else { '📋' }, text::excerpt(&list.name, 60));
        let count = store::entries::count(db, list.id)?;
        lines.push(format!("{mark} #{} {name} ({count}) · {}", list.id, lists::readers(list, language)));
        let label = format!("{mark} {}", text::excerpt(&list.name, 24));
        buttons.push(Button { label, press: Press::ShowList(list.id, context.room.id).to_string() });
    }
    lines.extend((near.len() > MAX_LISTED).then(|| Phrase::MoreLists.with(language, &[&(near.len() - MAX_LISTED)])));
    lines.push(Phrase::ListsUsage.text(language));
    let content = posts::with_buttons(&context.room, lines.join("\n"), buttons, language);
    posts::send_listing(db, &context.room, context.post(content)).map(|()| String::new())
}

fn send_csv(installation: &Installation, db: &Db, context: &TurnContext, list: &List) -> Result<String> {
    let csv = lists::csv(db, list, context.zone)?;
    if context.room.address.channel().is_none() {
        return Ok(csv.trim_start_matches('\u{feff}').into());
    }
    let file = rooms::exact_file(installation, &format!("list-{}.csv", list.id), csv.as_bytes())?;
    posts::send(db, &context.room, context.post(file)).map(|()| String::new())
}

/// A press of a list's or a poll's button, with whether its presser is one of that list's people.
pub(super) struct Mark {
    press: Press,
    list: Option<List>,
    /// `None` when the service could not say.
    is_theirs: Option<bool>,
}

impl Mark {
    pub async fn check(installation: &Installation, context: &TurnContext, argument: &str) -> Result<Option<Self>> {
        let Ok(press) = argument.parse() else { return Ok(None) };
        let list = installation.store.read(|db| match press {
            Press::Vote(id, _) => store::lists::get(db, id),
            Press::Tick(id, _) => {
                store::entries::get(db, id)?.map_or(Ok(None), |entry| store::lists::get(db, entry.list))
            }
            _ => Ok(None),
        })?;
        let person = &context.person;
        let is_theirs = match &list {
            // An owner may tick any list that they recall, but votes only where they were asked.
            Some(list) if person.is_owner() && !list.is_poll() && list.is_seen_by(&context.viewer) => Some(true),
            Some(list) => lists::is_within_reach(installation, person, list).await.ok(),
            None => Some(false),
        };
        Ok(Some(Self { press, list, is_theirs }))
    }

    /// The list's own message shows that it has worked, so only a refusal is told, and not too often.
    pub fn apply(&self, db: &Db, TurnContext { person, policy, .. }: &TurnContext) -> Result<String> {
        let list = self.list.as_ref().map(|list| store::lists::get(db, list.id)).transpose()?.flatten();
        let list = list.filter(|list| self.is_theirs == Some(true) && person.circle.is_at_least(list.privacy()));
        let refusal = match (list, &self.press) {
            _ if self.is_theirs.is_none() => Phrase::CouldNotCheck,
            (Some(poll), Press::Vote(..)) if !poll.takes_votes(db.now) => Phrase::PollIsClosed,
            (Some(poll), Press::Vote(_, option)) => {
                return Ok(lists::vote(db, person, &poll, *option).map(|()| String::new())?);
            }
            (Some(list), Press::Tick(id, done)) if policy.row(person.circle).has_tool("list_change") => {
                return Ok(lists::tick(db, &Writer::in_person(person), &list, *id, *done).map(|()| String::new())?);
            }
            _ => Phrase::NotYourList,
        };
        let is_news = store::meta::first_time(db, &format!("{refusal} {}", person.identity), db.now + MINUTE)?;
        Ok(if is_news { refusal.text(person.language()) } else { String::new() })
    }
}
