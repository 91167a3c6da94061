//! Released names in `audit`.

pub use super::AuditEvent as Event;
