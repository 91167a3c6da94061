//! Reads from a parsed command which hosts it would contact.

use super::clients::{Client, KNOWN, Operands};
use super::scope::ScopeEntry;
use circlet_core::guard::{Script, SimpleCommand, UNKNOWN};
use circlet_sandbox::shell;
use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

#[derive(Default)]
pub(super) struct FoundTargets {
    pub targets: Vec<ScopeEntry>,
    pub has_unknown: bool,
}

/// Limits on parsing nested remote commands, as in `ssh a ssh b …`. Each is parsed anew, and a line can hold thousands.
#[derive(Clone, Copy)]
struct NestingLimit {
    hops: usize,
    until: Instant,
}

pub(super) fn of(script: &Script) -> FoundTargets {
    let mut found = FoundTargets::default();
    found.script(script, NestingLimit { hops: 4, until: Instant::now() + Duration::from_secs(2) });
    found
}

impl FoundTargets {
    fn script(&mut self, script: &Script, limit: NestingLimit) {
        for command in &script.commands {
            self.network_redirections(command);
            self.proxy_variables(command);
            match command.program() {
                _ if command.is_wrapper || KNOWN.offline.has(command.program()) => {}
                // A shell with no script to run reads its commands from its input.
                "sh" | "bash" | "zsh" if command.arguments().iter().all(|word| word.starts_with('-')) => {
                    self.has_unknown = true
                }
                program => {
                    self.has_unknown |= program.contains(UNKNOWN);
                    self.arguments(command, limit);
                }
            }
        }
    }

    /// Bash connects to HOST for a redirection to `/dev/tcp/HOST/PORT`.
    fn network_redirections(&mut self, command: &SimpleCommand) {
        for path in command.reads.iter().chain(&command.writes) {
            if let Some(address) = path.strip_prefix("/dev/tcp/").or(path.strip_prefix("/dev/udp/")) {
                self.host(address.split('/').next().unwrap_or_default());
            }
        }
    }

    fn proxy_variables(&mut self, command: &SimpleCommand) {
        let exported = if matches!(command.program(), "env" | "export") { command.arguments() } else { &[] };
        for setting in command.assignments.iter().chain(exported) {
            if let Some((name, proxy)) = setting.split_once('=')
                && matches!(&*name.to_lowercase(), "http_proxy" | "https_proxy" | "all_proxy")
            {
                self.host(proxy);
            }
        }
    }

