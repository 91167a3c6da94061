//! Chooses the few published facts, and passages of public files, that match a message. They are not recall: every
//! circle gets them, and they take no recalled record's place.

use super::services::TurnServices;
use crate::context::TurnContext;
use crate::recall::Search;
use crate::rooms::AuthorCheck;
use anyhow::Result;
use circlet_core::authorship::Authorship;
use circlet_core::checkpoint::Checkpoint;
use circlet_core::circle::Circle;
use circlet_core::phrases::Phrase;
use circlet_core::record::SHOWN_BYTES;

const MAX_FACTS: usize = 4;
const MAX_PASSAGES: usize = 2;
const MAX_FACT_BYTES: usize = 2400;
/// How many matches are looked through for those that the turn may take.
const MATCHES: usize = 12;

/// A turn can do without them, so a failed search is only logged.
pub(super) async fn add(
    services: &TurnServices,
    context: &mut TurnContext,
    checkpoint: &mut Checkpoint,
    asked: &str,
    has_facts: bool,
) {
    if let Err(error) = try_add(services, context, checkpoint, asked, has_facts).await {
        tracing::warn!("published facts cannot be searched: {error:#}");
    }
}

async fn try_add(
    services: &TurnServices,
    context: &mut TurnContext,
    checkpoint: &mut Checkpoint,
    asked: &str,
    has_facts: bool,
) -> Result<()> {
    let installation = &services.installation;
    // An order that cannot start again without them must not lose its rights to them.
    let can_retry = context.clean_start.is_some() && checkpoint.purpose.task().is_none();
    let keeps_rights = !can_retry && !checkpoint.restraints.is_question;
    let influence = context.labels.influence();
    let least = if keeps_rights { influence } else { influence.less_trusted(Circle::Insiders) };
    let may_expose = !keeps_rights || context.labels.exposed_by().is_some();

    let search =
        || Search { least_influence: least, ..Search::new(asked, context.viewer.clone(), MATCHES, context.zone) };
    let facts = if has_facts { services.recall.published_matches(search()).await? } else { Vec::new() };
    let passages = services.tools.public.matching(installation, context, asked).await?;
    if facts.is_empty() && passages.is_empty() {
        return Ok(());
    }
    installation.store.read(|db| {
        let mut authors = AuthorCheck::new(db, &context.room, &context.person.identity)?;
        let mut takes = |authorship: &Authorship, cause: String| {
            let now = authors.assess(authorship)?;
            let is_taken = now.influence.is_at_least(least) && (may_expose || now.exposed_by.is_none());
            if is_taken {
                context.labels.absorb(authorship.clone(), &cause);
            }
            anyhow::Ok(is_taken)
        };
        let mut room = MAX_FACT_BYTES;
        for fact in facts {
            let bytes = fact.text.len().min(SHOWN_BYTES);
            let fits = checkpoint.published.len() < MAX_FACTS && bytes <= room;
            if fits && takes(&fact.authorship(), Phrase::CausePublished.to_store(&[&fact.id]))? {
                checkpoint.published.push(fact.id);
                room -= bytes;
            }
        }
        checkpoint.published.sort();
        for passage in passages {
            if checkpoint.passages.len() < MAX_PASSAGES
                && takes(&passage.authorship, Phrase::CauseFile.to_store(&[&passage.path]))?
            {
                checkpoint.passages.push(passage);
            }
        }
        Ok(())
    })
}
