//! The ids of stored things, each a type of its own.

number!(RequestId);
number!(ChangeId);
number!(GrantId);
number!(InputId);
number!(JobId);
number!(LinkId);
number!(PassId);
number!(PersonId);
number!(RecordId);
number!(RoomId);
number!(TaskId);
number!(TurnId);

impl TurnId {
    /// For work in a room that is no turn: fetching attachments, or compacting on request.
    pub const NONE: Self = Self(0);
}
