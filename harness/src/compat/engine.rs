//! Released names in `engine`, and the methods of `Engine` that are now those of its fields.

#![allow(deprecated, reason = "released items name each other")]

use super::{Admission, Engine};
use crate::channel::released::{self as telegram, BuiltInTelegram};
use crate::channel::{self, Channel as _, Connector, CountsMembers, ReaderLookup};
use crate::engagement::Engagement;
use crate::extensions::{Manifest, Plugin, SkillFinding};
use crate::home::Home;
use crate::progress::{Outcome, Progress, Watcher};
use crate::recall::import::Item;
use crate::recall::{Evaluation, Search, Training};
use crate::store::Db;
use crate::tools::ToolSpec;
use crate::turn::Session;
use crate::{backup, posts, reports, rooms};
use anyhow::Result;
use circlet_core::address::Address;
use circlet_core::chat_id::{ChatId, MessageId};
use circlet_core::circle::Circle;
use circlet_core::extension::{InstalledPlugin, Skill};
use circlet_core::identity::Identity;
use circlet_core::ids::{InputId, RoomId, TurnId};
use circlet_core::input::Said;
use circlet_core::labels::Labels;
use circlet_core::pass::PassPurpose;
use circlet_core::person::Person;
use circlet_core::policy::{Policy, Tick};
use circlet_core::post::Post;
use circlet_core::record::Record;
use circlet_core::room::Room;
use circlet_core::visibility::Provenance;
use circlet_models::Model;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::sync::CancellationToken;

pub use crate::channel::Inbound;
pub use crate::later::released::Order;
pub use crate::oversight::Explanation;
pub use crate::reports::{Route, Status};
pub use crate::rooms::file_link;
pub use circlet_core::input::MAX_UPLOAD_BYTES;
pub use circlet_core::phrases::help_line;
pub use circlet_core::request::Press;

deprecated! {
    "`cards::RequestCard`" => pub type Card = crate::cards::RequestCard;
    "`ChannelState::account`" => pub const BOT_NAME_KEY: &str = "telegram-username";
    "`ChannelState::fault`" => pub const TELEGRAM_FAULT_KEY: &str = "telegram-fault";
    "`channel::Channel::invitation_url`" =>
    pub fn invitation_url(bot: &str, code: &str) -> String { BuiltInTelegram.invitation_url(bot, code) }
}

