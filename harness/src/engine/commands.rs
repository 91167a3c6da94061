//! Chat commands. Code answers each with one message, and the model never sees them.

use super::activity::RoomActivity;
use super::leaving_commands::{LeavingCommands, is_about_leaving};
use super::list_commands::{self, Mark};
use super::{group_commands, message_commands};
use crate::background::{self, Next};
use crate::channel::{self, Channels};
use crate::context::TurnContext;
use crate::installation::Installation;
use crate::later::{self, LaterError};
use crate::people::{self, Invitation, PeopleError, SIGN_IN_LIFE, TrustChange};
use crate::recall::{self, Recall, RecallError};
use crate::reports::{self, route};
use crate::requests::{self, PressRefusal};
use crate::store::inbox::QueuedInput;
use crate::store::{self, Db};
use crate::turn::{ActiveTurn, TurnServices};
use crate::{file_labels, lists, paths, posts, receipts, rooms, tools};
use anyhow::{Context, Result, bail, ensure};
use circlet_core::chat_command::{ChatCommand, CommandName};
use circlet_core::circle::Circle;
use circlet_core::ids::{RecordId, RoomId};
use circlet_core::input::{Input, Lane};
use circlet_core::labels::Labels;
use circlet_core::person::Person;
use circlet_core::phrases::{Phrase, help_line};
use circlet_core::post::{Content, Post, Readers};
use circlet_core::room::Room;
use circlet_core::time::Moment;
use circlet_core::turn_log::TurnFilter;
use circlet_core::usage::{Spend, cache_hit_rate};
use circlet_core::{mask, text, time};
use std::sync::Arc;

pub(super) struct ChatCommands {
    pub installation: Arc<Installation>,
    pub services: Arc<TurnServices>,
    pub activity: Arc<RoomActivity>,
}

impl ChatCommands {
    pub(super) async fn serve_commands(&self, id: RoomId) -> Result<Next> {
        let (room, waiting) = self
            .installation
            .store
            .read(|db| Ok((store::rooms::get(db, id)?, store::inbox::waiting(db, id, Lane::Commands)?)))?;
        match waiting.first() {
            Some(item @ QueuedInput { input: Input::Command(command), .. }) => {
                self.obey(room, item, command).await.map(|()| Next::Again)
            }
            _ => Ok(Next::Idle),
        }
    }

