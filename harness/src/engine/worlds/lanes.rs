//! Takes the steps of the engine's lanes, and looks at what is kept for those to whom nothing is sent.

use super::service;
use super::society::{address, identity, venue_at, who_is};
use super::story::*;
use super::truth::WatchedTurn;
use super::words::Word;
use super::world::PlayedWorld;
use crate::background::Next;
use crate::store;
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::ids::RoomId;
use circlet_core::input::{Input, Lane, Said};
use circlet_core::turn_log::TurnFilter;

impl PlayedWorld {
    /// Takes every lane's steps until none has anything left that it can do now.
    pub async fn settle(&mut self) -> Result<()> {
        loop {
            let mut has_worked = false;
            for (room, lane) in self.engine.installation.store.read(store::inbox::busy_lanes)? {
                has_worked |= self.serve(room, lane).await?;
            }
            for room in self.engine.installation.store.read(store::outbox::waiting_rooms)? {
                while !self.has_outage && matches!(self.engine.lanes.courier.deliver_next(room).await?, Next::Again) {
                    has_worked = true;
                    self.interrupt_if_due().await?;
                }
            }
            if !has_worked || self.truth().breach.is_some() {
                return Ok(());
            }
        }
    }

    /// Between two pieces of work, so that the next one is judged by the world in which it begins.
    pub async fn interrupt_if_due(&mut self) -> Result<()> {
        let interruption = self.truth().interruption.clone();
        if futures_util::FutureExt::now_or_never(interruption.notified()).is_some() {
            self.interrupt().await?;
        }
        Ok(())
    }

    /// Makes the change that was coming. Returns whether it was a restart.
    async fn interrupt(&mut self) -> Result<bool> {
        let Some((_, change)) = self.truth().coming.take() else { return Ok(false) };
        self.truth().count("changes in the middle of work");
        self.change(change).await?;
        Ok(matches!(change, Change::Restart))
    }

    /// One step of a room's lane. Returns whether it did anything.
    async fn serve(&mut self, room: RoomId, lane: Lane) -> Result<bool> {
        self.interrupt_if_due().await?;
        let engine = self.engine.clone();
        if lane == Lane::Commands {
            return Ok(matches!(engine.lanes.commands.serve_commands(room).await?, Next::Again));
        }
        let venue = venue_at(&engine.installation.store.read(|db| store::rooms::get(db, room))?.address);
        let resumed = engine.installation.store.read(|db| store::turns::resumable(db, room))?.map(|(turn, _)| turn);
        let turn = match resumed {
            Some(id) => self.unfinished.remove(&id),
            None => self.next_turn(room, venue)?,
        };
        let interruption = self.truth().interruption.clone();
        self.truth().turn = turn;
        let mut step = Box::pin(engine.lanes.rooms.serve_room(room));
        let next = loop {
            tokio::select! {
                biased;
                () = interruption.notified() => if self.interrupt().await? { break None },
                next = &mut step => break Some(next?),
            }
        };
        drop(step);
        let turn = self.truth().turn.take();
        if let Some(turn) = turn.filter(|turn| turn.has_asked || next.is_none()) {
            let newest =
                || engine.installation.store.read(|db| Ok(store::turns::list(db, &TurnFilter::default(), 1)?[0].id));
            let id = resumed.map_or_else(newest, Ok)?;
            if AGENTS.contains(&turn.speaker) && resumed.is_none() {
                self.agents.entry(turn.speaker).or_default().parked.push(id);
            }
            self.unfinished.insert(id, turn);
        }
        if let Venue::Direct(who @ PORTAL..TERMINAL) = venue {
            self.look(who)?;
        }
        Ok(matches!(next, None | Some(Next::Again)))
    }

    /// The turn that a room's oldest input will start, if it starts one.
    fn next_turn(&self, room: RoomId, venue: Venue) -> Result<Option<WatchedTurn>> {
        let waiting = self.engine.installation.store.read(|db| store::inbox::waiting(db, room, Lane::Turns))?;
        let Some(first) = waiting.first() else { return Ok(None) };
        let mut truth = self.truth();
        let asked = match &first.input {
            Input::Request(Said { piped: Some(body), .. }) => Word::all_in(body).next(),
            Input::Request(said) | Input::Conversation { said, .. } => Word::all_in(&said.text).next(),
            Input::Task { task, .. } => Word::all_in(&task.text).next(),
            Input::Call(call) => Some(truth.calls[&call.id].1),
            Input::Draft(asked) => {
                return Ok(Some(truth.new_draft(venue, who_is(&first.identity), who_is(&asked.sender))));
            }
            Input::Chatter(_) | Input::Command(_) => return Ok(None),
        };
        let is_task = matches!(first.input, Input::Task { .. });
        if is_task {
            if let Some(word) = asked.filter(|_| venue == Venue::Direct(who_is(&first.identity))) {
                truth.bring_task_home(word, who_is(&first.identity));
            }
            truth.count("tasks due");
            truth.narrate(format_args!("A task of {} is due in {venue}.", first.identity));
        }
        Ok(Some(truth.new_turn(venue, who_is(&first.identity), asked, is_task)))
    }

    pub fn hear_agents(&mut self) {
        for who in AGENTS {
            while let Some(progress) =
                self.agents.get_mut(&who).and_then(|memory| memory.line.as_mut()?.try_recv().ok())
            {
                self.show_agent(who, service::text_of(&progress));
            }
        }
    }

    fn show_agent(&mut self, who: Who, text: &str) {
        self.truth().show(Venue::Direct(who), text, "an answer to an agent");
        self.agents.entry(who).or_default().shown.extend(Word::all_in(text));
    }

    /// Someone to whom nothing is sent comes and looks.
    pub fn look(&mut self, who: Who) -> Result<()> {
        self.hear_agents();
        let (engine, person) = (self.engine.clone(), identity(who));
        if !self.truth().stands(who, Circle::Others) {
            return Ok(());
        }
        if who == PORTAL {
            let (room, viewer) = (engine.rooms.at(&address(Venue::Direct(who)))?, engine.rooms.viewer_of(&person)?);
            for record in engine.rooms.conversation(&room, &viewer, None, 4)?.records {
                self.truth().show(Venue::Direct(who), &record.text, "the portal's chat");
            }
            let person = engine.people.get(&person)?;
            for request in engine.requests.pending()?.iter().filter(|request| request.may_be_decided_by(&person)) {
                self.truth().show(Venue::Direct(who), &request.question.exact_call(), "a card in the portal");
            }
            return Ok(());
        }
        for record in engine.rooms.news_for(&person)? {
            self.show_agent(who, &record.text);
        }
        for turn in std::mem::take(&mut self.agents.entry(who).or_default().parked) {
            match engine.rooms.follow_up(&person, turn) {
                Ok((_, text)) if text.is_empty() => self.agents.entry(who).or_default().parked.push(turn),
                Ok((_, text)) => self.show_agent(who, &text),
                Err(_) => {}
            }
        }
        Ok(())
    }
}
