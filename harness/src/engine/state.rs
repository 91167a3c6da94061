//! Wires one installation's parts together. It has no rules of its own.

use super::activity::{RoomActivity, Screen};
use super::admission::Intake;
use super::commands::ChatCommands;
use super::courier::Courier;
use super::digests::Digests;
use super::jobs::JobRunner;
use super::lanes::Lanes;
use super::room_worker::RoomWorker;
use super::sessions::TerminalTurns;
use super::upkeep::Upkeep;
use crate::background;
use crate::channel::Channels;
use crate::engagement::Engagements;
use crate::extensions::{Plugins, Skills};
use crate::home::Home;
use crate::ingest::Ingester;
use crate::installation::{self, Installation};
use crate::later::Later;
use crate::leaving::Leaving;
use crate::lists::Lists;
use crate::metered::MeteredModels;
use crate::node_work::NodeWork;
use crate::nodes::Nodes;
use crate::oversight::Oversight;
use crate::people::People;
use crate::policy_editor::PolicyEditor;
use crate::policy_file::LivePolicy;
use crate::recall::Recall;
use crate::reports::Reports;
use crate::requests::Requests;
use crate::rooms::Rooms;
use crate::tools::mcp::McpServers;
use crate::tools::{Probe, Toolbox, builtin};
use crate::turn::TurnServices;
use crate::webhooks::Webhooks;
use crate::workspace::Workspace;
use anyhow::Result;
use circlet_models::Models;
use parking_lot::Mutex;
use std::path::PathBuf;
use std::sync::Arc;
use tokio::sync::broadcast;
use tokio_util::sync::CancellationToken;

/// What an adapter is handed: each use case as a field, and the [`Installation`] that they share.
pub struct Engine {
    pub people: People,
    pub rooms: Arc<Rooms>,
    pub requests: Requests,
    pub later: Later,
    pub leaving: Leaving,
    pub lists: Lists,
    pub recall: Arc<Recall>,
    pub plugins: Arc<Plugins>,
    pub skills: Arc<Skills>,
    pub engagements: Engagements,
    pub models: Arc<MeteredModels>,
    pub reports: Reports,
    pub mcp: Arc<McpServers>,
    pub tools: Arc<Toolbox>,
    pub nodes: Arc<Nodes>,
    pub webhooks: Webhooks,
    pub oversight: Oversight,
    pub policy_editor: PolicyEditor,
    pub workspace: Workspace,
    pub intake: Intake,
    pub terminal: TerminalTurns,
    pub digests: Arc<Digests>,
    #[deprecated = "use the use cases that are the engine's other fields"]
    pub store: Arc<crate::store::Store>,
    pub(crate) installation: Arc<Installation>,
    pub(super) lanes: Arc<Lanes>,
}

impl Engine {
    /// Reads the config and the policy before anything else, so that a bad one changes nothing.
    pub fn new(home: Home, channels: Channels) -> Result<Arc<Self>> {
        let config = installation::read_config(&home, &channels)?;
        let policy = LivePolicy::open(home.policy(), &config, builtin::could_exist)?;
        let models = Arc::new(Models::new(&config));
        Ok(Self::wire(Installation::open(home, config, channels, policy)?, models, None))
    }

    /// For work that never asks the policy, so that a typo in it does not keep an owner from blocking someone.
    pub fn without_policy(home: Home, channels: Channels) -> Result<Arc<Self>> {
        let config = installation::read_config(&home, &channels)?;
        let policy = LivePolicy::open_unchecked(home.policy(), builtin::could_exist)?;
        let models = Arc::new(Models::new(&config));
        Ok(Self::wire(Installation::open(home, config, channels, policy)?, models, None))
    }

