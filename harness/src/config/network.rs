//! Network ranges, as the config spells them.

use anyhow::Result;
use circlet_core::text::BadValue;
use serde::Deserialize;

/// An IP address or a CIDR range.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Network(pub ipnet::IpNet);

impl TryFrom<String> for Network {
    type Error = BadValue;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let network = text.trim().parse().or_else(|_| text.trim().parse::<std::net::IpAddr>().map(Into::into));
        network.map(Self).map_err(|_| Self::Error::new(&text, "an IP address or a range such as 192.168.1.0/24"))
    }
}