impl Engine {
    deprecated! {
        "`Engine::new`" => pub fn open(home: Home) -> Result<Arc<Self>> { Self::new(home, telegram::channels()) }
        "`Engine::without_policy`" =>
        pub fn open_without_policy(home: Home) -> Result<Arc<Self>> { Self::without_policy(home, telegram::channels()) }
        "`engine.channels.connect` and `Engine::start`" =>
        pub fn serve(self: &Arc<Self>, channel: Option<Arc<dyn Channel>>) -> Result<()> {
            if let Some(channel) = channel {
                self.channels.connect(telegram::PREFIX, Arc::new(NumberedConnector(channel)));
            }
            self.start()
        }
        "`backup::write`" =>
        pub fn back_up(&self, path: &Path, with_workspace: bool) -> Result<()> {
            backup::write(self, path, with_workspace)
        }
        "`engine.models.get`" =>
        pub async fn model(&self, name: Option<&str>) -> Arc<Model> { self.models.get(name).await }
        "`engine.reports.status`" => pub fn status(&self) -> Result<Status> { self.reports.status() }
        "`engine.people.holder`" =>
        pub fn holder(&self, purpose: PassPurpose, secret: &str) -> Result<Option<Person>> {
            self.people.holder(purpose, secret)
        }
        "`engine.rooms.hand_in`" =>
        pub fn save_in_inbox(
            &self, room: &Room, said: Provenance, influence: Circle, name: &str, bytes: &[u8],
        ) -> Result<String> {
            rooms::save_in_inbox(self, room, said, &influence.into(), name, bytes)
        }
        "`engine.digests.order_tick`" =>
        pub async fn order_tick(self: &Arc<Self>, tick: Tick) -> Result<()> { self.digests.order_tick(tick).await }

        "`engine.intake.hand_in`" =>
        pub fn admit(&self, db: &Db, inbound: Inbound) -> Result<Admission<InputId>> { self.intake.admit(db, inbound) }
        "`engine.intake.request`" =>
        pub fn request(&self, inbound: Inbound) -> Result<Admission<UnboundedReceiver<Progress>>> {
            self.intake.request(inbound)
        }
        "`engine.intake.is_at_work`" => pub fn is_at_work(&self, room: RoomId) -> bool { self.intake.is_at_work(room) }
        "`engine.intake.stop`" =>
        pub fn stop(&self, db: &Db, room: RoomId, by: &Person) -> Result<bool> {
            self.lanes.activity.stop(db, room, by)
        }

        "`engine.terminal.converse`" =>
        pub async fn converse(
            self: &Arc<Self>, room: &Address, session: Session, text: &str, watcher: Watcher, stop: &CancellationToken,
        ) -> Result<Outcome> {
            self.terminal.converse(room, session.into(), Said { text: text.into(), ..Said::default() }, watcher, stop).await
        }
        "`engine.terminal.compact_session`" =>
        pub async fn compact_session(
            self: &Arc<Self>, room: &Address, session: Session, focus: &str,
        ) -> Result<String> {
            self.terminal.compact_session(room, session.into(), focus).await
        }

        "`engine.oversight.explain`" =>
        pub fn explain(&self, identity: &Identity, tool: &str, arguments: Option<&str>) -> Result<Explanation> {
            self.oversight.explain(identity, tool, arguments)
        }
        "`engine.oversight.readable_path`" =>
        pub fn readable_path(&self, identity: &Identity, path: &str) -> Result<Option<PathBuf>> {
            self.oversight.readable_path(identity, path)
        }
        "`engine.oversight.readable_files`" =>
        pub fn readable_files(&self, identity: &Identity, limit: usize) -> Result<Vec<PathBuf>> {
            self.oversight.readable_files(identity, limit)
        }
        "`engine.oversight.undo`" =>
        pub fn undo(&self, turn: TurnId) -> Result<Vec<String>> { self.oversight.undo(turn) }

        "`engine.tools.all`" => pub fn tools(&self) -> Vec<Arc<ToolSpec>> { self.tools.all() }
        "`engine.tools.offered`" =>
        pub fn tools_for(&self, policy: &Policy, labels: &Labels) -> Vec<Arc<ToolSpec>> {
            self.tools.offered(policy, labels)
        }
        "`engine.mcp.connect`" => pub fn connect_servers(self: &Arc<Self>) -> Result<()> { self.mcp.connect() }

        "`engine.recall.search`" =>
        pub async fn search(self: &Arc<Self>, search: Search) -> Result<Vec<Record>> {
            self.recall.search(search).await
        }
        "`engine.recall.prepare_search`" =>
        pub async fn prepare_search(self: &Arc<Self>) -> Result<()> { self.recall.prepare_search().await }
        "`engine.recall.update_index`" =>
        pub fn update_index(&self, report: &mut dyn FnMut(usize)) -> Result<()> { self.recall.update_index(report) }
        "`engine.recall.clear_index`" => pub fn clear_index(&self) -> Result<()> { self.recall.clear_index() }
        "`engine.recall.embed_more`" =>
        pub async fn embed_more(self: &Arc<Self>) -> Result<usize> { self.recall.embed_more().await }
        "`engine.recall.evaluate`" =>
        pub async fn evaluate(self: &Arc<Self>, path: &Path) -> Result<Evaluation> { self.recall.evaluate(path).await }
        "`engine.recall.import`" =>
        pub fn import(&self, items: Vec<Item>, published_to: Option<Circle>, report: impl FnMut()) -> Result<usize> {
            self.recall.import(items, published_to, report)
        }
        "`engine.recall.purge`" => pub fn purge(&self) -> Result<()> { self.recall.purge() }
        "`engine.recall.train_learner`" =>
        pub fn train_learner(&self) -> Result<Training> { self.recall.train_learner() }

        "`engine.plugins.list`" => pub fn plugins(&self) -> Result<Vec<InstalledPlugin>> { self.plugins.list() }
        "`engine.plugins.load`" => pub fn load_plugin(&self, name: &str) -> Result<Plugin> { self.plugins.load(name) }
        "`engine.plugins.install`" =>
        pub fn install_plugin(&self, path: &Path) -> Result<Manifest> { Ok(self.plugins.install(path)?) }
        "`engine.plugins.activate`" =>
        pub fn activate_plugin(&self, name: &str) -> Result<Manifest> { Ok(self.plugins.activate(name)?) }
        "`engine.plugins.deactivate`" =>
        pub fn deactivate_plugin(&self, name: &str) -> Result<()> { Ok(self.plugins.deactivate(name)?) }
        "`engine.plugins.uninstall`" =>
        pub fn uninstall_plugin(&self, name: &str) -> Result<()> { Ok(self.plugins.uninstall(name)?) }

        "`engine.skills.folder`" => pub fn skill_folder(&self, name: &str) -> PathBuf { self.skills.folder(name) }
        "`engine.skills.findings`" =>
        pub fn skill_findings(&self, name: &str) -> Result<Vec<SkillFinding>> { self.skills.findings(name) }
        "`engine.skills.install`" =>
        pub fn install_skill(&self, path: &Path, circle: Circle) -> Result<(Skill, Vec<SkillFinding>)> {
            Ok(self.skills.install(path, circle)?)
        }
        "`engine.skills.approve`" =>
        pub fn approve_skill(&self, name: &str, circle: Option<Circle>) -> Result<Skill> {
            Ok(self.skills.approve(name, circle)?)
        }
        "`engine.skills.remove`" =>
        pub fn remove_skill(&self, name: &str) -> Result<()> { Ok(self.skills.remove(name)?) }

        "`engine.engagements.begin`" =>
        pub fn begin_engagement(&self, engagement: Engagement) -> Result<Engagement> {
            self.engagements.begin(engagement)
        }
        "`engine.engagements.end`" =>
        pub fn end_engagement(&self) -> Result<Option<Engagement>> { self.engagements.end() }
        "`engine.engagements.verify`" =>
        pub fn verify_engagements(&self) -> Result<Vec<(String, i64)>> { self.engagements.verify() }
    }
}

