//! Finds the command that a wrapper such as `sudo`, `xargs` or `sh -c` would start.

use circlet_core::guard::{SimpleCommand, UNKNOWN};

/// What a wrapper would start.
pub(super) enum Inner {
    /// A program and its arguments.
    Words(Vec<String>),
    /// Text that a shell would parse.
    Script(String),
}

/// Each wrapper's name, its options that take a value, and how many operands come before the command that it starts.
const WRAPPERS: &[(&str, &[&str], usize)] = &[
    ("sudo", &["-u", "-g", "-p", "-C", "-D", "-R", "-T", "-U", "--user", "--group"], 0),
    ("doas", &["-u", "-C"], 0),
    ("env", &["-u", "-C", "--unset", "--chdir"], 0),
    ("nice", &["-n"], 0),
    ("ionice", &["-c", "-n"], 0),
    ("timeout", &["-s", "-k", "--signal", "--kill-after"], 1),
    ("stdbuf", &["-i", "-o", "-e"], 0),
    ("xargs", &["-I", "-n", "-P", "-d", "-L", "-s", "-E", "-a", "-J"], 0),
    ("parallel", &["-j", "-n", "-N", "-I"], 0),
    ("time", &["-f", "-o"], 0),
    ("exec", &["-a"], 0),
    ("watch", &["-n", "--interval"], 0),
    ("sshpass", &["-p", "-f", "-d"], 0),
    ("proxychains", &["-f"], 0),
    ("proxychains4", &["-f"], 0),
    ("strace", &["-e", "-o", "-p", "-s"], 0),
    ("flock", &["-w", "-E"], 1),
    ("chroot", &[], 1),
    ("taskset", &[], 1),
    ("torsocks", &[], 0),
    ("nohup", &[], 0),
    ("setsid", &[], 0),
    ("command", &[], 0),
    ("builtin", &[], 0),
    ("busybox", &[], 0),
];

pub(super) fn is_shell(word: &str) -> bool {
    matches!(word.rsplit('/').next(), Some("sh" | "bash" | "dash" | "zsh" | "ksh" | "ash" | "su"))
}

/// The commands that `simple` would start. Sets `simple.is_wrapper` when starting one is all that it does.
pub(super) fn inner(simple: &mut SimpleCommand) -> Vec<Inner> {
    let arguments = simple.arguments();
    let inner = match simple.program() {
        // `find` does work of its own as well, so it is not marked as a wrapper.
        "find" => return find_actions(arguments),
        "eval" => Some(Inner::Script(arguments.join(" "))),
        "trap" => first_operand_as_script(arguments),
        // `command -v` only looks a name up.
        "command" if arguments.first().is_some_and(|option| option.eq_ignore_ascii_case("-v")) => None,
        program if is_shell(program) => shell_script(arguments),
        program => wrapped(program, arguments),
    };
    simple.is_wrapper = inner.is_some();
    inner.into_iter().collect()
}

fn first_operand_as_script(arguments: &[String]) -> Option<Inner> {
    let operand = arguments.iter().find(|word| !word.starts_with('-'))?;
    Some(Inner::Script(operand.clone()))
}

/// The script that follows a shell's `-c`, which may be bundled with other options, as in `-lc`.
fn shell_script(arguments: &[String]) -> Option<Inner> {
    let takes_script = |word: &String| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
    let option = arguments.iter().position(takes_script)?;
    first_operand_as_script(&arguments[option..])
}

/// The command that `program` would start, if it is one of the [`WRAPPERS`].
fn wrapped(program: &str, arguments: &[String]) -> Option<Inner> {
    let &(_, options_with_value, operands) = WRAPPERS.iter().find(|(name, ..)| *name == program)?;
    let mut options_end = 0;
    while let Some(word) = arguments.get(options_end) {
        // `watch` takes a script, so a word with `=` in it is already a part of that.
        let is_assignment = word.contains('=') && program != "watch";
        if !word.starts_with('-') && !is_assignment {
            break;
        }
        options_end += if options_with_value.contains(&word.as_str()) { 2 } else { 1 };
    }
    let mut words = arguments.get(options_end + operands..)?.to_vec();
    if words.is_empty() {
        return None;
    }
    if matches!(program, "xargs" | "parallel") {
        mark_input(&mut words, placeholder(&arguments[..options_end]));
    }
    match program {
        "watch" | "parallel" => Some(Inner::Script(words.join(" "))),
        _ => Some(Inner::Words(words)),
    }
}

/// The text that `xargs` or `parallel` replaces with its input: the value of `-I`, or else `{}`.
fn placeholder(options: &[String]) -> &str {
    const USUAL: &str = "{}";
    let Some(at) = options.iter().position(|option| option.starts_with("-I")) else { return USUAL };
    let attached = &options[at]["-I".len()..];
    if !attached.is_empty() {
        return attached;
    }
    match options.get(at + 1) {
        Some(value) if !value.is_empty() => value,
        _ => USUAL,
    }
}

/// Puts [`UNKNOWN`] where `xargs` or `parallel` would put its input: at each placeholder, or else at the end.
fn mark_input(words: &mut Vec<String>, placeholder: &str) {
    if !words.iter().any(|word| word.contains(placeholder)) {
        words.push(UNKNOWN.into());
        return;
    }
    for word in words {
        *word = word.replace(placeholder, &UNKNOWN.to_string());
    }
}

/// The commands in `find`'s `-exec` and similar actions. Each ends at `;` or `+`, and `{}` stands for a found path.
fn find_actions(arguments: &[String]) -> Vec<Inner> {
    let starts_action = |word: &String| matches!(word.as_str(), "-exec" | "-execdir" | "-ok" | "-okdir");
    let found_path = format!("./{UNKNOWN}");
    let mut commands = Vec::new();
    for action in arguments.split(starts_action).skip(1) {
        let words = action.iter().take_while(|word| !matches!(word.as_str(), ";" | "+"));
        commands.push(Inner::Words(words.map(|word| word.replace("{}", &found_path)).collect()));
    }
    commands
}
