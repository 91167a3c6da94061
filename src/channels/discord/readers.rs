//! Says who can read a channel. A role counts as a group too, with the id `GUILD.ROLE`, so that it can be enrolled.

use super::bot::{ANNOUNCEMENT_THREAD, ANNOUNCEMENTS, Bot, PRIVATE_THREAD, PUBLIC_THREAD};
use super::config::{Snowflake, identity, number};
use super::permissions::{MANAGE_THREADS, Permissions, READ_HISTORY, VIEW_CHANNEL};
use crate::channels::shared::http::{items, words};
use crate::channels::shared::roster::{People, SHORT};
use anyhow::{Context, Result, ensure};
use circlet_core::chat_id::ChatId;
use circlet_core::identity::Identity;
use circlet_core::phrases::Phrase;
use circlet_harness::channel::ListsMembers;
use serde_json::Value;
use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;

const MEMBERS_A_PAGE: usize = 1000;
const THREAD_MEMBERS_A_PAGE: usize = 100;
const MAX_PAGES: usize = 100;
/// A role's flag: members can give it to themselves.
const IN_PROMPT: u64 = 1;

#[derive(Clone)]
pub struct Member {
    roles: Vec<Snowflake>,
    is_bot: bool,
}

impl Member {
    pub fn of(member: &Value) -> Option<Self> {
        let roles = member["roles"].as_array()?.iter().map(number).collect::<Option<_>>()?;
        Some(Self { roles, is_bot: member["user"]["bot"] == true })
    }
}

/// A channel or role as it is now, without its members.
struct Group {
    guild: Snowflake,
    access: Access,
    opening: Option<Phrase>,
}

enum Access {
    /// `None` once it is deleted.
    Role(Option<Snowflake>),
    Channel(Permissions),
    PrivateThread(Snowflake, Permissions),
}

fn self_assignable(guild: &Value) -> Vec<Snowflake> {
    let is_in_prompt = |role: &&Value| role["flags"].as_u64().is_some_and(|flags| flags & IN_PROMPT != 0);
    items(&guild["roles"]).iter().filter(is_in_prompt).filter_map(|role| number(&role["id"])).collect()
}

impl Bot {
    /// Nothing of it is kept from one check to the next.
    async fn group(&self, group: &ChatId) -> Result<Group> {
        let read = |id: &str| id.parse::<Snowflake>().with_context(|| format!("{group} is no channel or role"));
        if let Some((guild, role)) = group.as_str().split_once('.') {
            let (guild, role) = (read(guild)?, read(role)?);
            let about = self.api.get(&format!("guilds/{guild}"), &[]).await?;
            let is_anyones = role == guild || self_assignable(&about).contains(&role);
            let exists = items(&about["roles"]).iter().any(|other| number(&other["id"]) == Some(role));
            let access = Access::Role(exists.then_some(role));
            return Ok(Group { guild, access, opening: is_anyones.then_some(Phrase::RaiseRole) });
        }
        let id = read(group.as_str())?;
        let mut channel = self.api.get(&format!("channels/{id}"), &[]).await?;
        let kind = channel["type"].as_u64().context("Discord does not describe the channel")?;
        if let PRIVATE_THREAD | PUBLIC_THREAD | ANNOUNCEMENT_THREAD = kind {
            let parent = number(&channel["parent_id"]).context("the thread has no channel")?;
            channel = self.api.get(&format!("channels/{parent}"), &[]).await?;
        }
        let guild = number(&channel["guild_id"]).context("the channel is in no guild")?;
        let about = self.api.get(&format!("guilds/{guild}"), &[]).await?;
        let permissions = Permissions::of(&about, &channel)?;
        if kind == PRIVATE_THREAD {
            return Ok(Group { guild, access: Access::PrivateThread(id, permissions), opening: None });
        }
        // Among roles an allowance beats a denial, so no mix of them gives more than each does alone.
        let with_role = |role: Snowflake| permissions.sum(None, &[role]);
        let of_newcomers =
            self_assignable(&about).into_iter().map(with_role).fold(permissions.sum(None, &[]), |all, one| all | one);
        let can_be_found = items(&about["features"]).iter().any(|feature| feature == "DISCOVERABLE")
            || about["vanity_url_code"].is_string();
        let is_open = of_newcomers & VIEW_CHANNEL != 0 && (can_be_found || of_newcomers & READ_HISTORY != 0);
        let opening = match channel["type"] == ANNOUNCEMENTS {
            true => Some(Phrase::RaiseAnnouncements),
            false => is_open.then_some(Phrase::RaiseEveryone),
        };
        Ok(Group { guild, access: Access::Channel(permissions), opening })
    }

