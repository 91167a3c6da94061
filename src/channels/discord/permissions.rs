//! What a member may do in a channel, from the guild's roles and the channel's overwrites.

use super::config::{Snowflake, number};
use anyhow::{Context, Result};
use serde_json::Value;
use std::collections::HashMap;

pub const ADMINISTRATOR: u64 = 1 << 3;
pub const VIEW_CHANNEL: u64 = 1 << 10;
pub const READ_HISTORY: u64 = 1 << 16;
pub const MANAGE_THREADS: u64 = 1 << 34;

#[derive(Clone, Copy, Default)]
struct Overwrite {
    allow: u64,
    deny: u64,
}

impl Overwrite {
    fn over(self, permissions: u64) -> u64 {
        permissions & !self.deny | self.allow
    }
}

pub struct Permissions {
    /// The role of everyone has the guild's id.
    guild: Snowflake,
    owner: Snowflake,
    roles: HashMap<Snowflake, u64>,
    of_roles: HashMap<Snowflake, Overwrite>,
    of_members: HashMap<Snowflake, Overwrite>,
}

impl Permissions {
    /// Anything that is missing is an error, since it might have let somebody in.
    pub fn of(guild: &Value, channel: &Value) -> Result<Self> {
        Self::read(guild, channel).context("Discord gives only part of the channel's permissions")
    }

    fn read(guild: &Value, channel: &Value) -> Option<Self> {
        let role = |role: &Value| number(&role["id"]).zip(number(&role["permissions"]));
        let roles: HashMap<_, _> = guild["roles"].as_array()?.iter().map(role).collect::<Option<_>>()?;
        let (mut of_roles, mut of_members) = (HashMap::new(), HashMap::new());
        for overwrite in channel["permission_overwrites"].as_array()? {
            let list = if overwrite["type"].as_u64()? == 0 { &mut of_roles } else { &mut of_members };
            list.insert(
                number(&overwrite["id"])?,
                Overwrite { allow: number(&overwrite["allow"])?, deny: number(&overwrite["deny"])? },
            );
        }
        let id = number(&guild["id"]).filter(|id| roles.contains_key(id))?;
        Some(Self { guild: id, owner: number(&guild["owner_id"])?, roles, of_roles, of_members })
    }

    /// With no `user`, those of whoever joins next.
    pub fn sum(&self, user: Option<Snowflake>, roles: &[Snowflake]) -> u64 {
        let base =
            roles.iter().chain([&self.guild]).filter_map(|role| self.roles.get(role)).fold(0, |all, one| all | one);
        if user == Some(self.owner) || base & ADMINISTRATOR != 0 {
            return u64::MAX;
        }
        let of_everyone = self.of_roles.get(&self.guild).copied().unwrap_or_default();
        let of_roles = roles.iter().filter(|role| **role != self.guild).filter_map(|role| self.of_roles.get(role));
        let of_roles = of_roles.fold(Overwrite::default(), |all, one| Overwrite {
            allow: all.allow | one.allow,
            deny: all.deny | one.deny,
        });
        let own = user.and_then(|user| self.of_members.get(&user)).copied().unwrap_or_default();
        own.over(of_roles.over(of_everyone.over(base)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;
    use twilight_model::channel::ChannelType;
    use twilight_model::channel::permission_overwrite::PermissionOverwrite;
    use twilight_model::guild::Permissions as Bits;
    use twilight_model::id::Id;
    use twilight_util::permission_calculator::PermissionCalculator;

    #[test]
    fn the_sums_agree_with_twilights_calculator_on_random_guilds() {
        const GUILD: u64 = 1;
        const SEND: u64 = 1 << 11;
        let (mut dice, mut outcomes) = (fastrand::Rng::with_seed(26), [0; 2]);
        let bits = |dice: &mut fastrand::Rng| {
            [VIEW_CHANNEL, READ_HISTORY, MANAGE_THREADS, SEND].into_iter().filter(|_| dice.u8(..3) == 0).sum::<u64>()
        };
        for _ in 0..2000 {
            let roles: Vec<_> = (GUILD..7)
                .map(|id| (id, bits(&mut dice) | if dice.u8(..25) == 0 { ADMINISTRATOR } else { 0 }))
                .collect();
            let mut overwrites = Vec::new();
            for (id, kind) in (GUILD..7).map(|id| (id, 0)).chain((10..15).map(|id| (id, 1))) {
                let (allow, deny) = (bits(&mut dice), bits(&mut dice));
                overwrites.extend(dice.bool().then(|| json!({"id": id.to_string(), "type": kind, "allow": allow.to_string(), "deny": deny.to_string()})));
            }
            dice.shuffle(&mut overwrites);
            let listed: Vec<_> =
                roles.iter().map(|(id, bits)| json!({"id": id.to_string(), "permissions": bits.to_string()})).collect();
            let guild = json!({"id": GUILD.to_string(), "owner_id": "10", "roles": listed});
            let ours = Permissions::of(&guild, &json!({"permission_overwrites": overwrites})).unwrap();
            let overwrites: Vec<PermissionOverwrite> = serde_json::from_value(json!(overwrites)).unwrap();
            for user in 10..15 {
                let held: Vec<_> = roles[1..].iter().filter(|_| dice.bool()).collect();
                let theirs: Vec<_> =
                    held.iter().map(|(id, bits)| (Id::new(*id), Bits::from_bits_truncate(*bits))).collect();
                let calculator = PermissionCalculator::new(
                    Id::new(GUILD),
                    Id::new(user),
                    Bits::from_bits_truncate(roles[0].1),
                    &theirs,
                );
                let expected = calculator.owner_id(Id::new(10)).in_channel(ChannelType::GuildText, &overwrites).bits();
                let sum = ours.sum(Some(user), &held.iter().map(|(id, _)| *id).collect::<Vec<_>>());
                // Without sight of a channel, nothing else counts.
                let compared = if expected & VIEW_CHANNEL == 0 {
                    VIEW_CHANNEL
                } else {
                    VIEW_CHANNEL | READ_HISTORY | MANAGE_THREADS
                };
                assert_eq!(sum & compared, expected & compared, "{user} with {held:?} in {guild} under {overwrites:?}");
                outcomes[usize::from(sum & VIEW_CHANNEL != 0)] += 1;
            }
        }
        assert!(outcomes.iter().all(|count| *count > 1000), "{outcomes:?}");
    }
}