impl Db<'_> {
    deprecated! {
        "`engine.reports.route`" => pub fn route(&self, id: TurnId) -> Result<Route> { reports::route(self, id) }
        "`engine.intake.take_updates`, which answers what it cannot take" =>
        pub fn tell(&self, room: &Room, text: String) -> Result<()> { posts::tell(self, room, text) }
    }
}

/// A connection to Telegram, in Telegram's numbers.
#[deprecated = "use `channel::Connector`"]
#[async_trait::async_trait]
pub trait Channel: Send + Sync {
    /// Whether people outside the group can read it.
    async fn is_public(&self, group: i64) -> Result<bool>;

    /// Members of the group, without the bot.
    async fn member_count(&self, group: i64) -> Result<usize>;

    async fn is_member(&self, group: i64, person: &Identity) -> Result<bool>;

    async fn download(&self, handle: &str) -> Result<Vec<u8>>;

    fn watch(&self, room: &Address, turn: TurnId) -> Watcher;

    async fn deliver(&self, delivery: Delivery<'_>) -> Result<(), Undelivered>;
}

#[deprecated = "use `channel::Delivery`"]
pub struct Delivery<'a> {
    pub to: &'a Address,
    pub post: &'a Post,
    pub parts_done: u32,
    pub card: Option<i64>,
    pub sent: &'a (dyn Fn(i64, bool) + Sync),
}

#[deprecated = "use `channel::Undelivered`"]
#[derive(Debug)]
pub enum Undelivered {
    Later(String, Option<Duration>),
    Never(String),
    Moved(i64),
}

/// Lets a released [`Channel`] serve as a [`Connector`].
struct NumberedConnector(Arc<dyn Channel>);

#[async_trait::async_trait]
impl Connector for NumberedConnector {
    fn readers(&self) -> ReaderLookup<'_> {
        ReaderLookup::Counted(self)
    }

    async fn download(&self, handle: &str) -> Result<Vec<u8>> {
        self.0.download(handle).await
    }

    fn watch(&self, room: &Address, turn: TurnId) -> Watcher {
        self.0.watch(room, turn)
    }

    async fn deliver(&self, delivery: channel::Delivery<'_>) -> Result<(), channel::Undelivered> {
        let channel::Delivery { to, post, parts_done, card, sent, .. } = delivery;
        let card = card.and_then(|card| card.0.parse().ok());
        let sent = &|message: i64, is_last| sent(MessageId::new(message), is_last);
        self.0.deliver(Delivery { to, post, parts_done, card, sent }).await.map_err(|failure| match failure {
            Undelivered::Later(why, wait) => channel::Undelivered::Later(why, wait),
            Undelivered::Never(why) => channel::Undelivered::Never(why),
            Undelivered::Moved(chat) => channel::Undelivered::Moved(telegram::room(chat)),
        })
    }
}

#[async_trait::async_trait]
impl CountsMembers for NumberedConnector {
    async fn is_public(&self, group: &ChatId) -> Result<bool> {
        self.0.is_public(group_number(group)?).await
    }

    async fn member_count(&self, group: &ChatId) -> Result<usize> {
        self.0.member_count(group_number(group)?).await
    }

    async fn is_member(&self, group: &ChatId, person: &Identity) -> Result<bool> {
        self.0.is_member(group_number(group)?, person).await
    }
}

fn group_number(group: &ChatId) -> Result<i64> {
    Ok(format!("-{group}").parse()?)
}
