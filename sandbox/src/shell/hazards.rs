//! Judges from a command's text alone, before any parsing, whether the parser could run away on it.

/// A command with more than these is intricate.
const HARMLESS_LEVELS: usize = 8;
const HARMLESS_EXPANSIONS: usize = 2;
/// Applies only to a command that has some nesting.
const HARMLESS_BYTES: usize = 1024;
/// A number with this many digits may not fit in 32 bits.
const HUGE_NUMBER_DIGITS: usize = 10;

/// An estimate of a command's nesting. It ignores quoting, so a quoted bracket counts too.
#[derive(Default)]
pub(super) struct Nesting {
    /// The most levels that are open at once. Quoted closing brackets can make it too low.
    pub deepest: usize,
    /// How many levels are opened in all. Closing brackets do not lower it.
    opened: usize,
    /// How many are open at the place that the count has reached.
    current: usize,
}

impl Nesting {
    pub fn of(command: &str) -> Self {
        let mut brackets = Self::default();
        for byte in command.bytes() {
            match byte {
                b'(' | b'{' | b'[' => brackets.open(),
                b')' | b'}' | b']' => brackets.close(),
                _ => {}
            }
        }
        let mut blocks = Self::default();
        for word in command.split([' ', '\t', '\n', ';', '&', '|']) {
            match word {
                "then" | "do" | "case" | "coproc" => blocks.open(),
                "fi" | "done" | "esac" | "elif" => blocks.close(),
                _ => {}
            }
        }
        // The parser also recurses after each of these, even if no `then` or `do` follows.
        let prefixes: usize = ["if", "while", "until", "!"].iter().map(|word| command.matches(word).count()).sum();
        Self {
            deepest: brackets.deepest.max(blocks.deepest),
            opened: brackets.opened + blocks.opened + prefixes,
            current: brackets.current + blocks.current,
        }
    }

    fn open(&mut self) {
        self.opened += 1;
        self.current += 1;
        self.deepest = self.deepest.max(self.current);
    }

    fn close(&mut self) {
        self.current = self.current.saturating_sub(1);
    }
}

/// Whether the command is free of everything that is known to make the parser hang, exhaust memory or panic.
pub(super) fn is_harmless(command: &str, nesting: &Nesting) -> bool {
    // The parser backtracks exponentially in nested brackets and expansions.
    if nesting.opened > HARMLESS_LEVELS || (nesting.opened > 0 && command.len() > HARMLESS_BYTES) {
        return false;
    }
    // The argument of `eval` or `sh -c` is parsed again without its quoting, so quotes must not hide a hazard.
    let unquoted = command.replace(['\'', '"', '\\', '\n'], "");
    let expansions: usize = ["${", "$[", "$(("].iter().map(|opener| unquoted.matches(opener).count()).sum();
    if expansions > HARMLESS_EXPANSIONS {
        return false;
    }
    // `$'…'` and `$"…"` are quoting too.
    let unquoted = unquoted.replace('$', "");
    // The parser allocates without end on some unfinished here-documents.
    if unquoted.contains("<<") {
        return false;
    }
    // It panics on a huge number before a redirection or after a tilde.
    let has_huge_number = unquoted.as_bytes().windows(HUGE_NUMBER_DIGITS).any(|run| run.iter().all(u8::is_ascii_digit));
    !(has_huge_number && unquoted.contains(['<', '>', '~']))
}
