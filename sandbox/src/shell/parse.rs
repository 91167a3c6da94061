//! Parses a command: a harmless one in this process, and an intricate one in a helper process, where the parser can be
//! stopped if it runs away.

use super::hazards::{self, Nesting};
use super::unparsed::{MAX_BYTES, MAX_DEPTH, Unparsed};
use super::walk;
use crate::helper::{HelperError, HelperJob, HelperLimits};
use circlet_core::guard::{Script, UNKNOWN};
use std::time::Duration;

/// Parses an intricate command. A program that calls [`parse`] must pass this to [`crate::helper::dispatch`].
pub const PARSE_JOB: HelperJob = HelperJob {
    name: "shell",
    limits: HelperLimits {
        cpu_seconds: 1,
        timeout: Duration::from_secs(10),
        memory_bytes: 128 << 20,
        stack_bytes: 64 << 20,
        // Each wrapper repeats the words of the command that it starts, and JSON may need six bytes for one.
        output_bytes: MAX_BYTES * MAX_DEPTH * 8,
    },
    work: parse_to_json,
};

/// The simple commands that `command` would run. An intricate command blocks the caller while [`PARSE_JOB`] runs.
pub fn parse(command: &str) -> Result<Script, Unparsed> {
    if command.len() > MAX_BYTES {
        return Err(Unparsed::TooLong);
    }
    if command.contains(['\0', UNKNOWN]) {
        return Err(Unparsed::Syntax("it holds a NUL or an object replacement character".into()));
    }
    let nesting = Nesting::of(command);
    if nesting.deepest > MAX_DEPTH {
        return Err(Unparsed::TooDeep);
    }
    if hazards::is_harmless(command, &nesting) { parse_here(command) } else { parse_in_helper(command) }
}

fn parse_here(command: &str) -> Result<Script, Unparsed> {
    match std::panic::catch_unwind(|| walk::script(command)) {
        Ok(parsed) => parsed,
        Err(_panic) => Err(Unparsed::TooDeep),
    }
}

fn parse_in_helper(command: &str) -> Result<Script, Unparsed> {
    match PARSE_JOB.run_json(command.as_bytes()) {
        Ok(parsed) => parsed,
        Err(HelperError::OutOfTime | HelperError::Died(_) | HelperError::TooMuchOutput) => Err(Unparsed::TooDeep),
        Err(error @ (HelperError::NotStarted(_) | HelperError::Garbled | HelperError::Stopped)) => {
            Err(Unparsed::HelperFailed(error.to_string()))
        }
    }
}

/// What the helper process does.
fn parse_to_json(command: &[u8]) -> Vec<u8> {
    let parsed = walk::script(&String::from_utf8_lossy(command));
    serde_json::to_vec(&parsed).expect("a script holds only strings, numbers and lists")
}

#[cfg(test)]
mod tests {
    use super::*;
    use circlet_core::testing::seeded;
    use proptest::prelude::*;

    #[test]
    fn only_one_bare_command_is_plain() {
        let plain = |command| parse(command).ok().and_then(|script| script.plain);
        assert_eq!(plain("echo 'a; b' \"&& c\" d\\ e x=1 \n").unwrap(), ["echo", "a; b", "&& c", "d e", "x=1"]);
        for command in [
            "a; b", "a && b", "a | b", "a > f", "a < f", "a\nb", "a $(b)", "a `b`", "a &", "a <(b)", "X=1 a", "./a",
            "a $X", "a \"$X\"", "a ~", "a *", "a {b,c}", "a [bc]", "(a)", "! a", "time a", "a $'b'", "a <<< b",
            "a x=~", "",
        ] {
            assert_eq!(plain(command), None, "{command}");
        }
    }