    fn arguments(&mut self, command: &SimpleCommand, limit: NestingLimit) {
        let client = KNOWN.client(command.program());
        let mut own = Self::default();
        let doubtful = own.read(command, client, limit);
        if own.targets.is_empty() && !own.has_unknown {
            // No other host was found, so the words after unknown options are taken as hosts rather than as their
            // values.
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
    fn read<'a>(&mut self, command: &'a SimpleCommand, client: &Client, limit: NestingLimit) -> Vec<&'a str> {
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
                self.possible_host(word);
                doubtful.push(word);
            } else if client.operands == Operands::FirstThenCommand && !operands.is_empty() {
                self.remote_command([word].into_iter().chain(words), limit);
                break;
            } else {
                self.operand(word, command.program(), client, &operands);
                operands.push(word);
            }
        }
        doubtful
    }

    /// Reads one option, taking its value from `words` if it has one. Returns true when it is unknown whether the next
    /// word is the option's value.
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
            self.possible_host(value());
        } else if KNOWN.host_options.has(name) {
            self.host(value());
        } else if is_long && KNOWN.valued_options.has(name)
            || is_commit_message
            || client.is("nmap") && word.starts_with("-o")
        {
            value();
        } else if is_long || client.one_dash && word.len() > 2 {
            self.possible_host(attached.unwrap_or_default());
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
            _ => self.possible_host(word),
        }
    }

    /// In a cluster such as `-sSo`, the first option that takes a value takes the rest, or the next word.
    fn short_options<'a>(&mut self, cluster: &'a str, client: &Client, words: &mut impl Iterator<Item = &'a str>) {
        let takes_value =
            |letter| [&client.valued, &client.hosts, &client.lists].iter().any(|letters| letters.contains(letter));
        let Some((at, letter)) = cluster.char_indices().find(|(_, letter)| takes_value(*letter)) else { return };
        let attached = &cluster[at + 1..];
        let value = if attached.is_empty() { words.next().unwrap_or_default() } else { attached };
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

    fn remote_command<'a>(&mut self, words: impl Iterator<Item = &'a str>, limit: NestingLimit) {
        let command = words.collect::<Vec<_>>().join(" ").replace(UNKNOWN, "${unknown}");
        if limit.hops == 0 || Instant::now() >= limit.until {
            self.has_unknown = true;
            return;
        }
        match shell::parse(&command) {
            Ok(script) => self.script(&script, NestingLimit { hops: limit.hops - 1, ..limit }),
            Err(_) => self.has_unknown = true,
        }
    }

    /// For a word that could be anything: adds the hosts of the URLs in it, or else the word if it plainly is a host.
    fn possible_host(&mut self, word: &str) {
        let urls =
            word.match_indices("://").filter(|(at, _)| !word[..*at].ends_with("file")).map(|(at, _)| &word[at..]);
        let urls: Vec<_> = urls
            .filter_map(|rest| rest.split(|letter: char| letter.is_whitespace() || "'\"),".contains(letter)).next())
            .collect();
        for url in &urls {
            self.host(url);
        }
        let word = without_connection_prefix(word);
        if urls.is_empty() && is_plainly_a_host(word) {
            self.host(word);
        }
    }

    /// Adds a word that the program takes as a host. A short number is a port or a count, and is skipped.
    fn host(&mut self, word: &str) {
        let host = bare_host(word);
        let is_number = host.bytes().all(|byte| byte.is_ascii_digit()) && host.len() < 6 && !word.contains("://");
        if is_number {
            return;
        }
        let entries = match (host.parse(), url::Host::parse(host)) {
            _ if let Some(ends) = octet_range(host) => {
                ipnet::Ipv4Subnets::new(ends.0, ends.1, 0).map(|range| ScopeEntry::Range(range.into())).collect()
            }
            (Ok(entry), _) => vec![entry],
            // Other spellings of an address, such as 0x7f000001.
            (_, Ok(url::Host::Ipv4(address))) => vec![ScopeEntry::Range(std::net::IpAddr::from(address).into())],
            _ => {
                self.has_unknown = true;
                return;
            }
        };
        // Clients disagree on whether a backslash ends the host.
        self.has_unknown |= word.contains('\\');
        self.add(entries);
    }

    fn add(&mut self, entries: Vec<ScopeEntry>) {
        for entry in entries {
            if !self.targets.contains(&entry) {
                self.targets.push(entry);
            }
        }
    }
}

/// The HOST of `/v:HOST`, `//HOST`, `DOMAIN/USER:PASSWORD@HOST`, `tcp:HOST` and `udp:HOST`.
fn without_connection_prefix(word: &str) -> &str {
    let word = word.trim_start_matches("/v:").trim_start_matches("//");
    let word = match word.rsplit_once('@') {
        Some((login, host)) if login.contains('/') && host.parse::<Ipv4Addr>().is_ok() => host,
        _ => word,
    };
    match word.split_at_checked(4) {
        Some((start, host)) if start.eq_ignore_ascii_case("tcp:") || start.eq_ignore_ascii_case("udp:") => host,
        _ => word,
    }
}

fn is_plainly_a_host(word: &str) -> bool {
    match bare_host(word).parse::<ScopeEntry>() {
        // Without a digit it is a path in a program, such as db::add, and no IPv6 address.
        Ok(ScopeEntry::Range(_)) => {
            word.contains(char::is_numeric) && (!word.contains('@') || word.starts_with(char::is_alphabetic))
        }
        Ok(ScopeEntry::Host(name)) => {
            let Some((stem, ending)) = name.rsplit_once('.') else { return false };
            let is_mail_address = word.contains('@') && !word.contains(':');
            KNOWN.domain_endings.has(ending) && !KNOWN.file_stems.has(stem) && !is_mail_address
        }
        Ok(ScopeEntry::Below(_)) | Err(_) => false,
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
    match host.strip_prefix('[') {
        Some(ipv6) => ipv6.split(']').next().unwrap_or_default(),
        None => host.split(':').next().unwrap_or_default(),
    }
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
