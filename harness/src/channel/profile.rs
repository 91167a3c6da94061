//! What is true of a chat service whether or not it is set up.

use crate::config::Config;
use anyhow::Result;
use circlet_core::chat_id::ChatId;

#[async_trait::async_trait]
pub trait Channel: Send + Sync {
    fn profile(&self) -> ChannelProfile;

    /// Reads its table of the config, and looks its secrets up so that they are masked from the start.
    fn check_config(&self, config: &Config) -> Result<()>;

    /// The one spelling of a user's id that a person has typed. The error says what an id looks like.
    fn read_user_id(&self, typed: &str) -> Result<ChatId, &'static str>;

    /// False for an id that many people share, such as a group's when an admin writes in its name.
    fn is_individual(&self, user: &ChatId) -> bool;

    /// Asks the service for the name of circlet's account there. `None` when the channel is not set up.
    async fn find_account(&self, config: &Config) -> Result<Option<String>>;

    /// A link that has whoever opens it send `/start CODE` to that account.
    fn invitation_url(&self, account: &str, code: &str) -> String;
}

#[derive(Clone, Copy, Debug)]
pub struct ChannelProfile {
    /// Begins its identities and addresses. It is stored, so it never changes.
    pub prefix: &'static str,
    /// Names its table in the config, and its entries in the status and the metrics.
    pub key: &'static str,
    /// What people call it.
    pub title: &'static str,
    pub capabilities: Capabilities,
}

/// The harness makes up for what a service lacks, so a connector is handed only what it can show.
#[derive(Clone, Copy, Debug)]
pub struct Capabilities {
    /// Without them, a card lists the commands that answer it.
    pub buttons: bool,
    /// Without them, the ruling on a card is a new message.
    pub edits: bool,
    /// Without them, all of a chat's talk is one conversation.
    pub threads: bool,
    /// Of one message, in UTF-16 units. A call too long for one card is attached as a file.
    pub max_length: usize,
    /// Of a button's data, in bytes. A card with a longer one lists the commands that answer it.
    pub max_press: usize,
}
