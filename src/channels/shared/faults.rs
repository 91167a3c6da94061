//! Keeps trying a service, and keeps `status` told of why it does not work.

use anyhow::Result;
use circlet_core::mask;
use circlet_harness::background;
use circlet_harness::channel::ChannelProfile;
use circlet_harness::engine::Engine;
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::Duration;

const LONGEST_BACKOFF: Duration = Duration::from_secs(10);

pub struct Faults {
    engine: Arc<Engine>,
    profile: ChannelProfile,
    /// How long the service wants to be left alone after an error, if it says.
    wait_asked: fn(&anyhow::Error) -> Option<Duration>,
    present: Mutex<Option<String>>,
    /// The call whose refusal is the present fault.
    refused_call: Mutex<Option<String>>,
}

impl Faults {
    pub fn new(
        engine: &Arc<Engine>,
        profile: ChannelProfile,
        wait_asked: fn(&anyhow::Error) -> Option<Duration>,
    ) -> Result<Self> {
        let present = Mutex::new(engine.channel_state(profile).fault()?);
        Ok(Self { engine: engine.clone(), profile, wait_asked, present, refused_call: Mutex::default() })
    }

    /// Repeats `attempt`, with growing pauses, until it succeeds.
    pub async fn retry<T, F: Future<Output = Result<T>>>(&self, attempt: impl Fn() -> F) -> T {
        let mut waits = background::doubling_waits(Duration::from_millis(250), LONGEST_BACKOFF);
        loop {
            let outcome = attempt().await;
            self.note(outcome.as_ref().err());
            let usual_wait = waits.next().unwrap_or(LONGEST_BACKOFF);
            match outcome {
                Ok(value) => return value,
                Err(error) => tokio::time::sleep((self.wait_asked)(&error).unwrap_or(usual_wait)).await,
            }
        }
    }

    /// Notes that a call was refused for a reason that the owner must mend, or with `None` that it has worked.
    pub fn note_call(&self, call: &str, refusal: Option<&str>) {
        if let Some(refusal) = refusal {
            *self.refused_call.lock() = Some(call.into());
            self.note(Some(&anyhow::anyhow!("{refusal}")));
        } else if self.refused_call.lock().take_if(|refused| refused == call).is_some() {
            self.note(None);
        }
    }

    /// A fault is logged when it is new, and shown by `status` while it lasts.
    pub fn note(&self, fault: Option<&anyhow::Error>) {
        let fault = fault.map(|error| mask::secrets(&format!("{error:#}")).into_owned());
        if std::mem::replace(&mut *self.present.lock(), fault.clone()) == fault {
            return;
        }
        match &fault {
            Some(fault) => tracing::warn!("{}: {fault}", self.profile.title),
            None => tracing::info!("{} works again", self.profile.title),
        }
        // An error is ignored, since the fault may be that the store cannot be written.
        let _ = self.engine.channel_state(self.profile).set_fault(fault.as_deref());
    }
}
