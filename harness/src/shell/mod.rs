//! Reads a command line into the simple commands that it would run. Parsing is a courtesy; the sandbox is the boundary.

mod trial;
mod walk;
mod wrappers;

use parking_lot::Mutex;
use trial::Trial;

pub const MAX_BYTES: usize = 64 * 1024;
/// Of brackets, substitutions, blocks and shells within shells.
pub const MAX_DEPTH: usize = 24;

/// Stands in a word for a part that is known only at run time.
pub const UNKNOWN: char = '\u{fffc}';

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Unparsed {
    #[error("the command is longer than 64 KiB")]
    TooLong,
    #[error("the command is nested more than {MAX_DEPTH} deep, or is too intricate to read")]
    TooDeep,
    #[error("the command is not valid shell: {0}")]
    Syntax(String),
}

#[derive(Clone, Debug, Default)]
pub struct Script {
    /// In order, including those in substitutions and those that a wrapper such as `sudo` or `sh -c` would start.
    pub commands: Vec<Simple>,
    /// The argument vector, when the whole is one command with no operator, redirection, expansion, assignment or path.
    pub plain: Option<Vec<String>>,
}

/// Words have their quotes removed, and [`UNKNOWN`] for each expansion.
#[derive(Clone, Debug, Default)]
pub struct Simple {
    pub words: Vec<String>,
    pub assignments: Vec<String>,
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    /// It only starts the command that follows it in the script.
    pub is_wrapper: bool,
    pub line: usize,
}

impl Simple {
    /// Without its folder.
    pub fn program(&self) -> &str {
        self.words.first().and_then(|word| word.rsplit('/').next()).unwrap_or_default()
    }

    pub fn arguments(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }
}

pub fn parse(command: &str) -> Result<Script, Unparsed> {
    if command.len() > MAX_BYTES {
        return Err(Unparsed::TooLong);
    }
    if command.contains(['\0', UNKNOWN]) {
        return Err(Unparsed::Syntax("it holds a NUL or an object replacement character".into()));
    }
    let (depth, openers) = nesting(command);
    if depth > MAX_DEPTH {
        return Err(Unparsed::TooDeep);
    }
    if is_harmless(command, openers) {
        return read(command);
    }
    // Quoted closers can hide nesting from the count, and the parser recurses: no 64 KiB can overflow this stack.
    let reader = std::thread::Builder::new().stack_size(openers * (128 << 10) + (1 << 20));
    std::thread::scope(|scope| reader.spawn_scoped(scope, || read_after_trial(command)).ok()?.join().ok())
        .unwrap_or(Err(Unparsed::TooDeep))
}

/// Held while the parser runs, because its cache has a lock that a [`Trial`] must not inherit taken.
static PARSER: Mutex<()> = Mutex::new(());

fn read(command: &str) -> Result<Script, Unparsed> {
    let _alone = PARSER.lock();
    std::panic::catch_unwind(|| walk::script(command)).unwrap_or(Err(Unparsed::TooDeep))
}

fn read_after_trial(command: &str) -> Result<Script, Unparsed> {
    let trial = {
        let _alone = PARSER.lock();
        Trial::start(|| drop(walk::script(command)))
    };
    if trial.is_ok_and(Trial::passes) { read(command) } else { Err(Unparsed::TooDeep) }
}

/// Whether the command is free of what can make the parser run away: it backtracks exponentially in nested brackets
/// and expansions, allocates for ever on some unfinished here-documents, and panics on a huge number by `>` or `~`.
fn is_harmless(command: &str, openers: usize) -> bool {
    // An inner shell, as in `eval`, gets the text with its quoting removed.
    let bare = command.replace(['\'', '"', '\\', '\n'], "");
    let expansions = ["${", "$[", "$(("].iter().map(|opener| bare.matches(opener).count()).sum::<usize>();
    let bare = bare.replace('$', "");
    let has_huge_number =
        bare.contains(['<', '>', '~']) && bare.as_bytes().windows(10).any(|run| run.iter().all(u8::is_ascii_digit));
    let is_shallow = openers <= 8 && expansions <= 2 && (command.len() <= 1024 || openers == 0);
    is_shallow && !bare.contains("<<") && !has_huge_number
}

/// The greatest depth that the text seems to reach, and how many levels it opens in all.
fn nesting(command: &str) -> (usize, usize) {
    let brackets = command.bytes().map(|byte| i32::from(b"({[".contains(&byte)) - i32::from(b")}]".contains(&byte)));
    let blocks = command.split([' ', '\t', '\n', ';', '&', '|']).map(|word| match word {
        "then" | "do" | "case" | "coproc" => 1,
        "fi" | "done" | "esac" | "elif" => -1,
        _ => 0,
    });
    let measure = |steps: &mut dyn Iterator<Item = i32>| {
        let (_, deepest, opened) = steps.fold((0, 0, 0), |(depth, deepest, opened): (usize, usize, usize), step| {
            let depth = depth.saturating_add_signed(step as isize);
            (depth, deepest.max(depth), opened + usize::from(step > 0))
        });
        (deepest, opened)
    };
    let brackets = measure(&mut { brackets });
    let blocks = measure(&mut { blocks });
    let prefixes = ["if", "while", "until", "!"].iter().map(|word| command.matches(word).count()).sum::<usize>();
    (brackets.0.max(blocks.0), brackets.1 + blocks.1 + prefixes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::seeded;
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
    fn a_plain_command_has_the_arguments_that_bash_would_give_it() {
        // No redirection or separator is generated, so even a wrong verdict could only print.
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
