//! An engagement's rules, and whether a command's targets are within them.

use super::scope::ScopeEntry;
use super::targets;
use circlet_core::guard::{ScopeFinding, Script, Standing};
use circlet_core::time::Moment;
use circlet_sandbox::shell;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Engagement {
    pub id: String,
    pub name: String,
    /// A reference to the authorisation.
    pub auth: String,
    pub scope: Vec<ScopeEntry>,
    pub exclude: Vec<ScopeEntry>,
    pub from: Option<Moment>,
    pub until: Option<Moment>,
}

impl Engagement {
    pub fn is_open(&self, now: Moment) -> bool {
        self.from.is_none_or(|from| from <= now) && self.until.is_none_or(|until| now < until)
    }

    pub(crate) fn judge(&self, script: &Script, now: Moment) -> ScopeFinding {
        let found = targets::of(script);
        self.finding(&found.targets, found.has_unknown, now)
    }

    /// For a connection that circlet is about to make itself.
    pub(crate) fn judge_host(&self, host: &str, now: Moment) -> ScopeFinding {
        let target = host.parse().ok();
        self.finding(target.as_slice(), target.is_none(), now)
    }

    fn finding(&self, targets: &[ScopeEntry], has_unknown: bool, now: Moment) -> ScopeFinding {
        let is_in = |target: &ScopeEntry| {
            self.is_open(now)
                && self.scope.iter().any(|entry| entry.covers(target))
                && !self.exclude.iter().any(|entry| entry.meets(target))
        };
        let outside: Vec<_> = targets.iter().filter(|target| !is_in(target)).map(ScopeEntry::to_string).collect();
        let decision = if !outside.is_empty() {
            Standing::Out
        } else if !has_unknown {
            Standing::In
        } else if self.is_open(now) {
            Standing::Unknown
        } else {
            // Outside the engagement's dates no target is in scope, whichever it is.
            Standing::Out
        };
        ScopeFinding { decision, targets: targets.iter().map(ScopeEntry::to_string).collect(), outside }
    }

    /// A command that cannot be read has unknown targets.
    pub fn check(&self, command: &str, now: Moment) -> ScopeFinding {
        match shell::parse(command) {
            Ok(script) => self.judge(&script, now),
            Err(_) => ScopeFinding { decision: Standing::Unknown, targets: Vec::new(), outside: Vec::new() },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use circlet_core::testing::seeded;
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
            ["192.0.2.10-20", "192.0.2.1-192.0.2.9", "db-1"].map(|entry| entry.parse::<ScopeEntry>().is_ok()),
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
