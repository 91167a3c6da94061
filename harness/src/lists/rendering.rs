//! The one message that shows a list or a poll to people.

use super::access;
use super::tally::Tally;
use crate::store::{self, Db};
use anyhow::Result;
use chrono_tz::Tz;
use circlet_core::list::List;
use circlet_core::person::Person;
use circlet_core::phrases::{Language, Phrase};
use circlet_core::post::Button;
use circlet_core::request::Press;
use circlet_core::room::Room;
use circlet_core::text;

/// What every chat service with buttons takes on one message.
const MAX_BUTTONS: usize = 24;
const LABEL_CHARS: usize = 24;
/// Kept free for the line that says what was left out.
const LAST_LINE_LENGTH: usize = 150;

pub(crate) struct ShownList {
    pub text: String,
    pub buttons: Vec<Button>,
    pub language: Language,
}

/// It keeps within `max_length` UTF-16 units, since only a single message can be kept up to date.
pub(crate) fn render(db: &Db, list: &List, room: &Room, usual_zone: Tz, max_length: usize) -> Result<ShownList> {
    let creator = store::people::get(db, &list.creator)?;
    let reader = room.address.person().map(|reader| store::people::get(db, &reader)).transpose()?;
    let language = reader.as_ref().unwrap_or(&creator).language();
    let (lines, buttons) = if list.is_poll() {
        let zone = reader.map_or(usual_zone, |reader| reader.zone(usual_zone));
        poll_lines(db, list, &creator, language, zone, max_length)?
    } else {
        list_lines(db, list, language)?
    };
    let (mut text, mut room_left) = (String::new(), max_length.saturating_sub(LAST_LINE_LENGTH));
    for (at, line) in lines.iter().enumerate() {
        let line = text::reveal(line) + "\n";
        let Some(left) = room_left.checked_sub(line.encode_utf16().count()) else {
            text += &Phrase::ListGoesOn.with(language, &[&(lines.len() - at), &list.id]);
            break;
        };
        (text, room_left) = (text + &line, left);
    }
    Ok(ShownList { text: text.trim_end().into(), buttons, language })
}

/// What is still to do comes first.
fn list_lines(db: &Db, list: &List, language: Language) -> Result<(Vec<String>, Vec<Button>)> {
    let mut entries = store::entries::of_list(db, list.id)?;
    entries.sort_by_key(|entry| entry.done);
    let mut lines = vec![format!("📋 {} · {}", list.name, access::readers(list, language))];
    lines.extend(entries.is_empty().then(|| Phrase::ListIsEmpty.text(language)));
    let mut buttons = Vec::new();
    for entry in &entries {
        let mark = if entry.done { '☑' } else { '☐' };
        lines.push(format!("{mark} {} · {}", entry.text, store::people::get(db, &entry.identity)?.name()));
        let label = format!("{mark} {}", text::excerpt(&entry.text, LABEL_CHARS));
        buttons.push(Button { label, press: Press::Tick(entry.id, !entry.done).to_string() });
    }
    buttons.truncate(MAX_BUTTONS);
    Ok((lines, buttons))
}

fn poll_lines(
    db: &Db,
    poll: &List,
    creator: &Person,
    language: Language,
    zone: Tz,
    max_length: usize,
) -> Result<(Vec<String>, Vec<Button>)> {
    let (tally, is_open) = (Tally::of(db, poll)?, poll.takes_votes(db.now));
    let state = match poll.closes {
        _ if !is_open => Phrase::PollIsClosed.text(language),
        Some(closes) => Phrase::PollCloses.with(language, &[&closes.to_minute(zone), &zone]),
        None => Phrase::PollIsOpen.text(language),
    };
    let mut lines = vec![Phrase::PollFrom.with(language, &[&creator.label()]), state, format!("📊 {}", poll.name)];
    // The names give way, so that every option's count is shown.
    let room_for_names = max_length / 3 / (poll.options.len() + 1);
    let names = |people: &[Person]| {
        text::excerpt(&people.iter().map(Person::name).collect::<Vec<_>>().join(", "), room_for_names)
    };
    for (option, voters) in poll.options.iter().zip(&tally.voters) {
        let who = if voters.is_empty() { String::new() } else { format!(" · {}", names(voters)) };
        lines.push(format!("{} × {option}{who}", voters.len()));
    }
    if !tally.silent.is_empty() {
        lines.push(Phrase::PollSilent.with(language, &[&tally.silent.len(), &names(&tally.silent)]));
    }
    let button =
        |(at, option): (usize, &String)| Button { label: option.clone(), press: Press::Vote(poll.id, at).to_string() };
    Ok((lines, poll.options.iter().enumerate().filter(|_| is_open).map(button).collect()))
}
