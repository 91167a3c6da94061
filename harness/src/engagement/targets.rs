//! Reads from a parsed command which hosts it would contact.

use super::Entry;
use super::clients::{Client, KNOWN, Operands};
use crate::shell::{self, Script, Simple, UNKNOWN};
use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

#[derive(Default)]
pub(super) struct Found {
    pub targets: Vec<Entry>,
    pub has_unknown: bool,
}

/// How far commands for other machines are still read. Each is parsed anew, and a line can hold thousands.
#[derive(Clone, Copy)]
struct Reach {
    hops: usize,
    until: Instant,
}

pub(super) fn of(script: &Script) -> Found {
    let mut found = Found::default();
    found.script(script, Reach { hops: 4, until: Instant::now() + Duration::from_secs(2) });
    found
}

impl Found {
    fn script(&mut self, script: &Script, reach: Reach) {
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
                _ if command.is_wrapper || KNOWN.offline.has(command.program()) => {}
                "sh" | "bash" | "zsh" if command.arguments().iter().all(|word| word.starts_with('-')) => {
                    self.has_unknown = true
                }
                program => {
                    self.has_unknown |= program.contains(UNKNOWN);
                    self.arguments(command, reach);
                }
            }
        }
    }

    fn arguments(&mut self, command: &Simple, reach: Reach) {
        let client = KNOWN.client(command.program());
        let mut own = Self::default();
        let doubtful = own.read(command, client, reach);
        if own.targets.is_empty() && !own.has_unknown {
            // With no other host in sight, what followed an unknown option was no value of it.
            for word in doubtful {
                own.host(word);
            }
            let asks_for_help = matches!(command.arguments(), [word] if KNOWN.help_options.has(word));
            own.has_unknown |= client.operands == Operands::Evident && !asks_for_help;
        }
        self.has_unknown |= own.has_unknown;
        self.add(own.targets);
    }

    /// Returns the words that are either an unknown option's value or a host.
    fn read<'a>(&mut self, command: &'a Simple, client: &Client, reach: Reach) -> Vec<&'a str> {
        let mut words = command.arguments().iter().map(String::as_str);
        let (mut operands, mut doubtful) = (Vec::new(), Vec::new());
        let mut follows_unknown_option = false;
        while let Some(word) = words.next() {
            if word.starts_with('-') {
                follows_unknown_option = self.option(word, command.program(), client, &mut words);
                continue;
            }
            let is_doubtful = std::mem::take(&mut follows_unknown_option) && client.operands == Operands::All;
            if client.is("dig") && (word.starts_with('+') || KNOWN.record_types.has(&word.to_lowercase())) {
                continue;
            }
            if is_doubtful && !word.contains(UNKNOWN) {
                self.evident(word);
                doubtful.push(word);
            } else if client.operands == Operands::FirstThenCommand && !operands.is_empty() {
                self.remote_command([word].into_iter().chain(words), reach);
                break;
            } else {
                self.operand(word, command.program(), client, &operands);
                operands.push(word);
            }
        }
        doubtful
    }

    /// Takes its value from `words` if it has one. Returns true when that cannot be told.
    fn option<'a>(
        &mut self,
        word: &'a str,
        program: &str,
        client: &Client,
        words: &mut impl Iterator<Item = &'a str>,
    ) -> bool {
        let (option, attached) = word.split_once('=').map_or((word, None), |(option, value)| (option, Some(value)));
        let name = option.trim_start_matches('-');
        let is_long = word.starts_with("--");
        let is_commit_message = program == "git" && !is_long && word.ends_with('m');
        let mut value = || attached.or_else(|| words.next()).unwrap_or_default();
        if KNOWN.list_options.has(option) && client.is_known() {
            self.has_unknown = true;
            value();
        } else if name == "target" && !client.is_known() {
            // To a compiler, a target is a platform.
            self.evident(value());
        } else if KNOWN.host_options.has(name) {
            self.host(value());
        } else if is_long && KNOWN.valued_options.has(name)
            || is_commit_message
            || client.is("nmap") && word.starts_with("-o")
        {
            value();
        } else if is_long || client.one_dash && word.len() > 2 {
            self.evident(attached.unwrap_or_default());
            return is_long && attached.is_none();
        } else {
            self.short_options(word, client, words);
        }
        false
    }

    fn operand(&mut self, word: &str, program: &str, client: &Client, earlier: &[&str]) {
        let start = word.split('/').next().unwrap_or_default();
        let is_remote = start.contains(':') || word == UNKNOWN.to_string();
        let is_repository = program == "git" && matches!(earlier, ["clone" | "ls-remote"]);
        let is_address = word.contains("://") || word.contains('@') && word.contains(':');
        match client.operands {
            Operands::All => self.host(word),
            Operands::First | Operands::FirstThenCommand if earlier.is_empty() => self.host(word),
            Operands::Remote if is_remote => self.host(word),
            Operands::Remote => {}
            _ if is_repository && is_remote && start != "file:" => self.host(word),
            _ if KNOWN.development.has(program) && !is_address => {}
            _ => self.evident(word),
        }
    }

    /// In a cluster such as `-sSo`, the first option that takes a value takes the rest, or the next word.
    fn short_options<'a>(&mut self, cluster: &'a str, client: &Client, words: &mut impl Iterator<Item = &'a str>) {
        let takes_value =
            |letter| [&client.valued, &client.hosts, &client.lists].iter().any(|letters| letters.contains(letter));
        let Some((at, letter)) = cluster.char_indices().find(|(_, letter)| takes_value(*letter)) else { return };
        let value =
            Some(&cluster[at + 1..]).filter(|rest| !rest.is_empty()).or_else(|| words.next()).unwrap_or_default();
        self.has_unknown |= client.lists.contains(letter);
        match letter {
            // A forwarding is written [bind:]port:host:port.
            'L' | 'R' if client.hosts.contains(letter) => match value.rsplit(':').nth(1) {
                None | Some("localhost" | "127.0.0.1") => {}
                Some(host) => self.host(host),
            },
            _ if client.hosts.contains(letter) => value.split(',').for_each(|host| self.host(host)),
            'o' => match value.to_lowercase().split_once(['=', ' ']) {
                Some(("proxyjump" | "hostname", hosts)) => hosts.split(',').for_each(|host| self.host(host.trim())),
                Some(("proxycommand", _)) => self.has_unknown = true,
                _ => {}
            },
            _ => {}
        }
    }

    fn remote_command<'a>(&mut self, words: impl Iterator<Item = &'a str>, reach: Reach) {
        let command = words.collect::<Vec<_>>().join(" ").replace(UNKNOWN, "${unknown}");
        match (reach.hops > 0 && Instant::now() < reach.until).then(|| shell::parse(&command)) {
            Some(Ok(script)) => self.script(&script, Reach { hops: reach.hops - 1, ..reach }),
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
        // As in /v:HOST, and in DOMAIN/USER:PASSWORD@HOST.
        let word = word.trim_start_matches("/v:").trim_start_matches("//");
        let word = match word.rsplit_once('@') {
            Some((login, host)) if login.contains('/') && host.parse::<Ipv4Addr>().is_ok() => host,
            _ => word,
        };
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
                name.rsplit_once('.')
                    .is_some_and(|(stem, ending)| KNOWN.domain_endings.has(ending) && !KNOWN.file_stems.has(stem))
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
        self.add(entries);
    }

    fn add(&mut self, entries: Vec<Entry>) {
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
