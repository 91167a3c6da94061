//! Reads a command line into the simple commands that it would run, for the guard to judge. A program can do more than
//! its command line shows, so it is the sandbox, and not this reading, that contains it.

mod hazards;
mod parse;
mod unparsed;
mod walk;
mod wrappers;

pub use parse::{PARSE_JOB, parse};
pub use unparsed::{MAX_BYTES, MAX_DEPTH, Unparsed};
