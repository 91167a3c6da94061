//! Uses the crate as a caller of the released API would.

#![allow(deprecated, reason = "the released API is what is tested")]

use crate::config::{Config, TelegramConfig};
use crate::engine::{BOT_NAME_KEY, Channel, Delivery, Order, Undelivered};
use crate::guard::{Examiner, Parsed, Permit, Rule, Verdict};
use crate::model::Call;
use crate::policy::LivePolicy;
use crate::schedule::When;
use crate::store::{self, Errand, Parcel, Purpose, TurnId};
use crate::time::HOUR;
use crate::trust::Change;
use crate::turn::Watcher;
use crate::{Address, Circle, Engine, Home, Identity, Labels, tools};
use anyhow::{Result, bail};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc;

/// Compiles only if every name resolves in its module.
macro_rules! paths {
    ($($($module:ident)::+ { $($name:ident)* })*) => { $(paths!(@in ($($module)::+) $($name)*);)* };
    (@in ($($module:tt)*) $($name:ident)*) => {
        #[allow(unused_imports, reason = "naming them is the test")]
        use $($module)*::{$($name as _),*};
    };
}

paths! {
    crate { Address Circle Labels Engine Home Identity }
    crate::audit { CHAIN Event details }
    crate::backup { restore }
    crate::bench { Case Suite Blame Graded Comparison Report compare Fingerprint Plan }
    crate::chain { Chain }
    crate::config {
        ActionConfig Parameter ParameterKind Effort ModelConfig Prices Provider Span BOT_TOKEN_VARIABLE Config
        TelegramConfig HttpConfig LearnerMode EmbeddingApi MemoryConfig WebConfig MediaConfig TranscriptionConfig
        DigestConfig McpConfig Environment names_a_secret WebUrl Network
    }
    crate::config::toml_file { read decode overlay Span }
    crate::cues { Cue depth is_question }
    crate::engagement { Entry Engagement Standing Finding log_of }
    crate::engine {
        Admission Inbound Unadmitted Card Press Channel Delivery Undelivered help_line MAX_UPLOAD_BYTES file_link
        Explanation Route Status Order Engine Screen BOT_NAME_KEY TELEGRAM_FAULT_KEY invitation_url
    }
    crate::guard {
        CommandLine Destination Examined Examiner Parsed Release Subject PERSONAL_COMMANDS circlet_words Map Effect
        Decision Rule Mode Verdict Refusal Permit Reach Request Question Situation
    }
    crate::guard::paths { Map is_kernel_view is_under common resolve }
    crate::heap { share_one_arena }
    crate::home { Home private_folder private_file write_private }
    crate::hub { Refused folder_of lock fetch progress sha256_of }
    crate::input { MAX_TEXT_BYTES Input Said Quote Medium Attachment AttachmentSource CommandName Command }
    crate::mask { remember secrets single_words is_key_letter is_in }
    crate::model {
        Abilities Fault FaultKind Caller Answer Call Message Opaque Picture Usage bytes_for estimate_tokens Request
        Listener Model Models
    }
    crate::model::hygiene {
        TIME_HEADING has_unopened_reasoning visible visible_so_far written_calls has_cjk mend_punctuation
    }
    crate::net { builder is_loopback client describe read_some json with_key }
    crate::phrases { Language Phrase explain }
    crate::plugins { Hook Manifest Server Plugin Installed }
    crate::policy { Tick Depth Policy TickRules DepthRules Row ApprovalRules Protected TerminalRules LivePolicy }
    crate::recall { Evaluation Learner Training Search }
    crate::recall::import { Item Form Voice read }
    crate::sandbox { TURN_VARIABLE Rights Support support Confined confine }
    crate::sandbox::process { MAX_OUTPUT_BYTES command Options Finished run Session }
    crate::schedule { MIN_INTERVAL Cron When }
    crate::shell { MAX_BYTES MAX_DEPTH UNKNOWN Unparsed Script Simple parse }
    crate::skills { Finding Skill }
    crate::store {
        Approval ApprovalId Ruling Head InputId Lane Waiting Job JobId JobState Button MadeFor Outgoing Parcel Post
        Pass PassId Purpose Person Draft Exchange InboxFile Record RecordId Role Reason Room RoomId Errand Task TaskId
        CallEntry HookRun Turn TurnFilter TurnId TurnState Spend Tally Wake Store Db is_fault
    }
    crate::text {
        BadValue decode decode_lossily read_file read_optional lists excerpt cut_middle join_cut reveal fits sha256
        random_hex
    }
    crate::time { MINUTE HOUR DAY Moment parse_zone Clock }
    crate::tools { open_file MAX_FILE_BYTES preview describe_record Origin Spec builtin }
    crate::tools::mcp { Servers Report }
    crate::trust { SIGN_IN_LIFE SESSION_LIFE Change }
    crate::turn { Frame Purpose Ending Outcome Progress Watcher Desk Session }
    crate::visibility { Kind Provenance Viewer Filing }
    circlet_memory { Files Index contains_phrase words_of Shelf Entry Source Query Hit }
    circlet_memory::embed { has_runtime DEFAULT_MODEL Recipe Embedder Prefixes }
}

