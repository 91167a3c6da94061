//! `node`.

use crate::node;
use crate::output::Output;
use anyhow::Result;
use circlet_core::text;
use circlet_harness::engine::Engine;
use clap::Subcommand;
use serde_json::json;

#[derive(Subcommand)]
pub enum NodeCommand {
    /// On the server: print the code with which one machine can join, within an hour
    Pair { name: String },
    /// On the server: list the nodes
    List,
    /// On the server: end a node's access, and the calls that it is running
    Revoke { name: String },
    /// On the other machine: pair with a server
    Join { url: String, code: String },
    /// On the other machine: offer the current folder, and commands in it
    Serve,
}

impl NodeCommand {
    pub async fn run(self, engine: &Engine, output: Output) -> Result<()> {
        match self {
            Self::Pair { name } => {
                let code = engine.nodes.pair(&name)?;
                eprintln!("On the other machine: circlet node join {} CODE", engine.portal_url());
                output.one(&json!({"name": name, "code": code}), || vec![code.clone()])
            }
            Self::List => output.list(&engine.nodes.list()?, "NAME\tSTATE\tSINCE", |node| {
                let since = node.last_seen.map(|time| time.to_minute(engine.config.timezone));
                cells![node.name, node.state, since.unwrap_or_default()]
            }),
            Self::Revoke { name } => engine.nodes.revoke(&name),
            Self::Join { url, code } => {
                let name = text::reveal(&node::join(&engine.home, url, &code).await?);
                eprintln!("Paired as {name}. Run `circlet node serve` in the folder that it is to offer.");
                Ok(())
            }
            Self::Serve => node::serve(engine).await,
        }
    }
}
