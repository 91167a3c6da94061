//! `history`: a room's talk in order, as far as the turn may see it.

use crate::context::TurnContext;
use crate::rooms::{self, Listing};
use crate::store::{self, Db};
use crate::tools::call::CallContext;
use crate::tools::memory;
use crate::tools::output::{MAX_RESULT_BYTES, ToolOutput};
use crate::tools::tool::Tool;
use anyhow::Result;
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use circlet_core::ids::RoomId;
use circlet_core::record::{Record, SHOWN_BYTES};
use circlet_core::room::Room;
use circlet_core::time::Moment;
use circlet_core::visibility::Viewer;
use schemars::JsonSchema;
use serde::Deserialize;

const MOST_RECORDS: usize = 200;
/// Kept free in each line for its id, date and author.
const HEADING_BYTES: usize = 80;

#[derive(Deserialize, JsonSchema)]
pub(super) struct History {
    /// A group's title
    room: Option<String>,
    /// A date or time
    since: Option<String>,
}

impl Tool for History {
    const NAME: &str = "history";
    const DESCRIPTION: &str = "Read a chat's messages in order.";
    const EFFECT: Effect = Effect::Read;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Room;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Attributed;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::Nothing)
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        let (turn, store) = (context.turn, &context.installation.store);
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        let now = context.installation.clock.now();
        let since = given(self.since).map(|text| Moment::parse_back(&text, now, turn.zone)).transpose()?;
        let place = match given(self.room) {
            None => turn.room.id,
            Some(wanted) => match find_group(context, wanted.trim()).await? {
                Ok(place) => place,
                Err(choices) => return Ok(choices),
            },
        };
        let most = MOST_RECORDS as u32 + 1;
        let mut talk = store.read(|db| store::records::talk_in(db, place, turn.viewer.circle(), since, most))?;
        let mut viewer = turn.viewer.clone();
        let said: Vec<_> = talk.iter().map(Record::provenance).collect();
        rooms::confirm_membership(context.installation, &mut viewer, said).await?;
        let is_cut = talk.len() > MOST_RECORDS;
        talk.retain(|record| viewer.sees(record.provenance()));
        let next = talk.last().filter(|_| is_cut).map(|record| record.time);
        store.read(|db| {
            let own_request = store::records::requests_of(db, context.turn_id)?;
            talk.retain(|record| !own_request.contains(&record.id));
            let listing = Listing {
                here: talk.first().map(|record| record.place),
                bytes_each: bytes_each(&talk),
                ..turn.listing(db, &talk)
            };
            let mut output = memory::listing(&listing, &talk, "[Nothing was said.]")?;
            match (next, since) {
                (Some(next), Some(_)) => {
                    output.text += &format!("\n[There is more since {}.]", next.rfc3339(turn.zone))
                }
                (Some(_), None) => output.text.insert_str(0, "[Give `since` for earlier messages.]\n"),
                (None, _) => {}
            }
            Ok(output)
        })
    }
}

/// Long messages are cut, so that none is left out.
fn bytes_each(talk: &[Record]) -> usize {
    let total = |each: &usize| talk.iter().map(|record| record.text.len().min(*each) + HEADING_BYTES).sum::<usize>();
    (1..=SHOWN_BYTES / 50).rev().map(|steps| steps * 50).find(|each| total(each) < MAX_RESULT_BYTES).unwrap_or(50)
}

/// The group that is meant, or else a result that names those to choose from. One that may not be read is not told from
/// one that does not exist.
async fn find_group(context: &CallContext<'_>, wanted: &str) -> Result<Result<RoomId, ToolOutput>> {
    let (turn, store) = (context.turn, &context.installation.store);
    let mut viewer = turn.viewer.clone();
    let readable = store.read(|db| readable_groups(db, &viewer))?;
    let said: Vec<_> = readable.iter().map(|(_, last)| last.provenance()).collect();
    rooms::confirm_membership(context.installation, &mut viewer, said).await?;
    let readable: Vec<_> =
        readable.iter().filter(|(_, last)| viewer.sees(last.provenance())).map(|(room, _)| room).collect();
    let wanted = wanted.trim_matches('"').to_lowercase();
    let title = |room: &Room| room.title.clone().unwrap_or_default().to_lowercase();
    let mut meant: Vec<_> =
        readable.iter().copied().filter(|room| title(room) == wanted || room.address.to_string() == wanted).collect();
    if meant.is_empty() {
        meant.extend(readable.iter().filter(|room| title(room).contains(&wanted)));
    }
    match meant[..] {
        [room] => Ok(Ok(room.place)),
        _ => store.read(|db| choices(db, turn, if meant.len() > 1 { &meant } else { &readable }).map(Err)),
    }
}

/// Each with its last record that may be seen.
fn readable_groups(db: &Db, viewer: &Viewer) -> Result<Vec<(Room, Record)>> {
    let mut readable = Vec::new();
    for group in store::rooms::groups(db)? {
        let last = store::records::talk_in(db, group.place, viewer.circle(), None, 1)?.pop();
        readable.extend(last.filter(|last| viewer.sees(last.provenance())).map(|last| (group, last)));
    }
    Ok(readable)
}

fn choices(db: &Db, turn: &TurnContext, groups: &[&Room]) -> Result<ToolOutput> {
    let mut text = "No one group of that title can be read from here.".to_owned();
    for group in groups {
        text += &format!(
            "\nYou can read {}: {}",
            rooms::group_name(db, group.place, turn.labels.influence())?,
            group.address
        );
    }
    Ok(ToolOutput { is_recall: true, ..ToolOutput::failure(text).in_own_words() })
}