#[test]
fn the_released_methods_resolve() {
    macro_rules! methods {
        ($owner:ty: $($name:ident)*) => { $(let _ = <$owner>::$name;)* };
    }
    methods!(store::Db:
        change_trust create_token create_metrics_token holder invite sign_in_code sign_in engagement log_engaged card
        press introduce jobs_seen_by cancel_job follow_up news_for route cancel_task forget announce notices skills
        approval pending_approvals chain_head inbox_size job open_jobs clear_meta first_time tell outbox_size
        record_shown_by valid_pass passes person listed_people recent_strangers people_from owners has_telegram_owner
        seen record records_after records_in last_word_of room known_room room_at direct_room groups terminal_sessions
        set_title members note_membership viewer viewer_of clean move_group sees_task steps calls hook_runs
        spending_since
    );
    methods!(Engine:
        back_up plugins load_plugin install_plugin activate_plugin deactivate_plugin uninstall_plugin holder
        freeze_bench begin_engagement end_engagement verify_engagements admit request order_tick serve open
        open_without_policy model screens shut_down save_in_inbox status explain readable_path readable_files undo
        converse compact_session is_at_work stop evaluate purge search update_index prepare_search clear_index
        embed_more skill_folder skill_findings install_skill approve_skill remove_skill connect_servers tools tools_for
    );
    methods!(LivePolicy: load unchecked current);
    methods!(Verdict: call summary);
    methods!(Permit: call);
    let _ = |engine: &Engine| engine.import(Vec::new(), None, || ());
    let _ = async |engine: &Engine, plan: crate::bench::Plan| engine.run_bench(plan, |_, _| ()).await;
}

const OWNER: Identity = Identity::Terminal;

/// The model is a listener that never answers, so that nothing looks for a real one.
fn home(telegram: &str) -> (Home, impl Sized + use<>) {
    let folder = tempfile::tempdir().unwrap();
    let model = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", model.local_addr().unwrap());
    let config = format!(
        "model = {{ base_url = '{url}', name = 'm', timeout = '10ms', context_length = 9000 }}
        memory.embedder = 'none'
        [telegram]
        api_url = '{url}'
        {telegram}"
    );
    std::fs::write(folder.path().join("config.toml"), config).unwrap();
    (Home::open(folder.path()).unwrap(), (folder, model))
}

fn user(id: i64) -> Identity {
    format!("tg:{id}").parse().unwrap()
}

#[test]
fn the_telegram_table_is_read_and_checked() {
    let (good, _kept) = home("pace = false");
    assert!(!Config::load(&good).unwrap().channel::<TelegramConfig>("telegram").unwrap().pace);
    assert!(Engine::open_without_policy(good).is_ok());

    let (bad, _kept) = home("paec = false");
    assert!(Config::load(&bad).is_err());
    assert!(Engine::open(bad).is_err());
}

#[test]
fn a_telegram_user_is_placed_and_schedules_a_task() -> Result<()> {
    let (home, _kept) = home("");
    let engine = Engine::open(home)?;
    let policy = engine.policy();
    engine.store.write(|db| {
        db.change_trust(&OWNER, &user(101), Change::place(Circle::Board))?;
        let person = db.person(&user(101))?;
        assert_eq!(person.circle, Circle::Board);

        let when = When { in_seconds: Some(3600), at: None, cron: None };
        let zone = engine.config.timezone;
        let order = Order { errand: Errand::Reminder, text: "tea".into(), when, zone, origin: None };
        let (room, labels) = (db.direct_room(&person.identity)?, Labels::new(person.circle, person.circle));
        let task = db.schedule(&policy, &person, &room, &labels, order)?;
        assert_eq!(db.task(task.id)?.map(|task| task.text).as_deref(), Some("tea"));

        let viewer = db.viewer_of(&person, &policy)?;
        assert!(db.cancel_task(task.id, &person.identity, false, &viewer)?);
        assert!(!db.cancel_task(task.id, &person.identity, false, &viewer)?);
        Ok(())
    })
}

