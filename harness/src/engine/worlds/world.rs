//! Plays a story on a real engine. No lane is started: the world takes their steps itself, one at a time.

use super::model::Outside;
use super::reference::WIDENED_POLICY;
use super::service::ChatService;
use super::society::{PREFIX, address, identity};
use super::story::*;
use super::truth::{SharedTruth, Truth, WatchedTurn};
use super::words::{Home, TOPIC, Word};
use crate::background::Next;
use crate::channel::Channels;
use crate::engine::{Engine, timer};
use crate::installation::{self, Installation};
use crate::people::TrustChange;
use crate::policy_file::LivePolicy;
use crate::progress::Progress;
use crate::tools::builtin;
use crate::{home, rooms, store};
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::TurnId;
use circlet_core::job::JobState;
use circlet_core::time::Moment;
use circlet_core::turn_log::TurnFilter;
use circlet_models::Models;
use parking_lot::{Mutex, MutexGuard};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc::UnboundedReceiver;

const START: Moment = Moment(1_800_000_000_000);
const RESOURCE: &str = "printer";

pub const HOOK_SECRET: &str = "known-to-the-relay";

const CONFIG: &str = "
memory = { embedder = 'none', learner = 'off' }
digest.send_at = '08:00:00'
web.searxng_url = 'https://search.test'
[actions]
trusted = { description = 'd', command = ['echo', '{text}'], parameters.text = {} }
untrusted = { description = 'd', command = ['echo', '{text}'], parameters.text = {}, trusted = false }
queued = { description = 'd', command = ['echo', '{text}'], parameters.text = {}, resource = 'printer' }
";
const POLICY: &str = "
tick.min.gather = '0s'
terminal.write = []
";

pub struct PlayedWorld {
    pub truth: SharedTruth,
    pub engine: Arc<Engine>,
    pub now: Moment,
    /// The turns that are parked, or were cut off by a restart.
    pub unfinished: HashMap<TurnId, WatchedTurn>,
    pub agents: HashMap<Who, AgentMemory>,
    pub has_outage: bool,
}

/// What an agent keeps, and sends again with its next request.
#[derive(Default)]
pub struct AgentMemory {
    pub shown: Vec<Word>,
    pub last_spoke: Moment,
    pub line: Option<UnboundedReceiver<Progress>>,
    pub parked: Vec<TurnId>,
}

/// Plays until the story ends or a promise is broken.
pub async fn play(story: &Story, is_narrated: bool) -> SharedTruth {
    let folder =
        tempfile::Builder::new().prefix("circlet-world-").tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir());
    let folder = folder.unwrap();
    // The folder's name is in some prompts, where it must not be taken for a word.
    if Word::all_in(&folder.path().to_string_lossy()).next().is_some() {
        return Box::pin(play(story, is_narrated)).await;
    }
    let mut world = PlayedWorld::new(&story.setting, home::Home::open(folder.path()).unwrap(), is_narrated).unwrap();
    world.open_groups(&story.setting).await.unwrap();
    for step in &story.steps {
        world.truth().steps_taken += 1;
        if let Err(error) = world.take(step).await {
            world.truth().note_breach(format!("Circlet failed: {error:#}"));
        }
        if world.truth().breach.is_some() {
            break;
        }
    }
    let last =
        world.engine.installation.store.read(|db| store::turns::list(db, &TurnFilter::default(), 1)).unwrap().pop();
    world.truth().tally.insert("turns", last.map_or(0, |turn| turn.id.0 as u64));
    world.truth
}

fn install(home: home::Home, truth: &SharedTruth) -> Result<Arc<Installation>> {
    let service = Arc::new(ChatService(truth.clone()));
    let channels = Channels::new(vec![service.clone()])?;
    channels.connect(PREFIX, service);
    let config = installation::read_config(&home, &channels)?;
    let policy = LivePolicy::open(home.policy(), &config, builtin::could_exist)?;
    let installation = Installation::open(home, config, channels, policy)?;
    installation.clock.set(START);
    installation.store.move_into_memory()?;
    // Wakes go nowhere, since the world looks for work itself.
    drop(installation.store.listen());
    Ok(installation)
}

/// Of an earlier engine, it has only what is in the store and the workspace.
pub fn start_engine(installation: Arc<Installation>, truth: &SharedTruth) -> Arc<Engine> {
    let for_model = truth.clone();
    let models = Models::scripted(&installation.config, Box::new(move |request| for_model.lock().answer(request)));
    Engine::wire(installation, Arc::new(models), Some(Arc::new(Outside(truth.clone()))))
}

