//! Every model call is made here, and billed.

use crate::budgets::{Billing, Purse};
use crate::installation::Installation;
use anyhow::Result;
use circlet_core::message::{Answer, Message};
use circlet_models::{Caller, Fault, FaultKind, Model, ModelRequest, Models, TextListener};
use std::sync::Arc;

/// How many fallbacks of fallbacks are tried.
const MAX_FALLBACKS: usize = 3;

/// Calls a fallback, without the tools and pictures that only the first model was meant to get.
async fn call_fallback(
    model: &Model,
    caller: &Caller,
    purse: &Purse<'_>,
    request: &ModelRequest<'_>,
    listener: TextListener<'_>,
) -> Result<Answer, Fault> {
    let tools: Vec<_> = request.tools.iter().filter(|spec| model.is_offered(&spec.name)).cloned().collect();
    let mut messages = request.messages.to_vec();
    for message in &mut messages {
        if let Message::User { text, pictures } = message
            && !pictures.is_empty()
            && !model.sees().await
        {
            pictures.clear();
            *text += "\n[A picture was attached that you cannot see. Say so.]";
        }
    }
    model.call_metered(caller, purse, &ModelRequest { messages: &messages, tools: &tools, ..*request }, listener).await
}

/// The installation's models, behind its budgets.
pub struct MeteredModels {
    pub(crate) installation: Arc<Installation>,
    pub(crate) models: Arc<Models>,
}

impl MeteredModels {
    /// The model of this name under `[models]`, or else the default model.
    pub async fn get(&self, name: Option<&str>) -> Arc<Model> {
        self.models.get(name, &self.installation.config).await
    }

    /// Calls the model, or its fallbacks if it fails, and bills each attempt. The outer error is the store's, and the
    /// inner one the last model's.
    pub(crate) async fn ask(
        &self,
        model: &Arc<Model>,
        billing: &Billing,
        request: &ModelRequest<'_>,
        listener: TextListener<'_>,
    ) -> Result<Result<Answer, Fault>> {
        let caller = Caller { identity: billing.identity.clone(), circle: billing.circle };
        let purse = Purse::new(&self.installation, billing);
        let mut tried = vec![model.clone()];
        loop {
            let model = tried[tried.len() - 1].clone();
            let outcome = match tried.len() {
                1 => model.call_metered(&caller, &purse, request, listener).await,
                _ => call_fallback(&model, &caller, &purse, request, listener).await,
            };
            purse.ensure_stored()?;
            let Err(fault) = outcome else { return Ok(outcome) };
            // An overflowing context goes back to the caller, who can shorten it.
            if matches!(fault.kind, FaultKind::Overflow(_) | FaultKind::Budget) {
                return Ok(Err(fault));
            }
            let Some(name) = model.config.fallback.as_deref() else { return Ok(Err(fault)) };
            let next = self.get(Some(name)).await;
            if tried.len() > MAX_FALLBACKS || tried.iter().any(|known| Arc::ptr_eq(known, &next)) {
                return Ok(Err(fault));
            }
            tracing::warn!("{} failed, so {} takes over: {fault}", model.config.name, next.config.name);
            tried.push(next);
        }
    }
}
