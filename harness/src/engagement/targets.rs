//! Reads from a parsed command which hosts it would contact.

use super::Entry;
use crate::shell::{self, Script, Simple, UNKNOWN};
use std::net::Ipv4Addr;

/// A program that contacts its operands.
struct Client {
    programs: &'static [&'static str],
    /// Short options whose value is no host, those whose value is one, and those whose value is a file of hosts.
    valued: &'static str,
    hosts: &'static str,
    lists: &'static str,
    operands: Operands,
}

#[derive(Clone, Copy, PartialEq)]
enum Operands {
    All,
    First,
    /// The first is a host, and the rest is a command to run there.
    FirstThenCommand,
    /// Only those written `host:path`.
    Remote,
    /// Only those that plainly are hosts.
    Evident,
}

const fn client(
    programs: &'static [&'static str],
    valued: &'static str,
    hosts: &'static str,
    lists: &'static str,
    operands: Operands,
) -> Client {
    Client { programs, valued, hosts, lists, operands }
}

const CLIENTS: &[Client] = &[
    client(&["curl"], "AbcCdDeEFHmoPQrtTuUwXyYz", "x", "K", Operands::All),
    client(&["wget"], "aAeDIlOoPQRtTUwX", "B", "i", Operands::All),
    client(
        &["ping", "ping6", "traceroute", "traceroute6", "tracepath", "mtr", "arping", "hping3"],
        "ciIlmMpqQsStTwW",
        "",
        "",
        Operands::All,
    ),
    client(&["fping"], "bBcCiIOprStT", "", "f", Operands::All),
    client(&["nmap", "masscan"], "pegSD", "", "", Operands::All),
    client(&["dig", "host", "nslookup", "whois", "drill"], "bcpkt", "xqh", "f", Operands::All),
    client(&["ssh", "autossh", "mosh", "rsh"], "bBcDeEFiIlmMoOpQSw", "JWLR", "", Operands::FirstThenCommand),
    client(
        &["nc", "ncat", "netcat", "telnet", "ftp", "lftp", "sftp", "ssh-copy-id", "ssh-keyscan", "sslscan"],
        "beiopPstTwF",
        "xJ",
        "",
        Operands::First,
    ),
    client(&["scp", "sshfs"], "cFiloPS", "J", "", Operands::Remote),
    client(&["rsync"], "efT", "", "", Operands::Remote),
    client(
        &["mysql", "mysqldump", "psql", "pg_dump", "redis-cli", "mongosh", "nikto", "ldapsearch"],
        "",
        "hH",
        "",
        Operands::Evident,
    ),
    client(
        &["sqlmap", "gobuster", "ffuf", "nuclei", "wpscan", "httpx", "feroxbuster"],
        "wot",
        "u",
        "l",
        Operands::Evident,
    ),
];
const ANY_OTHER: Client = client(&[], "", "", "", Operands::Evident);

/// What these are given is text or files, whatever it looks like.
const OFFLINE: &[&str] = &[
    "echo", "printf", "cat", "grep", "egrep", "fgrep", "zgrep", "rg", "sed", "awk", "gawk", "cut", "tr", "sort",
    "uniq", "head", "tail", "wc", "ls", "cd", "cp", "mv", "rm", "ln", "mkdir", "rmdir", "touch", "chmod", "chown",
    "chgrp", "find", "tar", "zip", "unzip", "gzip", "diff", "tee", "test", "[", "jq", "less", "basename", "dirname",
    "export", "read", "du", "stat", "file", "rev", "rename", "readlink", "date", "pushd", "alias", "ifconfig",
];
/// To these, a bare word is a file, a package or a version; only a URL or `user@host:` is a host.
const DEVELOPMENT: &[&str] = &[
    "git",
    "cargo",
    "npm",
    "npx",
    "yarn",
    "pnpm",
    "pip",
    "pip3",
    "uv",
    "gem",
    "make",
    "apt",
    "apt-get",
    "vi",
    "vim",
    "nano",
    "emacs",
    "code",
    "pandoc",
    "ssh-keygen",
];
const HOST_OPTIONS: &[&str] =
    &["host", "hostname", "target", "url", "server", "proxy", "connect", "domain", "rhost", "rhosts"];
/// Long options of the clients above whose value is no host.
const VALUED_OPTIONS: &[&str] = &[
    "output",
    "output-document",
    "header",
    "data",
    "data-raw",
    "data-binary",
    "data-urlencode",
    "json",
    "form",
    "user",
    "password",
    "user-agent",
    "referer",
    "request",
    "cookie",
    "cookie-jar",
    "cert",
    "key",
    "cacert",
    "upload-file",
    "write-out",
    "max-time",
    "connect-timeout",
    "retry",
    "script",
    "script-args",
    "exclude",
    "include",
    "top-ports",
    "rate",
    "min-rate",
    "directory-prefix",
    "post-data",
    "message",
];
const LIST_OPTIONS: &[&str] = &["-iL", "-iR", "--input-file", "--config", "--resolve", "--connect-to"];
const RECORD_TYPES: &[&str] = &["a", "aaaa", "any", "axfr", "cname", "in", "mx", "ns", "ptr", "soa", "srv", "txt"];
/// Endings by which a bare word is a host even to an unknown program. None is a common file ending.
const DOMAIN_ENDINGS: &[&str] = &[
    "com", "net", "org", "edu", "gov", "mil", "io", "dev", "info", "biz", "cloud", "test", "example", "local",
    "internal", "lan", "corp", "ru", "de", "fr", "uk", "eu", "us", "cn", "jp",
];