    pub(super) async fn obey(&self, mut room: Room, item: &QueuedInput, command: &ChatCommand) -> Result<()> {
        if command.name.depends_on_audience() {
            room = rooms::check_audience(&self.installation, room, &item.identity).await?;
        }
        let person = self.installation.store.read(|db| store::people::get(db, &item.identity))?;
        let person = rooms::confirm_enrolment(&self.installation, person).await?.person;
        let new_context = || {
            self.installation.store.read(|db| {
                let labels = Labels::new(person.circle, room.assumed_audience());
                TurnContext::new(&self.installation, db, room.clone(), person.clone(), labels, None)
            })
        };
        let mut context = new_context()?;
        if is_about_leaving(command) {
            let (installation, recall, activity) = (&self.installation, &self.services.recall, &*self.activity);
            return LeavingCommands { installation, recall, activity }.obey(&context, item, command).await;
        }
        if matches!(command.name, CommandName::Tasks | CommandName::Jobs) {
            later::confirm_groups(&self.installation, &mut context.viewer).await?;
        }
        if command.name == CommandName::Lists {
            lists::confirm_groups(&self.installation, &mut context.viewer).await?;
            if context.room.is_group() && context.viewer.has_other_groups() {
                context.labels.note_recall(context.viewer.readers());
            }
        }
        let mark = match command.name {
            CommandName::Mark if !room.is_group() => {
                Mark::check(&self.installation, &context, &command.argument).await?
            }
            _ => None,
        };
        if command.name == CommandName::Vouch {
            // Files that are still to be labelled must be so first.
            context.files(&self.installation)?;
        }
        // These do work that no transaction may wait for.
        let done = match command.name {
            CommandName::Compact => {
                Some(match crate::budgets::spent(&self.installation, &context.person, &context.policy)? {
                    Some(spent) => spent.text,
                    None => {
                        let work = self.activity.start_work(room.id, &item.identity, None);
                        let told = work
                            .stop
                            .run_until_cancelled(ActiveTurn::compact_room(
                                &self.services,
                                new_context()?,
                                &command.argument,
                            ))
                            .await;
                        told.transpose()?.unwrap_or_else(|| Phrase::Stopped.text(context.person.language()))
                    }
                })
            }
            CommandName::WhoAmI => Some(group_commands::who_am_i(&self.installation, &context).await?),
            CommandName::Enrol if person.is_owner() => {
                Some(group_commands::enrol(&self.installation, &context, &command.argument).await?)
            }
            CommandName::Closed => {
                Some(group_commands::closed_room(&self.installation, &context).await?.text(person.language()))
            }
            CommandName::Undo => Some(self.undo(&context, &command.argument).await?),
            CommandName::Login if !room.is_group() => {
                Some(Box::pin(self.services.tools.mcp.login_command(&context, &command.argument)).await?)
            }
            CommandName::Logout if !room.is_group() => {
                Some(self.services.tools.mcp.logout_command(&person, &command.argument)?)
            }
            CommandName::Answer => {
                let objection = self.services.tools.mcp.questions.answer(room.id, &person, &command.argument);
                Some(objection.map(|phrase| phrase.text(person.language())).unwrap_or_default())
            }
            _ => None,
        };
        let answer = |db: &Db| match (done, mark) {
            (Some(told), _) => Ok(told),
            (None, Some(mark)) => mark.apply(db, &context),
            (None, None) => self.answer(db, &context, command),
        };
        // Without a text, the command's own effect is its answer.
        let reply = |db: &Db, text: String| {
            if text.is_empty() {
                return store::inbox::dequeue(db, item.id);
            }
            let readers = if command.name.depends_on_audience() { context.readers() } else { Readers::AnyoneInRoom };
            let post = Post::new(Content::Plain(text), readers);
            let send = if command.lists_stored_words() { posts::send_listing } else { posts::send };
            send(db, &context.room, post).and_then(|()| store::inbox::dequeue(db, item.id))
        };
        // A command that fails changes nothing, and its reason is the answer.
        if let Err(error) = self.installation.store.write(|db| reply(db, answer(db)?)) {
            ensure!(!store::is_fault(&error), error);
            self.installation.store.write(|db| reply(db, format!("{error:#}")))?;
        }
        if command.name == CommandName::Forget {
            background::blocking(&self.services.recall, Recall::purge).await?;
        }
        Ok(())
    }

