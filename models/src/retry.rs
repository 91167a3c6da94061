//! When a failed model call is made again, and after how long.

use crate::fault::{Fault, FaultKind};
use backon::Retryable;
use std::time::Duration;

const WAIT_AFTER_TIMEOUT: Duration = Duration::from_secs(2);
const USUAL_WAITS: [Duration; 3] = [Duration::from_millis(500), Duration::from_secs(1), Duration::from_secs(2)];
/// A call whose `Retry-After` is longer than this fails at once.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// Runs `attempt` until it succeeds, its fault is not worth a retry, or the retries are used up.
pub(crate) async fn with_retries<T, Attempt>(attempt: impl FnMut() -> Attempt) -> Result<T, Fault>
where
    Attempt: Future<Output = Result<T, Fault>>,
{
    // The fault's message is not logged, because a provider may quote the request in it.
    let log = |fault: &Fault, wait: Duration| tracing::debug!(fault = ?fault.kind, ?wait, "retrying the model call");
    let mut rule = WaitRule::default();
    attempt.retry(USUAL_WAITS.into_iter()).adjust(move |fault, usual| rule.wait_after(fault, usual)).notify(log).await
}

#[derive(Default)]
struct WaitRule {
    has_timed_out: bool,
}

impl WaitRule {
    /// `None` gives up. `usual` is the next of [`USUAL_WAITS`], while any is left.
    fn wait_after(&mut self, fault: &Fault, usual: Option<Duration>) -> Option<Duration> {
        let usual = usual?;
        // A timeout has kept the person waiting for long already, so only one attempt follows it.
        if self.has_timed_out {
            return None;
        }
        let wait = match fault.kind {
            FaultKind::Passing | FaultKind::RateLimit => fault.retry_after.unwrap_or(usual),
            FaultKind::Timeout => {
                self.has_timed_out = true;
                WAIT_AFTER_TIMEOUT
            }
            FaultKind::Account | FaultKind::Overflow(_) | FaultKind::Refused | FaultKind::Budget => return None,
        };
        (wait <= LONGEST_WAIT).then_some(wait)
    }
}

#[cfg(test)]
mod tests {
    use super::FaultKind::*;
    use super::*;

    #[test]
    fn the_wait_depends_on_the_fault() {
        // The faults with their `Retry-After` in seconds, repeated without end, and the waits in milliseconds.
        for (faults, expected) in [
            (&[(Passing, None)][..], &[500, 1000, 2000][..]),
            (&[(RateLimit, Some(30))], &[30_000, 30_000, 30_000]),
            (&[(RateLimit, Some(31))], &[]),
            (&[(Timeout, None)], &[2000]),
            (&[(Passing, None), (Timeout, None)], &[500, 2000]),
            (&[(Passing, None), (Account, Some(1))], &[500]),
            (&[(Overflow(None), None)], &[]),
            (&[(Refused, None)], &[]),
        ] {
            let (mut rule, mut usual) = (WaitRule::default(), USUAL_WAITS.into_iter());
            let waits = faults.iter().cycle().map_while(|&(kind, seconds)| {
                let fault = Fault { retry_after: seconds.map(Duration::from_secs), ..Fault::new(kind, "") };
                rule.wait_after(&fault, usual.next())
            });
            assert_eq!(waits.map(|wait| wait.as_millis()).collect::<Vec<_>>(), expected, "{faults:?}");
        }
    }
}