#[derive(Default)]
pub(super) struct Found {
    pub targets: Vec<Entry>,
    pub has_unknown: bool,
}

pub(super) fn of(script: &Script) -> Found {
    let mut found = Found::default();
    found.script(script, 0);
    found
}

impl Found {
    fn script(&mut self, script: &Script, depth: usize) {
        for command in &script.commands {
            let devices = command
                .reads
                .iter()
                .chain(&command.writes)
                .filter_map(|path| path.strip_prefix("/dev/tcp/").or(path.strip_prefix("/dev/udp/")));
            for path in devices {
                self.host(path.split('/').next().unwrap_or_default());
            }
            let settings = command
                .assignments
                .iter()
                .chain(command.arguments().iter().filter(|_| matches!(command.program(), "env" | "export")));
            let proxies = settings
                .filter_map(|setting| setting.split_once('='))
                .filter(|(name, _)| matches!(&*name.to_lowercase(), "http_proxy" | "https_proxy" | "all_proxy"));
            for (_, proxy) in proxies {
                self.host(proxy);
            }
            match command.program() {
                _ if command.is_wrapper || OFFLINE.contains(&command.program()) => {}
                "sh" | "bash" | "zsh" if command.arguments().iter().all(|word| word.starts_with('-')) => {
                    self.has_unknown = true
                }
                program => {
                    self.has_unknown |= program.contains(UNKNOWN);
                    self.arguments(
                        command,
                        CLIENTS.iter().find(|client| client.programs.contains(&program)).unwrap_or(&ANY_OTHER),
                        depth,
                    );
                }
            }
        }
    }

    fn arguments(&mut self, command: &Simple, client: &Client, depth: usize) {
        let mut words = command.arguments().iter().map(String::as_str);
        let mut operands = 0;
        let is_scanner = client.programs.contains(&"nmap");
        let is_lookup = client.programs.contains(&"dig");
        while let Some(word) = words.next() {
            let (option, attached) = word.split_once('=').map_or((word, None), |(option, value)| (option, Some(value)));
            let name = option.trim_start_matches('-');
            if LIST_OPTIONS.contains(&option) && !client.programs.is_empty() {
                self.has_unknown = true;
                attached.or_else(|| words.next());
            } else if word.starts_with('-') && HOST_OPTIONS.contains(&name) {
                // To a compiler, a target is a platform.
                let value = attached.or_else(|| words.next()).unwrap_or_default();
                if name == "target" && client.programs.is_empty() { self.evident(value) } else { self.host(value) }
            } else if word.starts_with("--") && VALUED_OPTIONS.contains(&name)
                || word == "-m" && command.program() == "git"
                || is_scanner && word.starts_with("-o")
            {
                attached.or_else(|| words.next());
            } else if word.starts_with("--") || is_scanner && word.starts_with('-') && word.len() > 2 {
                if let Some(value) = attached {
                    self.evident(value);
                }
            } else if word.starts_with('-') {
                self.short_options(word, client, &mut words);
            } else if !(is_lookup && (word.starts_with('+') || RECORD_TYPES.contains(&&*word.to_lowercase()))) {
                operands += 1;
                match client.operands {
                    Operands::FirstThenCommand if operands > 1 => {
                        return self.remote_command([word].into_iter().chain(words), depth);
                    }
                    Operands::All | Operands::First | Operands::FirstThenCommand
                        if operands == 1 || client.operands == Operands::All =>
                    {
                        self.host(word)
                    }
                    Operands::Remote
                        if word.contains("://")
                            || word.split('/').next().is_some_and(|start| {
                                start.contains(':') || start == UNKNOWN.to_string() && word == start
                            }) =>
                    {
                        self.host(word)
                    }
                    Operands::Remote => {}
                    _ if DEVELOPMENT.contains(&command.program())
                        && !word.contains("://")
                        && !(word.contains('@') && word.contains(':')) => {}
                    _ => self.evident(word),
                }
            }
        }
    }