    fn answer(&self, db: &Db, context: &TurnContext, command: &ChatCommand) -> Result<String> {
        let TurnContext { person, room, .. } = context;
        let argument = command.argument.as_str();
        let language = person.language();
        let say = |phrase: Phrase, values: &[&dyn std::fmt::Display]| Ok(phrase.with(language, values));
        match command.name {
            name if name.is_for_owners() && !person.is_owner() => say(Phrase::OwnersOnly, &[]),
            name if name.is_private() && room.is_group() => say(Phrase::PrivateOnly, &[]),
            CommandName::Start
                if argument.is_empty()
                    || person.identity.channel().is_none()
                    || !self.installation.channels.is_individual(&person.identity) =>
            {
                say(Phrase::Welcome, &[&person.circle])
            }
            CommandName::Start => people::redeem(db, &self.installation.channels, person, argument)?
                .map_or_else(|| say(Phrase::BadInvitation, &[]), |circle| say(Phrase::Welcome, &[&circle])),
            CommandName::Help => {
                let has_logins =
                    !tools::mcp::open_to(&self.installation.config, context.policy.row(person.circle)).is_empty();
                let logins = [CommandName::Login, CommandName::Logout].into_iter().filter(|_| has_logins);
                let names = CommandName::listed_for(person.circle).chain(logins);
                Ok(names.map(|name| format!("/{name} · {}", help_line(name, language))).collect::<Vec<_>>().join("\n"))
            }
            CommandName::Private => say(group_commands::private(db, context, argument)?, &[]),
            CommandName::Lists => list_commands::lists(&self.installation, db, context, argument),
            CommandName::Mark => say(Phrase::PressUsage, &[]),
            CommandName::Reply => message_commands::reply(db, context, argument).map(|()| String::new()),
            CommandName::Draft => message_commands::draft(db, context, argument).map(|()| String::new()),
            CommandName::Mute | CommandName::Unmute => message_commands::mute(
                db,
                &self.installation.channels,
                person,
                argument,
                command.name == CommandName::Mute,
            ),
            CommandName::New => {
                store::rooms::start_conversation(db, room.id).and_then(|()| say(Phrase::NewConversation, &[]))
            }
            CommandName::Clean => store::rooms::clean(db, room.id).and_then(|()| say(Phrase::Cleaned, &[])),
            CommandName::Compact
            | CommandName::WhoAmI
            | CommandName::Enrol
            | CommandName::Closed
            | CommandName::Undo
            | CommandName::Export
            | CommandName::Erase
            | CommandName::Login
            | CommandName::Logout
            | CommandName::Answer => {
                bail!("/{} is not answered from the store", command.name)
            }
            CommandName::Share => {
                say(receipts::share(db, &self.installation.home.workspace(), person, argument.parse()?)?, &[])
            }
            CommandName::Stop => say(
                if self.activity.stop(db, room.id, person)? { Phrase::Stopping } else { Phrase::NothingToStop },
                &[],
            ),
            CommandName::Plan => say(Phrase::PlanUsage, &[]),
            CommandName::Why => self.why(db, context),
            CommandName::Tasks | CommandName::Jobs => later_work(db, context, command),
            CommandName::Timezone if argument.is_empty() => say(Phrase::TimezoneIs, &[&context.zone]),
            CommandName::Timezone => {
                let zone = time::parse_zone(argument)
                    .ok()
                    .context(Phrase::BadTimezone.with(language, &[&text::excerpt(argument, 64)]))?;
                let has_tasks = later::move_person(db, person, zone)?;
                let moved = has_tasks.then(|| format!("\n{}", Phrase::TasksFollowZone.text(language)));
                Ok(Phrase::TimezoneIs.with(language, &[&zone]) + &moved.unwrap_or_default())
            }
            CommandName::Cost => self.cost_of(db, context),
            CommandName::Forget => match command.about.or(argument.parse().ok()) {
                Some(id) => match recall::forget(db, id, person) {
                    Ok(count) => say(Phrase::Forgotten, &[&count]),
                    Err(RecallError::NoSuchRecord(_)) => say(Phrase::NoSuchRecord, &[]),
                    Err(error) => Err(error.into()),
                },
                None => forgettable(db, context),
            },
            CommandName::Portal => {
                let code = people::sign_in_code(
                    db,
                    &self.installation.channels,
                    &person.identity,
                    &person.identity,
                    None,
                    SIGN_IN_LIFE,
                )?;
                say(Phrase::PortalLink, &[&self.installation.sign_in_url(&code)])
            }
            CommandName::Link => people::link_command(db, &self.installation.channels, person, room, argument),
            CommandName::Trust => trust(db, &self.installation.channels, person, argument),
            CommandName::Invite => invite(db, &self.installation.channels, context, argument),
            CommandName::Vouch if argument.is_empty() => say(Phrase::VouchUsage, &[]),
            CommandName::Vouch => {
                let workspace = self.installation.home.workspace();
                file_labels::vouch(db, &workspace, person, &paths::resolve(&workspace, argument))?;
                say(Phrase::Vouched, &[&argument])
            }
            CommandName::Press => {
                let press = argument.parse().ok().context(Phrase::PressUsage.text(language))?;
                say(
                    requests::press(db, &self.installation.channels, &person.identity, &press)?
                        .unwrap_or_else(PressRefusal::phrase),
                    &[],
                )
            }
            CommandName::Approvals => super::request_commands::approvals(db, &context.person, argument),
            CommandName::Grants => super::request_commands::grants(db, context, argument),
            CommandName::Publish => publish(db, context, command),
            CommandName::Status => Ok(reports::status(&self.installation, db)?.lines(language).join("\n")),
        }
    }

    /// `/undo [TURN]`
    async fn undo(&self, TurnContext { person, room, .. }: &TurnContext, argument: &str) -> Result<String> {
        let store = &self.installation.store;
        let turn = match argument {
            "" => store.read(|db| store::changes::last_turn(db, room.id, &person.identity))?,
            id => id.parse().ok(),
        };
        let Some(turn) = turn else { return Ok(Phrase::NothingToUndo.text(person.language())) };
        if let Some(objection) = background::aside(|| store.read(|db| receipts::objection_to_undo(db, person, turn)))? {
            return Ok(objection.text(person.language()));
        }
        let by = person.identity.clone();
        match background::blocking(&self.installation, move |installation| tools::undo(installation, &by, turn)).await {
            Ok(_) => Ok(Phrase::Undone.text(person.language())),
            Err(error) if store::is_fault(&error) => Err(error),
            // The context names a path, which may be news to this room's readers.
            Err(error) => Ok(error.root_cause().to_string()),
        }
    }

