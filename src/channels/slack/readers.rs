//! Says who can read a channel. The workspace counts as a group too, of its full members, so that it can be enrolled.

use super::config::identity;
use super::workspace::Workspace;
use crate::channels::shared::http::{items, words};
use crate::channels::shared::roster::{People, SHORT};
use anyhow::{Result, ensure};
use circlet_core::chat_id::ChatId;
use circlet_core::identity::Identity;
use circlet_core::phrases::Phrase;
use circlet_harness::channel::ListsMembers;
use serde_json::{Value, json};
use std::collections::HashSet;
use std::sync::Arc;

const PAGE: u32 = 1000;

#[derive(Clone)]
pub struct Member {
    /// Neither a guest nor an app, so they can read every public channel.
    is_full: bool,
    team: String,
}

impl Member {
    /// `None` for an account that is closed.
    pub fn of(user: &Value) -> Option<Self> {
        let is_limited =
            ["is_bot", "is_restricted", "is_ultra_restricted", "is_stranger"].iter().any(|key| user[key] == true);
        let is_full = !is_limited && user["id"] != "USLACKBOT";
        (user["deleted"] != true).then(|| Self { is_full, team: words(&user["team_id"]).into() })
    }
}

enum Reach {
    Members,
    Workspace,
    Elsewhere,
}

impl Workspace {
    async fn directory(&self) -> Result<Arc<People<Member>>> {
        let entry = |user: Value| Some((words(&user["id"]).to_owned(), Member::of(&user)?));
        let fetch = async {
            Ok(self
                .api
                .list("users.list", json!({"limit": PAGE}), "members", entry)
                .await?
                .into_iter()
                .flatten()
                .collect())
        };
        self.people.get(self.is_heard(), 0, fetch).await
    }

    /// Asked afresh each time, since no event tells of a channel that is made public. With its count of members.
    async fn reach(&self, channel: &str) -> Result<(Reach, Option<u64>)> {
        let params = json!({"channel": channel, "include_num_members": true});
        let about = &self.api.call("conversations.info", &params).await?["channel"];
        ensure!(about["id"] == channel, "Slack does not describe the channel");
        let is = |keys: &[&str]| keys.iter().any(|key| about[key] == true);
        let is_shared = is(&["is_shared", "is_ext_shared", "is_pending_ext_shared", "is_org_shared"]);
        let reach = match is(&["is_private", "is_mpim"]) {
            _ if is_shared || !items(&about["pending_shared"]).is_empty() => Reach::Elsewhere,
            true => Reach::Members,
            false => Reach::Workspace,
        };
        Ok((reach, about["num_members"].as_u64()))
    }

    /// Those whom Slack lets read it here, and whether there may be others elsewhere.
    async fn readers(&self, group: &str, refetch_up_to: usize) -> Result<(HashSet<String>, bool)> {
        let me = self.me().await?;
        let full_members = async |is_wanted: &(dyn Fn(&Member) -> bool + Sync)| {
            let people = self.directory().await?;
            ensure!(!people.is_empty(), "Slack lists nobody");
            Ok(people
                .iter()
                .filter(|(_, member)| member.is_full && is_wanted(member))
                .map(|(user, _)| user.clone())
                .collect())
        };
        if group == me.team {
            return Ok((full_members(&|member| member.team.is_empty() || member.team == me.team).await?, false));
        }
        let (reach, count) = self.reach(group).await?;
        let params = json!({"channel": group, "limit": PAGE});
        let fetch = async {
            Ok(self
                .api
                .list("conversations.members", params, "members", |user| (words(&user).to_owned(), ()))
                .await?
                .into_iter()
                .collect())
        };
        let members = self.members_of(group, count).get(self.is_heard(), refetch_up_to, fetch).await?;
        let mut readers: HashSet<_> =
            if let Reach::Workspace = reach { full_members(&|_| true).await? } else { HashSet::new() };
        readers.extend(members.keys().cloned());
        readers.remove(&me.user);
        Ok((readers, matches!(reach, Reach::Elsewhere)))
    }
}

#[async_trait::async_trait]
impl ListsMembers for Workspace {
    async fn members(&self, group: &ChatId) -> Result<Option<Vec<Identity>>> {
        let (readers, has_others) = self.readers(group.as_str(), SHORT).await?;
        Ok((!has_others).then(|| readers.iter().map(|user| identity(user)).collect()))
    }

    async fn absent(&self, group: &ChatId, people: &[Identity]) -> Result<Vec<Identity>> {
        let readers: HashSet<_> =
            self.readers(group.as_str(), SHORT).await?.0.iter().map(|user| identity(user)).collect();
        Ok(people.iter().filter(|who| !readers.contains(who)).cloned().collect())
    }

    async fn opening(&self, group: &ChatId) -> Result<Option<Phrase>> {
        if group.as_str() == self.me().await?.team {
            return Ok(None);
        }
        Ok(match self.reach(group.as_str()).await?.0 {
            Reach::Members => None,
            Reach::Workspace => Some(Phrase::RaiseWorkspace),
            Reach::Elsewhere => Some(Phrase::RaiseShared),
        })
    }

    async fn find_set(&self, _: &ChatId, name: &str) -> Result<Option<(ChatId, String)>> {
        let me = self.me().await?;
        Ok(name.eq_ignore_ascii_case("workspace").then(|| (ChatId::new(&me.team), me.team_name.clone())))
    }
}