    /// In a cluster such as `-sSo`, the first option that takes a value takes the rest, or the next word.
    fn short_options<'a>(&mut self, cluster: &'a str, client: &Client, words: &mut impl Iterator<Item = &'a str>) {
        let takes_value =
            |letter| [client.valued, client.hosts, client.lists].iter().any(|letters| letters.contains(letter));
        let Some((at, letter)) = cluster.char_indices().find(|(_, letter)| takes_value(*letter)) else { return };
        let value =
            Some(&cluster[at + 1..]).filter(|rest| !rest.is_empty()).or_else(|| words.next()).unwrap_or_default();
        self.has_unknown |= client.lists.contains(letter);
        match letter {
            // A forwarding is written [bind:]port:host:port.
            'L' | 'R' if client.hosts.contains(letter) => value
                .rsplit(':')
                .nth(1)
                .filter(|host| !matches!(*host, "localhost" | "127.0.0.1"))
                .into_iter()
                .for_each(|host| self.host(host)),
            _ if client.hosts.contains(letter) => value.split(',').for_each(|host| self.host(host)),
            'o' => match value.to_lowercase().split_once(['=', ' ']) {
                Some(("proxyjump" | "hostname", hosts)) => hosts.split(',').for_each(|host| self.host(host.trim())),
                Some(("proxycommand", _)) => self.has_unknown = true,
                _ => {}
            },
            _ => {}
        }
    }

    fn remote_command<'a>(&mut self, words: impl Iterator<Item = &'a str>, depth: usize) {
        match shell::parse(&words.collect::<Vec<_>>().join(" ").replace(UNKNOWN, "${unknown}")) {
            Ok(script) if depth < 4 => self.script(&script, depth + 1),
            _ => self.has_unknown = true,
        }
    }

    /// A word that may be anything counts only if it could hardly be other than a host.
    fn evident(&mut self, word: &str) {
        let urls =
            word.match_indices("://").filter(|(at, _)| !word[..*at].ends_with("file")).map(|(at, _)| &word[at..]);
        let urls: Vec<_> = urls
            .filter_map(|rest| rest.split(|letter: char| letter.is_whitespace() || "'\"),".contains(letter)).next())
            .collect();
        for url in urls.iter() {
            self.host(url);
        }
        let word = word.trim_start_matches("//");
        let word = ["tcp:", "udp:"]
            .iter()
            .find_map(|kind| word.get(..4).filter(|start| start.eq_ignore_ascii_case(kind)).map(|_| &word[4..]))
            .unwrap_or(word);
        let is_evident = match bare_host(word).parse::<Entry>() {
            // Without a digit it is a path in a program, such as db::add.
            Ok(Entry::Range(_)) => {
                word.contains(char::is_numeric) && (!word.contains('@') || word.starts_with(char::is_alphabetic))
            }
            Ok(Entry::Host(name)) => {
                name.rsplit_once('.').is_some_and(|(_, ending)| DOMAIN_ENDINGS.contains(&ending))
                    && (!word.contains('@') || word.contains(':'))
            }
            _ => false,
        };
        if urls.is_empty() && is_evident {
            self.host(word);
        }
    }

    /// A word that stands where a host does.
    fn host(&mut self, word: &str) {
        let host = bare_host(word);
        let is_number = host.bytes().all(|byte| byte.is_ascii_digit()) && host.len() < 6 && !word.contains("://");
        if is_number {
            return;
        }
        let entries = match (host.parse(), url::Host::parse(host)) {
            _ if let Some(ends) = octet_range(host) => {
                ipnet::Ipv4Subnets::new(ends.0, ends.1, 0).map(|range| Entry::Range(range.into())).collect()
            }
            (Ok(entry), _) => vec![entry],
            // Other spellings of an address, such as 0x7f000001.
            (_, Ok(url::Host::Ipv4(address))) => vec![Entry::Range(std::net::IpAddr::from(address).into())],
            _ => return self.has_unknown = true,
        };
        // Clients disagree on whether a backslash ends the host.
        self.has_unknown |= word.contains('\\');
        for entry in entries {
            if !self.targets.contains(&entry) {
                self.targets.push(entry);
            }
        }
    }
}

/// Without scheme, user, port and path; a CIDR range keeps its length.
fn bare_host(word: &str) -> &str {
    if word.parse::<ipnet::IpNet>().is_ok() || word.parse::<std::net::IpAddr>().is_ok() {
        return word;
    }
    let authority =
        word.split_once("://").map_or(word, |(_, rest)| rest).split(['/', '?', '#']).next().unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or_default();
    host.strip_prefix('[').map_or_else(|| host.split(':').next(), |inside| inside.split(']').next()).unwrap_or_default()
}

/// The first and last address of a range such as `10.0.0.1-9` or `10.0.*.*`.
fn octet_range(word: &str) -> Option<(Ipv4Addr, Ipv4Addr)> {
    let ends = |octet: &str| {
        let (low, high) = if octet == "*" { ("0", "255") } else { octet.split_once('-').unwrap_or((octet, octet)) };
        low.parse::<u8>().ok().zip(high.parse::<u8>().ok()).filter(|(low, high)| low <= high)
    };
    let octets: [(u8, u8); 4] = word.split('.').map(ends).collect::<Option<Vec<_>>>()?.try_into().ok()?;
    word.contains(['*', '-']).then(|| (octets.map(|(low, _)| low).into(), octets.map(|(_, high)| high).into()))
}
