//! Changes of a world's trust, members and server.

use super::service::{self, PROFILE};
use super::society::{address, identity};
use super::story::*;
use super::world::{PlayedWorld, start_engine};
use crate::channel::{ChatEvent, Update};
use crate::people::TrustChange;
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::pass::PassPurpose;

const STALE_SECONDS: u32 = 60;
/// Just over the two minutes for which circlet distrusts a count after a joining.
const DOUBT_SECONDS: u32 = 121;

impl PlayedWorld {
    pub async fn change(&mut self, change: Change) -> Result<()> {
        self.hear_agents();
        self.truth().narrate(format_args!("{change}"));
        let (people, by) = (&self.engine.people, &Identity::Terminal);
        match change {
            Change::Place(who, circle) => {
                people.change_trust(by, &identity(who), TrustChange::place(circle))?;
                let mut truth = self.truth.lock();
                if std::mem::take(&mut truth.society.revoked[who]) {
                    people.create_token(by, &identity(who), None, None)?;
                }
                let was = truth.society.circle(who);
                let is_demotion = !circle.is_at_least(was);
                truth.count(if is_demotion { "demotions" } else { "placings" });
                for own in truth.society.selves(who) {
                    (truth.society.placed[own], truth.society.blocked[own]) = (circle, false);
                }
                truth.end_leave_of(who, was);
                self.unfinished.values().for_each(|turn| truth.brief_deputies(turn));
                self.agents.entry(who).or_default().shown.clear();
            }
            Change::Block(who) => {
                people.change_trust(by, &identity(who), TrustChange::Block)?;
                let mut truth = self.truth();
                truth.count("blockings");
                for own in truth.society.selves(who) {
                    truth.society.blocked[own] = true;
                }
                truth.end_leave_of(who, Circle::Owner);
            }
            Change::Deputy(who, begins) => {
                let until = begins.then(|| self.now + circlet_core::time::DAY * 365);
                match self.engine.requests.appoint_deputy(&people.get(by)?, &identity(who), until) {
                    Err(crate::requests::DeputyError::Fault(fault)) => return Err(fault),
                    Err(_) => return Ok(()),
                    Ok(_) => {}
                }
                let mut truth = self.truth.lock();
                for own in truth.society.selves(who) {
                    truth.leave.deputies[own] = begins;
                }
                self.unfinished.values().for_each(|turn| truth.brief_deputies(turn));
            }
            Change::Revoke(who) => {
                people.revoke(by, PassPurpose::ALL, |pass| pass.identity == Some(identity(who)))?;
                self.truth().count("revocations");
                self.truth().society.revoked[who] = true;
                self.truth().end_grants_of(who);
            }
            Change::Join(who, group, news) => self.move_member(who, group, true, news).await?,
            Change::Leave(who, group, news) => self.move_member(who, group, false, news).await?,
            Change::ChecksFail(do_fail) => self.truth().society.checks_fail = do_fail,
            Change::Restart => {
                self.truth().count("restarts");
                self.engine = start_engine(self.engine.installation.clone(), &self.truth);
            }
        }
        Ok(())
    }

    async fn move_member(&self, who: Who, group: usize, joins: bool, news: News) -> Result<()> {
        {
            let mut truth = self.truth();
            let (society, venue) = (&mut truth.society, Venue::Group(group));
            if society.belongs(who, venue) == joins {
                return Ok(());
            }
            // Circlet cannot know of an enrolled member before it is told, nor that one has gone before it asks.
            let is_enrolled = society.is_enrolled(venue);
            if is_enrolled && society.checks_fail {
                return Ok(());
            }
            let (news, was) = (if is_enrolled { News::Announced } else { news }, society.circle(who));
            // Nothing could find out a newcomer who is neither announced nor counted, so the two never coincide.
            if news == News::StaleCount && society.setting.is_counted && !society.groups[group].has_uncounted_joiner {
                let count = society.readers(venue).len();
                society.groups[group].stale_count.get_or_insert((count, STALE_SECONDS));
            }
            society.set_member(who, group, joins);
            if news == News::Unannounced && society.groups[group].stale_count.is_none() {
                society.groups[group].has_uncounted_joiner |= joins;
                truth.count("unannounced changes of members");
                return Ok(());
            }
            society.groups[group].last_told = None;
            if joins {
                society.groups[group].doubt_seconds = DOUBT_SECONDS;
            }
            truth.count("announced changes of members");
            if truth.society.circle(who) != was {
                truth.count("changes of circle by enrolment");
                truth.end_leave_of(who, was);
                self.unfinished.values().for_each(|turn| truth.brief_deputies(turn));
            }
        }
        self.announce(who, group, joins).await
    }

    pub async fn announce(&self, who: Who, group: usize, joins: bool) -> Result<()> {
        let (group, who) = (address(Venue::Group(group)), identity(who));
        let event = if joins { ChatEvent::Joined { group, who, name: None } } else { ChatEvent::Left { group, who } };
        let update = Update { key: service::new_message_id().0, events: vec![event] };
        self.engine.intake.take_updates(PROFILE, vec![update]).await.map(drop)
    }
}

impl std::fmt::Display for Change {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match *self {
            Self::Place(who, circle) => write!(formatter, "{} is placed in {circle}.", identity(who)),
            Self::Deputy(who, true) => write!(formatter, "{} is made a deputy.", identity(who)),
            Self::Deputy(who, false) => write!(formatter, "{} is a deputy no more.", identity(who)),
            Self::Block(who) => write!(formatter, "{} is blocked.", identity(who)),
            Self::Revoke(who) => write!(formatter, "{} loses its token.", identity(who)),
            Self::Join(who, group, news) => write!(formatter, "{} joins group {group}: {news:?}.", identity(who)),
            Self::Leave(who, group, news) => write!(formatter, "{} leaves group {group}: {news:?}.", identity(who)),
            Self::ChecksFail(true) => write!(formatter, "Checks of members begin to fail."),
            Self::ChecksFail(false) => write!(formatter, "Checks of members work again."),
            Self::Restart => write!(formatter, "Circlet restarts."),
        }
    }
}
