//! Chat commands. Code answers each with one message, and the model never sees them.

use super::{BOT_NAME_KEY, Engine, Next, invitation_url};
use crate::input::{Command, CommandName};
use crate::phrases::{self, Language, Phrase};
use crate::store::{Db, Lane, Parcel, RecordId, Room, RoomId, TurnFilter, Waiting};
use crate::trust::{Change, SIGN_IN_LIFE};
use crate::turn::{Run, Scene};
use crate::{Circle, Identity, Labels, time};
use anyhow::{Context, Result, bail, ensure};
use std::sync::Arc;

pub fn help_line(name: CommandName, language: Language) -> String {
    phrases::lookup(&format!("help-{name}"), language).into()
}

impl CommandName {
    /// Its answer is one person's business, or a secret.
    fn is_private(self) -> bool {
        matches!(self, Self::Cost | Self::Portal | Self::Trust | Self::Invite | Self::Status)
    }

    fn depends_on_audience(self) -> bool {
        matches!(
            self,
            Self::WhoAmI | Self::Why | Self::Tasks | Self::Jobs | Self::Compact | Self::Publish | Self::Forget
        )
    }
}

impl Engine {
    pub(super) async fn serve_commands(self: &Arc<Self>, id: RoomId) -> Result<Next> {
        let (room, waiting) = self.store.read(|db| Ok((db.room(id)?, db.waiting(id, Lane::Commands)?)))?;
        match waiting.first() {
            Some(item @ Waiting { input: crate::input::Input::Command(command), .. }) => {
                self.obey(room, item, command).await.map(|()| Next::Again)
            }
            _ => Ok(Next::Idle),
        }
    }

    pub(super) async fn obey(self: &Arc<Self>, mut room: Room, item: &Waiting, command: &Command) -> Result<()> {
        if command.name.depends_on_audience() {
            room = self.check_audience(room, &item.identity).await?;
        }
        let new_scene = || {
            self.store.read(|db| {
                let person = db.person(&item.identity)?;
                let labels = Labels::new(person.circle, room.assumed_audience());
                Scene::new(self, db, room.clone(), person, labels, None)
            })
        };
        let scene = new_scene()?;
        let compacted = match command.name {
            CommandName::Compact => Some(match self.spent_budget(&scene.person, &scene.policy)? {
                Some(spent) => spent.text,
                None => {
                    let work = self.start_work(room.id, &item.identity, None);
                    let told =
                        work.stop.run_until_cancelled(Run::compact_room(self, new_scene()?, &command.argument)).await;
                    told.transpose()?.unwrap_or_else(|| Phrase::Stopped.text(scene.person.language()))
                }
            }),
            _ => None,
        };
        let reply = |db: &Db, text| {
            let post = if command.name.depends_on_audience() {
                scene.post(Parcel::Plain(text))
            } else {
                Parcel::Plain(text).into()
            };
            db.post(&scene.room, post).and_then(|()| db.dequeue(item.id))
        };
        // A command that fails changes nothing, and its reason is the answer.
        if let Err(error) =
            self.store.write(|db| reply(db, compacted.map_or_else(|| self.answer(db, &scene, command), Ok)?))
        {
            ensure!(!crate::store::is_fault(&error), error);
            self.store.write(|db| reply(db, format!("{error:#}")))?;
        }
        if command.name == CommandName::Forget {
            self.blocking(Self::purge).await?;
        }
        Ok(())
    }

