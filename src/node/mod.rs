//! `circlet node join` and `serve`: this machine dials a server, and runs what that sends within its own limits.

mod dialer;
mod pairing;

pub use dialer::serve;
pub use pairing::join;