    #[test]
    fn commands_are_found_wherever_they_hide() {
        for command in [
            "true && echo $(target x)",
            "echo \"${a:-$(target x)}\"",
            "( ( target x ) )",
            "sudo -u me env A=1 timeout 5 bash -lc 'a | target x'",
            "find . -exec target x \\;",
            "cat <<E\n`target x`\nE",
            "f() { if a; then while b; do target x; done; fi; }",
            "[[ -n $(target x) ]]",
            "diff <(target x) b",
            "eval target x",
        ] {
            assert!(parse(command).unwrap().commands.iter().any(|simple| simple.words == ["target", "x"]), "{command}");
        }
    }

    #[test]
    fn size_and_depth_are_limited() {
        let nested = |open: &str, close: &str, depth| format!("{}a{}", open.repeat(depth), close.repeat(depth));
        assert!(parse(&nested("echo $(", ")", 10)).is_ok());
        assert_eq!(parse(&nested("$(", ")", 5000)).unwrap_err(), Unparsed::TooDeep);
        assert_eq!(parse(&nested("$(a ')' ", ")", 2000)).unwrap_err(), Unparsed::TooDeep);
        assert_eq!(parse(&nested("eval ", "", 100)).unwrap_err(), Unparsed::TooDeep);
        assert_eq!(parse(&"a".repeat(MAX_BYTES + 1)).unwrap_err(), Unparsed::TooLong);
    }

    #[test]
    fn a_command_on_which_the_parser_would_run_away_is_refused() {
        for (runaway, twin) in [
            ("cat <<'' ", "cat <<''\ntext\n\n"),
            ("eval cat \\<\\<\\'\\'\\ ", "eval cat \\<\\<\\<a"),
            ("echo ${a[${a[${a[${a[${a[${a[${a[ x}}}}}}}", "echo ${a[${b[${c}]}]}"),
            ("echo 99999999999>a", "echo 99999999999 >a"),
            ("echo ~999999999999999999999/$a", "echo ~/999999999999999999999/$a"),
        ] {
            assert_eq!(parse(runaway).unwrap_err(), Unparsed::TooDeep, "{runaway}");
            assert!(!parse(twin).unwrap().commands.is_empty(), "{twin}");
        }
    }

    #[test]
    fn the_helper_reads_a_command_as_this_process_would() {
        for command in ["X=1 sudo cat <a >b \"$c\" é\nsh <<E\nd\nE", "echo 'a b'", "if then"] {
            assert_eq!(format!("{:?}", parse_in_helper(command)), format!("{:?}", parse_here(command)));
        }
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn without_a_helper_only_an_intricate_command_is_refused() {
        crate::helper::tests::with_failing_call(libc::SYS_execve, libc::EACCES, || {
            let refusal = parse("cat <<E\ntext\nE").unwrap_err().to_string();
            assert!(
                refusal.contains("cannot start the helper process: /proc/self/exe: Permission denied"),
                "{refusal}"
            );
            assert!(parse("cat a | wc").is_ok());
        });
    }

    #[test]
    fn a_plain_command_has_the_arguments_that_bash_would_give_it() {
        // The pieces hold no redirection or separator, so bash can only print, even if `parse` is wrong.
        let piece = prop::sample::select(vec![
            "a", "é", " ", "\t", "'", "\"", "\\", "\\\n", "#", "=", ":", "~", "*", "?", "[", "]", "{", "}", ",", "..",
            "!", "$", "-", "' '", "\"a b\"", "'\\'", "\"\\a\"", "\"\\\"\"", "\\ ", "''", "\r",
        ]);
        seeded(1500, prop::collection::vec(piece, 1..7), |pieces| {
            let command = format!("printf '%s\\0' first {}", pieces.concat());
            if let Ok(Script { plain: Some(words), .. }) = parse(&command) {
                let printed = std::process::Command::new("bash").args(["-c", &command]).output().unwrap().stdout;
                let expected: String = words[2..].iter().map(|word| format!("{word}\0")).collect();
                assert_eq!(String::from_utf8_lossy(&printed), expected, "{command:?}");
            }
        });
    }
}