    fn why(&self, db: &Db, context: &TurnContext) -> Result<String> {
        let filter = TurnFilter {
            identity: Some(context.person.identity.clone()),
            room: Some(context.room.id),
            ..TurnFilter::default()
        };
        let turn =
            store::turns::list(db, &filter, 1)?.pop().filter(|turn| context.labels.circle().is_at_least(turn.circle));
        // In a group, what a refused call named may be news to the others.
        turn.map_or_else(
            || Ok(Phrase::NoTurnYet.text(context.person.language())),
            |turn| Ok(route(db, turn.id)?.why(context.person.language(), !context.room.is_group()).join("\n")),
        )
    }

    fn cost_of(&self, db: &Db, context: &TurnContext) -> Result<String> {
        let person = &context.person;
        let spending = store::usage::spending_since(db, self.installation.today())?;
        let total = |which: &dyn Fn(&Spend) -> bool| {
            spending.iter().filter(|spend| which(spend)).fold((0, 0.0), |(tokens, cost), spend| {
                (tokens + spend.input_tokens + spend.output_tokens, cost + spend.cost)
            })
        };
        let (tokens, cost) = total(&|spend| person.is(&spend.identity));
        let limit = context.policy.row(person.circle).tokens_per_day.map_or("∞".into(), |limit| limit.to_string());
        let mut lines = vec![Phrase::CostToday.with(person.language(), &[&tokens, &limit, &format!("{cost:.4}")])];
        for circle in Circle::ALL.into_iter().filter(|_| person.is_owner()) {
            let (tokens, cost) = total(&|spend| spend.circle == circle);
            lines.push(format!("{circle}: {tokens} · {cost:.4}"));
        }
        let hit_rate = cache_hit_rate(spending.iter().filter(|spend| person.is_owner() || person.is(&spend.identity)));
        lines.extend((hit_rate > 0).then(|| Phrase::CacheHits.with(person.language(), &[&hit_rate])));
        Ok(lines.join("\n"))
    }
}

fn later_work(db: &Db, context: &TurnContext, command: &ChatCommand) -> Result<String> {
    let person = &context.person;
    let is_jobs = command.name == CommandName::Jobs;
    if let Some(id) = command.argument.to_lowercase().strip_prefix("cancel") {
        let outcome = if is_jobs {
            later::cancel_job(db, id.parse()?, person)
        } else {
            later::cancel_task(db, id.parse()?, &person.identity, person.is_owner(), &context.viewer)
        };
        return match outcome {
            Ok(()) => Ok(Phrase::Cancelled.text(person.language())),
            Err(LaterError::NoSuchTask(_) | LaterError::NoSuchJob(_)) => Ok(Phrase::NoSuchTask.text(person.language())),
            Err(error) => Err(error.into()),
        };
    }
    let mut lines: Vec<_> = match is_jobs {
        true => later::jobs_seen_by(db, &context.viewer)?.iter().map(|job| job.line()).collect(),
        false => later::tasks_seen_by(db, &context.viewer)?
            .iter()
            .map(|task| task.line(context.zone, person.language()))
            .collect(),
    };
    lines.push(
        if lines.is_empty() { Phrase::NothingWaiting } else { Phrase::HowToCancel }
            .with(person.language(), &[&command.name]),
    );
    Ok(lines.join("\n"))
}

/// The person's latest records in this room, with their ids.
fn forgettable(db: &Db, context: &TurnContext) -> Result<String> {
    let records = [
        store::notes::current(db, &context.room, &context.viewer, 10)?,
        store::records::history(db, &context.room, &context.viewer, RecordId(0), 6)?,
    ]
    .concat();
    let own = records.iter().filter(|record| record.is_of(&context.person));
    let lines = own.map(|record| format!("\n#{} {}", record.id, text::excerpt(&record.text, 60)));
    Ok(Phrase::ForgetUsage.text(context.person.language()) + &lines.collect::<String>())
}

