//! The ids of stored things, each a type of its own.

number!(RequestId);
number!(BatchId);
number!(ChangeId);
number!(EntryId);
number!(GrantId);
number!(InputId);
number!(JobId);
number!(LinkId);
number!(ListId);
number!(PassId);
number!(PersonId);
number!(RecordId);
number!(RelayId);
number!(RoomId);
number!(TaskId);
number!(TurnId);
number!(WordingId);

impl TurnId {
    /// For work in a room that is no turn: fetching attachments, or compacting on request.
    pub const NONE: Self = Self(0);
}
