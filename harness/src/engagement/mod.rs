//! Engagements hold commands against an agreed scope. They read text, resolve no names, and are no sandbox.

mod clients;
mod scope;
mod targets;

pub use scope::Entry;

use crate::audit::Event;
use crate::shell::{self, Script};
use crate::store::Db;
use crate::time::Moment;
use crate::{Engine, Identity, home, mask, text};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const ACTIVE_KEY: &str = "engagement";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Engagement {
    pub id: String,
    pub name: String,
    /// A reference to the authorisation.
    pub auth: String,
    pub scope: Vec<Entry>,
    pub exclude: Vec<Entry>,
    pub from: Option<Moment>,
    pub until: Option<Moment>,
}

json_column!(Engagement);

words! {
    pub enum Standing {
        In = "in",
        Out = "out",
        Unknown = "unknown",
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub decision: Standing,
    pub targets: Vec<String>,
    /// Those of the targets that are out of scope.
    pub outside: Vec<String>,
}

impl Engagement {
    pub fn is_open(&self, now: Moment) -> bool {
        self.from.is_none_or(|from| from <= now) && self.until.is_none_or(|until| now < until)
    }

    pub(crate) fn judge(&self, script: &Script, now: Moment) -> Finding {
        let found = targets::of(script);
        let is_in = |target: &Entry| {
            self.is_open(now)
                && self.scope.iter().any(|entry| entry.covers(target))
                && !self.exclude.iter().any(|entry| entry.meets(target))
        };
        let outside: Vec<_> = found.targets.iter().filter(|target| !is_in(target)).map(Entry::to_string).collect();
        let decision = match found.has_unknown {
            _ if !outside.is_empty() => Standing::Out,
            true if !self.is_open(now) => Standing::Out,
            true => Standing::Unknown,
            false => Standing::In,
        };
        Finding { decision, targets: found.targets.iter().map(Entry::to_string).collect(), outside }
    }

    /// A command that cannot be read has unknown targets.
    pub fn check(&self, command: &str, now: Moment) -> Finding {
        let unread = Finding { decision: Standing::Unknown, targets: Vec::new(), outside: Vec::new() };
        shell::parse(command).map_or(unread, |script| self.judge(&script, now))
    }
}

/// The name of an engagement's chain.
pub fn log_of(id: &str) -> String {
    format!("engagements/{id}/log.jsonl")
}

impl Db<'_> {
    pub fn engagement(&self) -> Result<Option<Engagement>> {
        self.meta(ACTIVE_KEY)
    }

    /// A command that ran though a target was out of scope is marked as an exception.
    pub fn log_engaged(&self, command: &str, finding: &Finding, action: &str, outcome: Option<Value>) -> Result<()> {
        let Some(engagement) = self.engagement()? else { return Ok(()) };
        let is_exception = (finding.decision == Standing::Out && outcome.is_some()).then_some(true);
        let heading = json!({
            "action": action,
            "command": mask::single_words(command),
            "decision": finding.decision,
            "targets": finding.targets,
            "exception": is_exception,
        });
        self.log(&log_of(&engagement.id), heading, outcome.unwrap_or_default())
    }
}

impl Engine {
    /// It takes the place of any active one. The given id is replaced.
    pub fn begin_engagement(&self, mut engagement: Engagement) -> Result<Engagement> {
        ensure!(!engagement.name.trim().is_empty(), "--name is empty");
        ensure!(
            !engagement.auth.trim().is_empty(),
            "--auth is empty: name the contract or ticket that authorises this work"
        );
        ensure!(!engagement.scope.is_empty(), "--scope is empty");
        ensure!(
            engagement.from.zip(engagement.until).is_none_or(|(from, until)| from < until),
            "--until is not after --from"
        );
        let slug: String =
            engagement.name.to_lowercase().chars().filter(char::is_ascii_alphanumeric).take(32).collect();
        engagement.id = format!("{}-{slug}-{}", self.today(), text::random_hex(2));
        home::write_private(
            &self.home.folder(&format!("engagements/{}", engagement.id))?.join("rules.json"),
            format!("{:#}\n", json!(engagement)),
        )?;
        self.end_engagement()?;
        self.store.write(|db| {
            db.set_meta(ACTIVE_KEY, &engagement)?;
            db.log(&log_of(&engagement.id), json!({"action": "began"}), json!(engagement))?;
            db.audit(
                Event::EngagementChanged,
                &Identity::Terminal,
                json!({"engagement": engagement.id, "active": true}),
            )
        })?;
        Ok(engagement)
    }

    pub fn end_engagement(&self) -> Result<Option<Engagement>> {
        self.store.write(|db| {
            let Some(engagement) = db.engagement()? else { return Ok(None) };
            db.clear_meta(ACTIVE_KEY)?;
            db.log(&log_of(&engagement.id), json!({"action": "ended"}), json!({}))?;
            db.audit(
                Event::EngagementChanged,
                &Identity::Terminal,
                json!({"engagement": engagement.id, "active": false}),
            )
            .map(|()| Some(engagement))
        })
    }

