//! Hosts, masks and ranges, and how they relate.

use anyhow::Result;
use circlet_core::spelled;
use circlet_core::text::BadValue;
use ipnet::IpNet;
use std::net::IpAddr;

#[derive(Clone, Debug, PartialEq)]
pub enum ScopeEntry {
    Host(String),
    /// `*.example.com`: every subdomain, but not `example.com` itself.
    Below(String),
    Range(IpNet),
}

impl ScopeEntry {
    pub(super) fn covers(&self, target: &Self) -> bool {
        match (self, target) {
            (Self::Range(range), Self::Range(target)) => range.contains(target),
            (Self::Below(parent), Self::Host(name) | Self::Below(name))
                if name.strip_suffix(parent).is_some_and(|rest| rest.ends_with('.')) =>
            {
                true
            }
            _ => self == target,
        }
    }

    /// Whether they have any address in common.
    pub(super) fn meets(&self, other: &Self) -> bool {
        self.covers(other) || other.covers(self)
    }
}

impl std::fmt::Display for ScopeEntry {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Host(name) => name.fmt(formatter),
            Self::Below(name) => write!(formatter, "*.{name}"),
            Self::Range(range) if range.prefix_len() == range.max_prefix_len() => range.addr().fmt(formatter),
            Self::Range(range) => range.fmt(formatter),
        }
    }
}

impl std::str::FromStr for ScopeEntry {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let bare = text.trim().trim_start_matches('[').trim_end_matches([']', '.']);
        if let Ok(range) =
            bare.parse::<IpNet>().or_else(|_| bare.parse::<IpAddr>().map(|address| address.to_canonical().into()))
        {
            return Ok(Self::Range(range.trunc()));
        }
        if bare.contains('.') && bare.chars().all(|letter| letter.is_ascii_digit() || ".-*".contains(letter)) {
            return Err(BadValue::new(text, "an IP address or a CIDR range, such as 192.0.2.0/28"));
        }
        let entry = match bare.strip_prefix("*.") {
            Some(parent) => domain_name(parent).map(Self::Below),
            None => domain_name(bare).map(Self::Host),
        };
        entry.ok_or_else(|| BadValue::new(text, "a host, a mask such as *.example.com, an IP address or a CIDR range"))
    }
}

/// The name in lowercase ASCII, if it is a valid one.
fn domain_name(text: &str) -> Option<String> {
    let Ok(url::Host::Domain(name)) = url::Host::parse(text) else { return None };
    let is_label = |label: &str| {
        !label.is_empty()
            && !label.starts_with('-')
            && label.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter))
    };
    name.split('.').all(is_label).then_some(name)
}

spelled!(ScopeEntry);
