//! A second chat service, for tests alone. Its ids are text, and it has no buttons, edits or threads.

use super::{Club, wait_for};
use anyhow::{Result, bail};
use circlet::channels::{ChannelAdapter, ChannelConnection};
use circlet::checks::Check;
use circlet_core::address::Address;
use circlet_core::chat_command::ChatCommand;
use circlet_core::chat_id::{ChatId, MessageId};
use circlet_core::identity::Identity;
use circlet_core::ids::TurnId;
use circlet_core::input::{Input, Said};
use circlet_core::post::Content;
use circlet_harness::channel::{
    Capabilities, Channel, ChannelProfile, ChatEvent, Connector, Delivery, Inbound, ListsMembers, ReaderLookup,
    Undelivered, Update,
};
use circlet_harness::config::Config;
use circlet_harness::engine::Engine;
use circlet_harness::home::Home;
use circlet_harness::progress::Watcher;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use tokio::sync::mpsc;

const PROFILE: ChannelProfile = ChannelProfile {
    prefix: "pager",
    key: "pager",
    title: "Pager",
    capabilities: Capabilities { buttons: false, edits: false, threads: false, max_length: 1000, max_press: 0 },
};

#[derive(Clone, Default)]
pub struct Pager {
    incoming: Arc<Mutex<Option<mpsc::UnboundedSender<Update>>>>,
    sent: Arc<Mutex<Vec<(Address, String)>>>,
    groups: Arc<Mutex<HashMap<ChatId, Vec<Identity>>>>,
}

/// Serves a club's home from this process, with the pager beside the program's own channels.
pub struct PagedServer {
    pub engine: Arc<Engine>,
    _server: circlet::serve::RunningCirclet,
    pub runtime: tokio::runtime::Runtime,
}

impl Pager {
    pub fn user(id: &str) -> Identity {
        Identity::chat(PROFILE.prefix, id)
    }

    pub fn serve(&self, club: &Club) -> PagedServer {
        let mut adapters = circlet::channels::installed();
        adapters.push(Arc::new(self.clone()));
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let engine =
            Engine::new(Home::open(&club.home("")).unwrap(), circlet::channels::registry(&adapters).unwrap()).unwrap();
        let server = runtime.block_on(circlet::serve::RunningCirclet::start(&engine, &adapters)).unwrap();
        PagedServer { engine, _server: server, runtime }
    }

    pub fn set_members(&self, group: &str, members: &[&Identity]) -> Address {
        self.groups.lock().insert(ChatId::new(group), members.iter().copied().cloned().collect());
        Address::group(PROFILE.prefix, group)
    }

    pub fn say(&self, who: &Identity, room: &Address, text: &str) {
        let id = super::word();
        let said = Said { message: Some(MessageId::new(&id)), ..Said::text(text) };
        let input = ChatCommand::parse(text).map_or(Input::Request(said), Input::Command);
        let inbound = Box::new(Inbound { room: room.clone(), ..Inbound::direct(who, input) });
        let update = Update { key: id, events: vec![ChatEvent::Message { inbound, replies_to: None }] };
        self.incoming.lock().as_ref().unwrap().send(update).unwrap();
    }

    pub fn find(&self, room: &Address, words: &str) -> Option<String> {
        self.sent.lock().iter().find(|(to, text)| to == room && text.contains(words)).map(|(_, text)| text.clone())
    }

    #[track_caller]
    pub fn expect(&self, room: &Address, words: &str) -> String {
        wait_for(words, || self.find(room, words))
    }
}

#[async_trait::async_trait]
impl Channel for Pager {
    fn profile(&self) -> ChannelProfile {
        PROFILE
    }

    fn check_config(&self, config: &Config) -> Result<()> {
        config.channel::<HashMap<String, String>>(PROFILE.key).map(drop)
    }

    fn read_user_id(&self, typed: &str) -> Result<ChatId, &'static str> {
        if typed.starts_with('@') { Ok(ChatId::new(typed)) } else { Err("a handle that begins with @") }
    }

    fn is_individual(&self, _: &ChatId) -> bool {
        true
    }

    async fn find_account(&self, config: &Config) -> Result<Option<String>> {
        Ok(config.channel::<HashMap<String, String>>(PROFILE.key)?.remove("account"))
    }

    fn invitation_url(&self, account: &str, code: &str) -> String {
        format!("pager://{account}/{code}")
    }
}

#[async_trait::async_trait]
impl ChannelAdapter for Pager {
    fn connect(&self, engine: &Arc<Engine>) -> Result<Option<ChannelConnection>> {
        let (sender, mut updates) = mpsc::unbounded_channel();
        *self.incoming.lock() = Some(sender);
        let engine = engine.clone();
        let receive = Box::pin(async move {
            while let Some(update) = updates.recv().await {
                engine.intake.take_updates(PROFILE, vec![update]).await.unwrap();
            }
        });
        Ok(Some(ChannelConnection { connector: Arc::new(self.clone()), receive, webhooks: axum::Router::new() }))
    }

    async fn check(&self, _: &Engine) -> Result<Vec<Check>> {
        Ok(Vec::new())
    }
}

#[async_trait::async_trait]
impl ListsMembers for Pager {
    async fn members(&self, group: &ChatId) -> Result<Option<Vec<Identity>>> {
        Ok(self.groups.lock().get(group).cloned())
    }
}

#[async_trait::async_trait]
impl Connector for Pager {
    fn readers(&self) -> ReaderLookup<'_> {
        ReaderLookup::Listed(self)
    }

    async fn download(&self, _: &str) -> Result<Vec<u8>> {
        bail!("a pager has no files")
    }

    fn watch(&self, _: &Address, _: TurnId) -> Watcher {
        Watcher::default()
    }

    async fn deliver(&self, delivery: Delivery<'_>) -> Result<(), Undelivered> {
        let text = match &delivery.post.content {
            Content::Markdown(text) | Content::Plain(text) => text.clone(),
            Content::File { copy, .. } => std::fs::read_to_string(copy).unwrap(),
            Content::Card { .. } | Content::Closing { .. } => {
                return Err(Undelivered::Never("it has no buttons and no edits".into()));
            }
        };
        self.sent.lock().push((delivery.to.clone(), text));
        (delivery.sent)(MessageId::new(super::word()), true);
        Ok(())
    }
}