    /// Verifies the log of every engagement that the store knows of, and returns each one's name and length.
    pub fn verify_engagements(&self) -> Result<Vec<(String, i64)>> {
        self.flush_logs()?;
        let logs: Vec<(String,)> = self
            .store
            .read(|db| db.all("SELECT chain FROM chain_heads WHERE chain GLOB 'engagements/*' ORDER BY chain", []))?;
        logs.into_iter()
            .map(|(log,)| {
                self.chain(&log).verify().with_context(|| format!("{log} does not verify")).map(|count| (log, count))
            })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::seeded;
    use proptest::prelude::*;

    fn engagement() -> Engagement {
        let entries = |list: &str| list.split(',').map(|entry| entry.parse().unwrap()).collect();
        let scope = entries("*.acme.test,192.0.2.0/25,2001:db8::/64,db1");
        let exclude = entries("vpn.acme.test,192.0.2.99");
        Engagement {
            id: "e".into(),
            name: "e".into(),
            auth: "a".into(),
            scope,
            exclude,
            from: None,
            until: Some(Moment(10)),
        }
    }

    #[test]
    fn commands_are_held_against_the_scope() {
        use Standing::*;
        for (command, expected) in [
            ("curl -sSo out.html -H 'Host: a.b' https://App.acme.test.:8443/x?u=1", In),
            ("ssh -i key.pem -p 22 me@db1 cat notes.md", In),
            ("nmap -p 1-100 -oN scan.txt 192.0.2.0/26 192.0.2.3-9 2001:db8::5", In),
            ("cat a.md main.py | grep 1.2.3.4; pip install x==1.2.3.4; git commit -m 'see https://other.test'", In),
            ("scp a.txt b.tar.gz app.acme.test:/tmp/", In),
            ("git add notes.org; git tag 1.2.3.4; npm i socket.io; tool db::add", In),
            ("curl --dump-header h.txt --limit-rate 100k app.acme.test; nmap --host-timeout 30s db1", In),
            ("dig app.acme.test CAA; nuclei -u app.acme.test -silent; nuclei -version; psql -l; ssh -V", In),
            ("source env.local; python3 run.py config.dev; git commit -am 'see https://other.test'", In),
            ("git clone ../copy; git push origin a:b; ./configure --host=x86_64-linux-gnu", In),
            ("curl --silent other", Out),
            ("hping3 -S 198.51.100.1", Out),
            ("ping -q other", Out),
            ("mtr -r -w other", Out),
            ("ssh -M other", Out),
            ("impacket-secretsdump dom/user:pw@198.51.100.1", Out),
            ("xfreerdp /v:198.51.100.1", Out),
            ("git clone other:a/b", Out),
            ("whatweb shop.other.nl", Out),
            ("git clone $URL", Unknown),
            ("sqlmap -r request.txt", Unknown),
            ("cat hosts | httpx", Unknown),
            ("hydra -l a -P b $IP ssh", Unknown),
            ("ssh -o ProxyJump=jump db1", Out),
            ("curl acme.test", Out),
            ("nmap 192.0.2.64/26", Out),
            ("curl http://0xC0000263/", Out),
            ("curl -x proxy.other.test:3128 app.acme.test", Out),
            ("ssh -J jump db1", Out),
            ("ssh db1 'curl other.test'", Out),
            ("ssh db1 ssh db1 ssh db1 ssh db1 ls", In),
            ("ssh db1 ssh db1 ssh db1 ssh db1 ssh db1 ls", Unknown),
            ("git clone git@other.test:a/b.git", Out),
            ("dig @198.51.100.1 app.acme.test", Out),
            ("psql -h other", Out),
            ("sometool --target=other.test", Out),
            ("exec 3<>/dev/tcp/other.test/80", Out),
            ("ping6 [2001:db8:1::1]", Out),
            ("curl \"$URL\"", Unknown),
            ("cat hosts | xargs -n1 ping", Unknown),
            ("nmap -iL hosts.txt", Unknown),
            ("curl \"https://app.acme.test/$path\"", In),
            ("$tool app.acme.test", Unknown),
            ("ssh db1 \"cat <<'' \"", Unknown),
        ] {
            assert_eq!(engagement().check(command, Moment(0)).decision, expected, "{command}");
        }
        assert_eq!(["ping db1", "ls"].map(|command| engagement().check(command, Moment(10)).decision), [Out, In]);
    }

    #[test]
    fn a_range_with_a_dash_is_not_taken_for_a_name() {
        assert_eq!(
            ["192.0.2.10-20", "192.0.2.1-192.0.2.9", "db-1"].map(|entry| entry.parse::<Entry>().is_ok()),
            [false, false, true]
        );
    }

    #[test]
    fn no_added_text_brings_an_outside_target_in() {
        let piece = prop::sample::select(vec![
            "curl ", "ssh ", "-", "x ", "@", ":", "/", "//", "[", "]", "'", "\"", "$(", ")", "${", "}", "`", "1", ".",
            "é", ";", "<<", "\n", "\\", "xargs -I", "((",
        ]);
        seeded(2000, prop::collection::vec(piece, 0..12), |pieces| {
            assert_ne!(
                engagement().check(&format!("ping other.test\n{}", pieces.concat()), Moment(0)).decision,
                Standing::In
            );
        });
    }
}