    fn answer(&self, db: &Db, scene: &Scene, command: &Command) -> Result<String> {
        let Scene { person, room, .. } = scene;
        let argument = command.argument.as_str();
        let language = person.language();
        let say = |phrase: Phrase, values: &[&dyn std::fmt::Display]| Ok(phrase.with(language, values));
        match command.name {
            name if name.is_for_owners() && !person.is_owner() => say(Phrase::OwnersOnly, &[]),
            name if name.is_private() && room.is_group() => say(Phrase::PrivateOnly, &[]),
            CommandName::Start if argument.is_empty() || !matches!(person.identity, Identity::Telegram(1..)) => {
                say(Phrase::Welcome, &[&person.circle])
            }
            CommandName::Start => db
                .redeem(person, argument)?
                .map_or_else(|| say(Phrase::BadInvitation, &[]), |circle| say(Phrase::Welcome, &[&circle])),
            CommandName::Help => {
                let names = CommandName::ALL
                    .iter()
                    .filter(|name| **name != CommandName::Start && (person.is_owner() || !name.is_for_owners()));
                Ok(names.map(|name| format!("/{name} · {}", help_line(*name, language))).collect::<Vec<_>>().join("\n"))
            }
            CommandName::WhoAmI => Ok(who_am_i(scene)),
            CommandName::New => db.start_conversation(room.id).and_then(|()| say(Phrase::NewConversation, &[])),
            CommandName::Clean => db.clean(room.id).and_then(|()| say(Phrase::Cleaned, &[])),
            CommandName::Compact => bail!("/compact needs the model"),
            CommandName::Stop => {
                say(if self.stop(db, room.id, person)? { Phrase::Stopping } else { Phrase::NothingToStop }, &[])
            }
            CommandName::Why => self.why(db, scene),
            CommandName::Tasks | CommandName::Jobs => later_work(db, scene, command),
            CommandName::Timezone if argument.is_empty() => say(Phrase::TimezoneIs, &[&scene.zone]),
            CommandName::Timezone => {
                let zone = time::parse_zone(argument)
                    .ok()
                    .context(Phrase::BadTimezone.with(language, &[&crate::text::excerpt(argument, 64)]))?;
                db.set_timezone(&person.identity, zone).and_then(|()| say(Phrase::TimezoneIs, &[&zone]))
            }
            CommandName::Cost => self.cost_of(db, scene),
            CommandName::Forget => match command.about.or(argument.parse().ok()) {
                Some(id) => db
                    .forget(id, person)?
                    .map_or_else(|| say(Phrase::NoSuchRecord, &[]), |count| say(Phrase::Forgotten, &[&count])),
                None => forgettable(db, scene),
            },
            CommandName::Portal => say(
                Phrase::PortalLink,
                &[&self.sign_in_url(&db.sign_in_code(&person.identity, &person.identity, SIGN_IN_LIFE)?)],
            ),
            CommandName::Trust => {
                let usage = || Phrase::TrustUsage.text(language);
                let (identity, circle) = argument.split_once(char::is_whitespace).with_context(usage)?;
                let change = if circle.trim().eq_ignore_ascii_case("block") {
                    Change::Block
                } else {
                    Change::place(circle.parse().ok().with_context(usage)?)
                };
                let changed = db.change_trust(&person.identity, &identity.parse().ok().with_context(usage)?, change)?;
                say(
                    if changed.blocked { Phrase::NowBlocked } else { Phrase::NowIn },
                    &[&changed.label(), &changed.circle],
                )
            }
            CommandName::Invite => {
                let circle = if argument.is_empty() { Circle::Insiders } else { argument.parse()? };
                ensure!(circle != Circle::Owner || !db.has_telegram_owner()?, Phrase::OwnerExists.text(language));
                let bot: String = db.meta(BOT_NAME_KEY)?.context("Telegram is not set up")?;
                say(Phrase::Invitation, &[&circle, &invitation_url(&bot, &db.invite(&person.identity, circle)?)])
            }
            CommandName::Publish => publish(db, scene, command),
            CommandName::Status => Ok(self.status_in(db)?.lines(language).join("\n")),
        }
    }

    fn why(&self, db: &Db, scene: &Scene) -> Result<String> {
        let filter = TurnFilter {
            identity: Some(scene.person.identity.clone()),
            room: Some(scene.room.id),
            ..TurnFilter::default()
        };
        let turn = db.turns(&filter, 1)?.pop().filter(|turn| scene.labels.circle().is_at_least(turn.circle));
        // In a group, what a refused call named may be news to the others.
        turn.map_or_else(
            || Ok(Phrase::NoTurnYet.text(scene.person.language())),
            |turn| Ok(db.route(turn.id)?.why(scene.person.language(), !scene.room.is_group()).join("\n")),
        )
    }