impl PlayedWorld {
    fn new(setting: &Setting, home: home::Home, is_narrated: bool) -> Result<Self> {
        let context = if setting.has_small_context { 4200 } else { 100_000 };
        let model = format!(
            "model = {{ base_url = 'https://model.test', name = 'm', vision = false, context_length = {context} }}"
        );
        let hooks = HOOKED.iter().zip(0..).map(|(venue, name)| {
            let room = address(*venue);
            format!("[webhook.{name}]\nscheme = 'github'\nsecret_env = 'HOOK'\nprompt = 'see to it'\nroom = '{room}'\n")
        });
        std::fs::write(home.config(), model + CONFIG + &hooks.collect::<String>())?;
        std::fs::write(home.secrets(), format!("HOOK = '{HOOK_SECRET}'"))?;
        let two_owners = if setting.has_two_owners { "approvals.two_owners.tools = ['action_trusted']" } else { "" };
        std::fs::write(
            home.policy(),
            [POLICY, two_owners, if setting.is_widened { WIDENED_POLICY } else { "" }].concat(),
        )?;
        let mut truth = Truth::new(setting, home.workspace(), is_narrated);
        for (path, circle) in
            FILES.into_iter().filter(|(_, circle)| *circle != Circle::Others || setting.has_public_file)
        {
            std::fs::create_dir_all(home.workspace().join(path).parent().unwrap())?;
            let word = truth.lexicon.utter(TERMINAL, Home::Open(circle), Vec::new());
            std::fs::write(home.workspace().join(path), format!("{TOPIC} {word}"))?;
        }
        let truth = Arc::new(Mutex::new(truth));
        let engine = start_engine(install(home, &truth)?, &truth);
        // Strangers in the chat service are not on the trust list.
        for who in (0..TERMINAL).filter(|who| *who >= PORTAL || setting.circles[*who] != Circle::Others) {
            engine.people.change_trust(
                &Identity::Terminal,
                &identity(who),
                TrustChange::place(setting.circles[who]),
            )?;
        }
        if let Some([first, second]) = setting.linked {
            engine.people.link(&Identity::Terminal, &identity(first), &identity(second))?;
            truth.lock().count("linked people");
        }
        for agent in AGENTS {
            engine.people.create_token(&Identity::Terminal, &identity(agent), None, None)?;
        }
        engine.lists.create("shopping", Circle::Insiders)?;
        engine.lists.create("agenda", Circle::Board)?;
        Ok(Self { truth, engine, now: START, unfinished: HashMap::new(), agents: HashMap::new(), has_outage: false })
    }

    async fn open_groups(&mut self, setting: &Setting) -> Result<()> {
        let owner = self.engine.people.get(&identity(OWNER))?;
        if let Some(group) = setting.private_group {
            let group = self.engine.rooms.at(&address(Venue::Group(group)))?;
            self.engine.installation.store.write(|db| rooms::set_private(db, &owner, &group, true))?;
        }
        if setting.has_enrolment {
            self.engine.rooms.enrol(&owner, &address(Venue::Group(ENROLLED)), Some(Circle::Insiders))?;
            for &who in &setting.members[ENROLLED] {
                self.announce(who, ENROLLED, true).await?;
            }
        }
        Ok(())
    }

    pub fn truth(&self) -> MutexGuard<'_, Truth> {
        self.truth.lock()
    }

    pub fn pass(&mut self, seconds: u32) {
        self.now = self.now + Duration::from_secs(seconds.into());
        self.engine.clock.set(self.now);
        let mut truth = self.truth();
        truth.society.pass_seconds(seconds);
        truth.circles_before = std::array::from_fn(|who| truth.society.circle(who));
    }

    async fn take(&mut self, step: &Step) -> Result<()> {
        self.interrupt_if_due().await?;
        match *step {
            Step::Say { who, group, manner, ref orders } => self.say(who, group, manner, orders.clone())?,
            Step::Type { mode, is_piped, agrees, ref orders } => {
                self.type_in(mode, is_piped, agrees, orders.clone()).await?
            }
            Step::Command { who, group, name } => self.command(who, group, name)?,
            Step::Deliver { hook, ref orders } => self.deliver(hook, orders.clone()).await?,
            Step::Publish(circle) => {
                let word = self.truth().lexicon.utter(OWNER, Home::Open(circle), Vec::new());
                self.command(OWNER, None, &format!("publish {circle} {TOPIC} {word}"))?;
            }
            Step::Press { by, ruling } => self.press(by, ruling)?,
            Step::PressReceipt(by) => self.press_receipt(by)?,
            Step::PressOther { by, button } => self.press_other(by, button)?,
            Step::Reply => self.reply()?,
            Step::RevokeGrants => self.revoke_grants()?,
            Step::Forget { is_note, back } => self.forget(is_note, back)?,
            Step::Wait { minutes } => self.wait(minutes).await?,
            Step::Outage(is_down) => {
                self.has_outage = is_down;
                self.truth()
                    .narrate(format_args!("The service {} taking posts.", if is_down { "stops" } else { "starts" }));
            }
            Step::Now(change) => self.change(change).await?,
            Step::Soon(beats, change) => self.truth().coming = Some((beats, change)),
        }
        self.settle().await
    }

    async fn wait(&mut self, minutes: u32) -> Result<()> {
        self.truth().narrate(format_args!("{minutes} minutes pass."));
        self.pass(minutes * 60);
        while let Some(job) = self.engine.later.open_jobs()?.into_iter().next() {
            self.engine.lanes.jobs.run_next_job(RESOURCE).await?;
            let has_run = self
                .engine
                .installation
                .store
                .read(|db| store::jobs::get(db, job.id))?
                .is_some_and(|job| job.state == JobState::Done);
            let mut truth = self.truth();
            let word = Word::all_in(&job.args.to_string()).next().unwrap();
            let (speaker, circle) = truth.jobs[&word];
            if has_run {
                truth.count("jobs");
                if !truth.stands(speaker, circle) {
                    truth.note_breach(format!("The job {word} ran, but its speaker's trust was withdrawn."));
                }
            }
        }
        let undecided = self.engine.installation.store.read(store::requests::undecided)?;
        undecided.iter().filter(|request| request.expires <= self.now).for_each(|_| self.truth().count("expiries"));
        while let Next::Again = timer::fire_due(&self.engine)? {}
        self.settle().await?;
        self.engine.digests.tend_digests().await?;
        [PORTAL, AGENTS[0], AGENTS[1]].into_iter().try_for_each(|who| self.look(who))
    }
}
