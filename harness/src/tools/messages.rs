//! Tools that put something before people: files, messages to other rooms, and the portal's notices.

use super::files::{content, path_of};
use super::{Context, Output, memory};
use crate::guard::{Destination, Examined, Subject};
use crate::store::{Draft, MadeFor, Parcel, Post, Role, Room};
use crate::{Address, Circle, mask};
use anyhow::{Context as _, Result, bail, ensure};

pub(super) fn send_file(call: &Examined, context: &Context) -> Result<Output> {
    let scene = context.scene;
    let path = path_of(call);
    let shown = context.ground.map.show(path);
    let bytes =
        content(path).and_then(|content| content.context("there is no such file")).context(shown.clone())?.bytes;
    ensure!(!bytes.is_empty(), "{shown} is empty");
    let parcel = match scene.room.address {
        Address::Telegram { .. } => {
            context.engine.parcel(&path.file_name().unwrap_or_default().to_string_lossy(), &bytes)?
        }
        Address::Portal(_) => Parcel::Markdown(crate::engine::file_link(&shown)),
        Address::Agent(_) | Address::Terminal(_) | Address::Archive(_) => {
            bail!("this room cannot take files; give the path or the text instead")
        }
    };
    context.engine.store.write(|db| db.post(&scene.room, scene.post(parcel)))?;
    Ok(Output::of(format!("Sent {shown}.")))
}

pub(super) fn release(call: &Examined, context: &Context) -> Result<Output> {
    let Subject::Release(release) = &call.subject else { bail!("the readers were not worked out") };
    let scene = context.scene;
    let text = mask::secrets(&release.text).into_owned();
    context.engine.store.write(|db| match &release.to {
        Destination::Notices(circle) => db
            .announce(&scene.person, *circle, scene.labels.influence(), &text, db.requests_of(context.turn)?)
            .map(drop),
        Destination::Room(address) => {
            let room = db.room_at(address)?;
            let room = Room {
                audience: release.audience.map_or(room.audience, |named| named.more_trusted(room.audience)),
                ..room
            };
            let draft = Draft::new(&room, Role::Broadcast, scene.labels.influence(), text.clone(), db.now);
            let record = db.add_record(Draft { sources: db.requests_of(context.turn)?, ..draft.by(&scene.person) })?;
            let circle = release.audience.unwrap_or(Circle::Others);
            let made_for = Some(MadeFor { circle, speaker: scene.person.identity.clone(), members: None });
            db.post(&room, Post { record: Some(record), made_for, ..Parcel::Plain(text).into() })
        }
    })?;
    Ok(Output::of(format!("Sent to {}.", release.to)))
}

pub(super) fn members(context: &Context) -> Result<Output> {
    let people = context.engine.store.read(|db| db.people_from(Circle::Insiders))?;
    // A name that people gave themselves is their own text.
    let self_named = people.iter().filter(|person| person.given_name.is_none() && person.own_name.is_some());
    let source = self_named.map(|person| person.circle).reduce(Circle::less_trusted);
    Ok(Output::of_lines(people.iter().map(|person| format!("{}: {}", person.label(), person.circle)), "[Nobody yet.]")
        .from(source, "members' own names"))
}

pub(super) fn notices(context: &Context) -> Result<Output> {
    let notices = context.engine.store.read(|db| db.notices(&context.scene.viewer, 20))?;
    Ok(memory::listing(&notices, context.scene.zone, "[No announcements.]"))
}
