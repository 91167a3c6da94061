//! Confines a program to the [`Rights`] that it is handed, runs parsers in a [`helper`] process, and parses shell
//! commands. Where the kernel has no sandbox, [`confine`] fails rather than start the program unconfined.

mod carve;
mod confine;
pub mod helper;
mod limits;
#[cfg(target_os = "linux")]
mod linux;
pub mod process;
mod process_table;
mod rights;
pub mod scratch;
#[cfg(target_os = "linux")]
mod seccomp;
pub mod shell;
#[cfg(not(target_os = "linux"))]
mod unsupported;
mod waiting;

pub use confine::{Confined, TURN_VARIABLE, bare, confine, support};
pub use limits::Limits;
pub use rights::{Rights, Support};

// Lets the test binary serve as its own helper process.
#[cfg(test)]
ctor::declarative::ctor! {
    #[ctor(unsafe)]
    fn dispatch_helper_jobs() {
        use helper::tests::{DEED, ECHO, HURRIED};
        helper::dispatch(&[&shell::PARSE_JOB, &DEED, &ECHO, &HURRIED]);
    }
}