    pub(crate) fn wire(
        installation: Arc<Installation>,
        models: Arc<Models>,
        probe: Option<Arc<dyn Probe>>,
    ) -> Arc<Self> {
        let shared = || installation.clone();
        let models = Arc::new(MeteredModels { installation: shared(), models });
        let recall = Arc::new(Recall::new(&installation));
        let plugins = Arc::new(Plugins { installation: shared() });
        let skills = Arc::new(Skills { installation: shared() });
        let nodes = Arc::new(Nodes::new(shared()));
        let tools = Toolbox::new(
            shared(),
            recall.clone(),
            skills.clone(),
            plugins.clone(),
            nodes.clone(),
            models.clone(),
            probe,
        );
        let (mcp, tools) = (tools.mcp.clone(), Arc::new(tools));
        let services = Arc::new(TurnServices {
            installation: shared(),
            models: models.clone(),
            tools: tools.clone(),
            plugins: plugins.clone(),
            recall: recall.clone(),
        });
        let ingester = Arc::new(Ingester { installation: shared(), models: models.clone() });
        let lanes = wire_lanes(&services, &ingester, &nodes);
        Arc::new(Self {
            people: People { installation: shared() },
            rooms: Arc::new(Rooms { installation: shared() }),
            requests: Requests { installation: shared() },
            later: Later { installation: shared() },
            leaving: Leaving { installation: shared(), recall: recall.clone() },
            lists: Lists { installation: shared() },
            engagements: Engagements { installation: shared() },
            webhooks: Webhooks::new(shared()),
            reports: Reports { installation: shared() },
            oversight: Oversight { installation: shared(), tools: tools.clone() },
            policy_editor: PolicyEditor::new(shared(), builtin::could_exist),
            workspace: Workspace { installation: shared(), tools: tools.clone() },
            intake: Intake::new(shared(), lanes.activity.clone()),
            terminal: TerminalTurns { installation: shared(), services, ingester },
            digests: lanes.digests.clone(),
            #[expect(deprecated, reason = "kept for callers of the released API")]
            store: installation.store.clone(),
            recall,
            plugins,
            skills,
            models,
            mcp,
            nodes,
            tools,
            installation,
            lanes,
        })
    }

    /// Starts the background work, and takes up whatever a previous run left.
    pub fn start(&self) -> Result<()> {
        self.lanes.start()
    }

    /// The task ends with the engine.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.lanes.spawn(work);
    }

    /// For work that reads or writes many files or rows.
    pub async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        background::blocking(self, work).await
    }

    /// For a machine that serves as a node, in a folder without links.
    pub fn as_node(&self, folder: PathBuf) -> NodeWork {
        NodeWork { installation: self.installation.clone(), tools: self.tools.clone(), folder }
    }

    pub fn screens(&self) -> broadcast::Receiver<Screen> {
        self.lanes.activity.screens.subscribe()
    }

    /// Ends all background work. Turns that were under way go on at the next start.
    pub fn shut_down(&self) {
        self.lanes.shutdown.cancel();
        self.mcp.disconnect();
    }
}

impl std::ops::Deref for Engine {
    type Target = Installation;

    fn deref(&self) -> &Installation {
        &self.installation
    }
}

fn wire_lanes(services: &Arc<TurnServices>, ingester: &Arc<Ingester>, nodes: &Arc<Nodes>) -> Arc<Lanes> {
    let shared = || services.installation.clone();
    let activity = Arc::new(RoomActivity::default());
    let commands =
        Arc::new(ChatCommands { installation: shared(), services: services.clone(), activity: activity.clone() });
    Arc::new(Lanes {
        installation: shared(),
        rooms: RoomWorker {
            installation: shared(),
            services: services.clone(),
            activity: activity.clone(),
            ingester: ingester.clone(),
            commands: commands.clone(),
            suspects: Default::default(),
        },
        courier: Courier { installation: shared() },
        jobs: JobRunner { installation: shared(), models: services.models.clone(), running_jobs: Mutex::default() },
        digests: Arc::new(Digests {
            installation: shared(),
            models: services.models.clone(),
            recall: services.recall.clone(),
        }),
        upkeep: Upkeep::new(shared(), services.recall.clone(), activity.clone()),
        recall: services.recall.clone(),
        tools: services.tools.clone(),
        nodes: nodes.clone(),
        shutdown: CancellationToken::new(),
        busy: Mutex::default(),
        activity,
        commands,
    })
}