#[test]
fn the_delegates_check_who_asks() -> Result<()> {
    let (home, _kept) = home("");
    Engine::open(home)?.store.write(|db| {
        let place = |by: &Identity, id| db.change_trust(by, &user(id), Change::place(Circle::Board)).is_ok();
        assert!(place(&OWNER, 101));
        assert!(!place(&user(101), 102), "only an owner places");
        assert!(!place(&OWNER, 777_000), "many people share this id");

        assert!(db.invite(&user(101), Circle::Board).is_err());
        assert!(db.valid_pass(Purpose::Invitation, &db.invite(&OWNER, Circle::Board)?)?.is_some());

        db.sign_in(&db.sign_in_code(&user(101), &user(101), HOUR)?)?;
        let revoke = |by: &Identity| db.revoke(by, Purpose::ALL, |_| true).unwrap();
        assert_eq!([revoke(&user(102)), revoke(&user(101)), revoke(&OWNER)], [0, 1, 1]);
        Ok(())
    })
}

#[test]
fn the_bots_name_reaches_the_status() -> Result<()> {
    let (home, _kept) = home("");
    let engine = Engine::open(home)?;
    engine.store.write(|db| db.set_meta(BOT_NAME_KEY, "circlet_bot"))?;
    assert_eq!(engine.store.read(|db| db.meta::<String>(BOT_NAME_KEY))?.as_deref(), Some("circlet_bot"));
    assert_eq!(engine.status()?.channels[0].account.as_deref(), Some("circlet_bot"));
    Ok(())
}

#[test]
fn a_call_is_examined_and_previewed() -> Result<()> {
    let (home, _kept) = home("");
    let engine = Engine::open(home)?;
    let call = Call::new("write", &serde_json::json!({"path": "note.txt", "content": "tea"}));
    assert_eq!(Parsed::new(None, &call).err().map(|refusal| refusal.rule), Some(Rule::UnknownTool));

    let map = &crate::paths::map(&engine.home, &engine.home.workspace(), "inbox", &engine.policy());
    let parsed = Parsed::new(tools::builtin("write"), &call).ok().unwrap();
    let examine = |db: &store::Db| Ok(Examiner { db, map, known_urls: &[], engagement: None }.examine(parsed).ok());
    assert_eq!(tools::preview(&engine.store.read(examine)?.unwrap())?, (String::new(), "tea".into()));
    Ok(())
}

/// Says that the group -1 has moved to -2, and reports each text that it is handed.
struct Messenger(mpsc::UnboundedSender<String>);

#[async_trait::async_trait]
impl Channel for Messenger {
    async fn is_public(&self, _: i64) -> Result<bool> {
        Ok(true)
    }

    async fn member_count(&self, _: i64) -> Result<usize> {
        Ok(0)
    }

    async fn is_member(&self, _: i64, _: &Identity) -> Result<bool> {
        Ok(false)
    }

    async fn download(&self, _: &str) -> Result<Vec<u8>> {
        bail!("it has no files")
    }

    fn watch(&self, _: &Address, _: TurnId) -> Watcher {
        Watcher::default()
    }

    async fn deliver(&self, delivery: Delivery<'_>) -> Result<(), Undelivered> {
        if let Parcel::Plain(text) = &delivery.post.content {
            self.0.send(format!("{}: {text}", delivery.to)).unwrap();
        }
        if delivery.to.to_string() == "tg:-1" {
            return Err(Undelivered::Moved(-2));
        }
        (delivery.sent)(7, true);
        Ok(())
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_released_channel_is_handed_posts() -> Result<()> {
    let (home, _kept) = home("");
    let engine = Engine::open(home)?;
    let (sender, mut handed) = mpsc::unbounded_channel();
    engine.serve(Some(Arc::new(Messenger(sender))))?;
    engine.store.write(|db| db.tell(&db.room_at(&"tg:-1".parse()?)?, "tea".into()))?;
    for expected in ["tg:-1: tea", "tg:-2: tea"] {
        assert_eq!(tokio::time::timeout(Duration::from_secs(20), handed.recv()).await?.as_deref(), Some(expected));
    }
    engine.shut_down();
    Ok(())
}