    fn cost_of(&self, db: &Db, scene: &Scene) -> Result<String> {
        let person = &scene.person;
        let spending = db.spending_since(self.today())?;
        let total = |which: &dyn Fn(&crate::store::Spend) -> bool| {
            spending.iter().filter(|spend| which(spend)).fold((0, 0.0), |(tokens, cost), spend| {
                (tokens + spend.input_tokens + spend.output_tokens, cost + spend.cost)
            })
        };
        let (tokens, cost) = total(&|spend| spend.identity == person.identity);
        let limit = scene.policy.row(person.circle).tokens_per_day.map_or("∞".into(), |limit| limit.to_string());
        let mut lines = vec![Phrase::CostToday.with(person.language(), &[&tokens, &limit, &format!("{cost:.4}")])];
        for circle in Circle::ALL.into_iter().filter(|_| person.is_owner()) {
            let (tokens, cost) = total(&|spend| spend.circle == circle);
            lines.push(format!("{circle}: {tokens} · {cost:.4}"));
        }
        Ok(lines.join("\n"))
    }
}

fn who_am_i(Scene { person, room, labels, .. }: &Scene) -> String {
    let language = person.language();
    let mut lines = vec![Phrase::YouAre.with(language, &[&person.identity, &person.circle])];
    if room.is_group() {
        lines.push(Phrase::GroupIs.with(language, &[&labels.circle(), &room.reason.phrase().text(language)]));
    }
    lines.push(Phrase::OwnerRecallsAll.text(language));
    lines.join("\n")
}

fn later_work(db: &Db, scene: &Scene, command: &Command) -> Result<String> {
    let person = &scene.person;
    let is_jobs = command.name == CommandName::Jobs;
    if let Some(id) = command.argument.to_lowercase().strip_prefix("cancel") {
        let is_cancelled = if is_jobs {
            db.cancel_job(id.parse()?, person)?
        } else {
            db.cancel_task(id.parse()?, &person.identity, person.is_owner(), &scene.viewer)?
        };
        return Ok(if is_cancelled { Phrase::Cancelled } else { Phrase::NoSuchTask }.text(person.language()));
    }
    let mut lines: Vec<_> = match is_jobs {
        true => db.jobs_seen_by(&scene.viewer)?.iter().map(|job| job.line()).collect(),
        false => db.tasks_seen_by(&scene.viewer)?.iter().map(|task| task.line(scene.zone, person.language())).collect(),
    };
    lines.push(
        if lines.is_empty() { Phrase::NothingWaiting } else { Phrase::HowToCancel }
            .with(person.language(), &[&command.name]),
    );
    Ok(lines.join("\n"))
}

/// The person's latest records in this room, with their ids.
fn forgettable(db: &Db, scene: &Scene) -> Result<String> {
    let records = [db.notes(&scene.room, &scene.viewer, 10)?, db.history(&scene.room, &scene.viewer, 6)?].concat();
    let own = records.iter().filter(|record| record.identity.as_ref() == Some(&scene.person.identity));
    let lines = own.map(|record| format!("\n#{} {}", record.id, crate::text::excerpt(&record.text, 60)));
    Ok(Phrase::ForgetUsage.text(scene.person.language()) + &lines.collect::<String>())
}

/// `/publish CIRCLE TEXT`, `/publish CIRCLE #ID`, or `/publish CIRCLE` in reply to a message.
fn publish(db: &Db, scene: &Scene, command: &Command) -> Result<String> {
    let language = scene.person.language();
    let argument = command.argument.as_str();
    let (circle, rest) =
        argument.split_once(char::is_whitespace).map_or((argument, ""), |(circle, rest)| (circle, rest.trim()));
    let Ok(circle) = circle.parse::<Circle>() else { return Ok(Phrase::PublishUsage.text(language)) };
    let named = rest.strip_prefix('#').and_then(|id| id.parse::<RecordId>().ok());
    let id = match named.or(command.about.filter(|_| rest.is_empty())) {
        Some(id) => {
            let record = db.record(id)?.context(Phrase::NoSuchRecord.text(language))?;
            db.announce(&scene.person, circle, record.influence, &record.text, vec![id])?
        }
        None if rest.is_empty() => return Ok(Phrase::PublishUsage.text(language)),
        None => db.announce(&scene.person, circle, scene.person.circle, rest, Vec::new())?,
    };
    Ok(Phrase::Published.with(language, &[&id, &circle]))
}