/// `/publish CIRCLE TEXT`, `/publish CIRCLE #ID`, `/publish CIRCLE` in reply to a message, or
/// `/publish CIRCLE replace #ID TEXT`.
fn publish(db: &Db, context: &TurnContext, command: &ChatCommand) -> Result<String> {
    let language = context.person.language();
    let argument = command.argument.as_str();
    let (circle, rest) =
        argument.split_once(char::is_whitespace).map_or((argument, ""), |(circle, rest)| (circle, rest.trim()));
    let Ok(circle) = circle.parse::<Circle>() else { return Ok(Phrase::PublishUsage.text(language)) };
    let replacing = rest.strip_prefix("replace #").and_then(|rest| rest.split_once(char::is_whitespace));
    let replacing = replacing.and_then(|(id, text)| Some((id.parse::<RecordId>().ok()?, text.trim())));
    let rest = replacing.map_or(rest, |(_, text)| text);
    let named = rest.strip_prefix('#').and_then(|id| id.parse::<RecordId>().ok());
    let id = match named.or(command.about.filter(|_| rest.is_empty())) {
        Some(id) => {
            let record = store::records::get(db, id)?.context(Phrase::NoSuchRecord.text(language))?;
            recall::publish(db, &context.person, circle, record.authorship(), &record.text, vec![id])?
        }
        None if rest.is_empty() => return Ok(Phrase::PublishUsage.text(language)),
        None => {
            recall::publish(db, &context.person, circle, context.person.authorship(), &mask::secrets(rest), Vec::new())?
        }
    };
    if let Some((old, _)) = replacing {
        recall::replace_fact(db, &context.viewer, old, id)?;
    }
    Ok(Phrase::Published.with(language, &[&id, &circle]))
}

/// `/trust IDENTITY CIRCLE`, or `/trust IDENTITY block`.
fn trust(db: &Db, channels: &Channels, by: &Person, argument: &str) -> Result<String> {
    let usage = || Phrase::TrustUsage.text(by.language());
    let (identity, circle) = argument.split_once(char::is_whitespace).with_context(usage)?;
    let identity = channels.read_identity(identity).ok().with_context(usage)?;
    let change = if circle.trim().eq_ignore_ascii_case("block") {
        TrustChange::Block
    } else {
        TrustChange::place(circle.parse().ok().with_context(usage)?)
    };
    let changed = match people::change_trust(db, channels, &by.identity, &identity, change) {
        Err(PeopleError::LastOwner(_)) => return Ok(Phrase::LastOwner.text(by.language())),
        changed => changed?,
    };
    let phrase = if changed.blocked { Phrase::NowBlocked } else { Phrase::NowIn };
    Ok(phrase.with(by.language(), &[&changed.label(), &changed.circle]))
}

/// `/invite [CIRCLE [USES [UNTIL]]]`, into the owner's own channel, or from the portal into the first that is set up.
fn invite(
    db: &Db,
    channels: &Channels,
    TurnContext { person: by, zone, .. }: &TurnContext,
    argument: &str,
) -> Result<String> {
    let mut words = argument.splitn(3, char::is_whitespace).filter(|word| !word.is_empty());
    let circle = words.next().map_or(Ok(Circle::Insiders), str::parse)?;
    let uses = words.next().map_or(Ok(1), str::parse).ok().context(Phrase::InviteUsage.text(by.language()))?;
    let until = words.next().map(|until| Moment::parse_ahead(until, db.now, *zone)).transpose()?;
    for channel in
        channels.all().filter(|channel| by.identity.channel().is_none_or(|own| channel.profile().prefix == own))
    {
        let Some(account) = channel::status(db, channel.profile())?.account else { continue };
        return match people::invite(db, channel, &account, &by.identity, &Invitation { circle, uses, until }) {
            Ok(url) if uses == 1 && until.is_none() => Ok(Phrase::Invitation.with(by.language(), &[&circle, &url])),
            Ok(url) => {
                let until = until.unwrap_or(db.now + time::DAY).to_minute(*zone);
                Ok(Phrase::InvitationForMany.with(by.language(), &[&circle, &uses, &until, &url]))
            }
            Err(PeopleError::OwnerExists(_)) => Ok(Phrase::OwnerExists.text(by.language())),
            Err(error) => Err(error.into()),
        };
    }
    bail!(PeopleError::NoChannel)
}