    /// All of a list that is paged by its users' ids.
    async fn list<T>(
        &self,
        path: &str,
        page: usize,
        read: impl Fn(&Value) -> Option<(Snowflake, T)>,
    ) -> Result<Vec<(Snowflake, T)>> {
        let mut all = Vec::new();
        for _ in 0..MAX_PAGES {
            let after = all.iter().map(|(user, _)| *user).max().unwrap_or(0);
            let mut query = vec![("limit", page.to_string()), ("after", after.to_string())];
            // Without it, a thread's members are not paged.
            query.extend(path.ends_with("thread-members").then(|| ("with_member", "true".into())));
            let answer = self.api.get(path, &query).await?;
            let found = answer.as_array().and_then(|found| found.iter().map(&read).collect::<Option<Vec<_>>>());
            let found = found.context("Discord gives only part of a list of members")?;
            let is_last = found.len() < page;
            all.extend(found);
            if is_last {
                return Ok(all);
            }
        }
        anyhow::bail!("the list has more than {} members", page * MAX_PAGES)
    }

    async fn guild_members(&self, guild: Snowflake, refetch_up_to: usize) -> Result<Arc<People<Member>>> {
        let read = |member: &Value| number(&member["user"]["id"]).zip(Member::of(member));
        let fetch = async {
            let members = self.list(&format!("guilds/{guild}/members"), MEMBERS_A_PAGE, read).await?;
            Ok(members.into_iter().map(|(user, member)| (user.to_string(), member)).collect())
        };
        self.members_of(guild).get(self.is_heard.load(Ordering::Relaxed), refetch_up_to, fetch).await
    }

    async fn readers(&self, Group { guild, access, .. }: Group, refetch_up_to: usize) -> Result<Vec<Identity>> {
        let (me, members) = (self.me().await?.id, self.guild_members(guild, refetch_up_to).await?);
        let mut invited = HashSet::new();
        if let Access::PrivateThread(thread, _) = access {
            let path = format!("channels/{thread}/thread-members");
            invited.extend(
                self.list(&path, THREAD_MEMBERS_A_PAGE, |member| Some((number(&member["user_id"])?, ()))).await?,
            );
        }
        let reads = |user: Snowflake, member: &Member| match &access {
            Access::Role(role) => !member.is_bot && role.is_some_and(|role| member.roles.contains(&role)),
            Access::Channel(permissions) => permissions.sum(Some(user), &member.roles) & VIEW_CHANNEL != 0,
            Access::PrivateThread(_, permissions) => {
                let sum = permissions.sum(Some(user), &member.roles);
                sum & VIEW_CHANNEL != 0 && (sum & MANAGE_THREADS != 0 || invited.contains(&(user, ())))
            }
        };
        let users = members.iter().filter_map(|(user, member)| user.parse().ok().filter(|user| reads(*user, member)));
        let readers: Vec<Snowflake> = users.collect();
        // Discord hides the permissions of a channel that the bot cannot see, and a list without the bot is not whole.
        ensure!(
            matches!(access, Access::Role(_)) || readers.contains(&me),
            "the bot is not among the channel's readers"
        );
        Ok(readers.into_iter().filter(|user| *user != me).map(identity).collect())
    }
}

#[async_trait::async_trait]
impl ListsMembers for Bot {
    async fn members(&self, group: &ChatId) -> Result<Option<Vec<Identity>>> {
        let group = self.group(group).await?;
        if group.opening.is_some() { Ok(None) } else { self.readers(group, SHORT).await.map(Some) }
    }

    async fn absent(&self, group: &ChatId, people: &[Identity]) -> Result<Vec<Identity>> {
        let readers: HashSet<_> = self.readers(self.group(group).await?, 0).await?.into_iter().collect();
        Ok(people.iter().filter(|who| !readers.contains(who)).cloned().collect())
    }

    async fn opening(&self, group: &ChatId) -> Result<Option<Phrase>> {
        Ok(self.group(group).await?.opening)
    }

    /// A role's mention, id or name. A name that two roles share names neither.
    async fn find_set(&self, here: &ChatId, name: &str) -> Result<Option<(ChatId, String)>> {
        let (guild, name) = (self.group(here).await?.guild, name.trim_matches(['<', '@', '&', '>']).to_lowercase());
        let about = self.api.get(&format!("guilds/{guild}"), &[]).await?;
        let is_named =
            |role: &&Value| role["id"] == *name || words(&role["name"]).trim_start_matches('@').to_lowercase() == name;
        let [role] = items(&about["roles"]).iter().filter(is_named).collect::<Vec<_>>()[..] else { return Ok(None) };
        Ok(number(&role["id"]).map(|id| (ChatId::new(format!("{guild}.{id}")), format!("@{}", words(&role["name"])))))
    }
}
