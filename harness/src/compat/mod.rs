//! The public paths of release 0.1, as re-exports and deprecated delegates. Nothing else in the workspace uses them.
//!
//! This file holds the crate's root names and the modules that no longer exist. Every other file here is named after a
//! module that still exists, and is mounted there as `released`. It may use only what that module could use.
//!
//! A renamed struct is a deprecated alias. A renamed enum or tuple struct is a re-export, because variants cannot be
//! imported through an alias and a constructor cannot be called through one.

/// Deprecates each item in favour of the name before its arrow.
macro_rules! deprecated {
    ($($successor:literal => $item:item)*) => {
        $(#[deprecated = concat!("use ", $successor)] $item)*
    };
}

#[cfg(test)]
mod tests;

pub use crate::engine::Engine;
pub use crate::home::Home;
pub use circlet_core::address::Address;
pub use circlet_core::circle::Circle;
pub use circlet_core::identity::Identity;
pub use circlet_core::labels::Labels;
pub use circlet_core::{mask, phrases, schedule};
pub use circlet_models::{hub, net};

pub mod input {
    pub use circlet_core::chat_command::CommandName;
    pub use circlet_core::input::{Attachment, AttachmentSource, Input, MAX_TEXT_BYTES, Medium, Quote, Said};

    deprecated! {
        "`circlet_core::chat_command::ChatCommand`" => pub type Command = circlet_core::chat_command::ChatCommand;
    }
}

pub mod model {
    pub use circlet_core::message::{Answer, Call, Message, Opaque, Picture, Usage, bytes_for, estimate_tokens};
    pub use circlet_models::{Abilities, Caller, Fault, FaultKind, Model, Models};

    deprecated! {
        "`circlet_models::ModelRequest`" => pub type Request<'a> = circlet_models::ModelRequest<'a>;
        "`circlet_models::TextListener`" => pub type Listener<'a> = circlet_models::TextListener<'a>;
    }

    pub mod hygiene {
        pub use circlet_core::text::has_cjk;
        pub use circlet_models::hygiene::*;
    }
}

pub mod plugins {
    pub use crate::extensions::{Hook, Manifest, Plugin};

    deprecated! {
        "`extensions::DeclaredServer`" => pub type Server = crate::extensions::DeclaredServer;
        "`circlet_core::extension::InstalledPlugin`" => pub type Installed = circlet_core::extension::InstalledPlugin;
    }
}

pub mod policy {
    use crate::config::Config;
    use crate::tools::builtin::could_exist;
    use anyhow::Result;
    use std::path::PathBuf;

    pub use crate::policy_file::LivePolicy;
    pub use circlet_core::policy::{
        ApprovalRules, Depth, DepthRules, Policy, Protected, TerminalRules, Tick, TickRules,
    };

    deprecated! {
        "`circlet_core::policy::PolicyRow`" => pub type Row = circlet_core::policy::PolicyRow;
    }

    impl LivePolicy {
        deprecated! {
            "`LivePolicy::open`" =>
            pub fn load(path: PathBuf, config: &Config) -> Result<Self> { Self::open(path, config, could_exist) }
            "`LivePolicy::open_unchecked`" =>
            pub fn unchecked(path: PathBuf) -> Result<Self> { Self::open_unchecked(path, could_exist) }
        }
    }
}

pub mod sandbox {
    pub use circlet_sandbox::{Confined, Rights, Support, TURN_VARIABLE, confine, support};

    pub mod process {
        pub use circlet_sandbox::process::{Finished, MAX_OUTPUT_BYTES, command, run};

        deprecated! {
            "`circlet_sandbox::process::RunOptions`" => pub type Options<'a> = circlet_sandbox::process::RunOptions<'a>;
            "`circlet_sandbox::process::ProcessTree`" => pub type Session = circlet_sandbox::process::ProcessTree;
        }
    }
}

pub mod shell {
    pub use circlet_core::guard::{Script, UNKNOWN};
    pub use circlet_sandbox::shell::{MAX_BYTES, MAX_DEPTH, Unparsed, parse};

    deprecated! {
        "`circlet_core::guard::SimpleCommand`" => pub type Simple = circlet_core::guard::SimpleCommand;
    }
}

pub mod skills {
    pub use circlet_core::extension::Skill;

    deprecated! {
        "`extensions::SkillFinding`" => pub type Finding = crate::extensions::SkillFinding;
    }
}

pub mod text {
    pub use crate::disk::{read_file, read_optional};
    pub use crate::random::hex as random_hex;
    pub use circlet_core::text::*;
}

pub mod time {
    pub use crate::clock::Clock;
    pub use circlet_core::time::{DAY, HOUR, MINUTE, Moment, parse_zone};
}

pub mod trust {
    pub use crate::people::{SESSION_LIFE, SIGN_IN_LIFE, TrustChange as Change};
}

pub mod visibility {
    pub use circlet_core::visibility::{Filing, PlaceKind as Kind, Provenance, Viewer};
}
