//! Programs whose job is to start another.

use super::{Simple, UNKNOWN};

pub(super) enum Inner {
    Words(Vec<String>),
    Script(String),
}

/// Each with its options that take a value, and how many operands come before the command.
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

/// What `simple` would start. Marks it as a wrapper when that is all it does.
pub(super) fn inner(simple: &mut Simple) -> Vec<Inner> {
    let arguments = simple.arguments();
    let inner = match simple.program() {
        "find" => return found_commands(arguments),
        "eval" => Some(Inner::Script(arguments.join(" "))),
        "trap" => arguments.iter().find(|word| !word.starts_with('-')).cloned().map(Inner::Script),
        "command" if arguments.first().is_some_and(|option| option.eq_ignore_ascii_case("-v")) => None,
        program if is_shell(program) => {
            let takes_script = |word: &String| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
            let mut rest = arguments.iter().skip_while(|word| !takes_script(word));
            rest.find(|word| !word.starts_with('-')).cloned().map(Inner::Script)
        }
        program => WRAPPERS.iter().find(|(name, ..)| *name == program).and_then(|wrapper| wrapped(wrapper, arguments)),
    };
    simple.is_wrapper = inner.is_some();
    inner.into_iter().collect()
}

fn wrapped(&(name, valued, operands): &(&str, &[&str], usize), arguments: &[String]) -> Option<Inner> {
    let mut at = 0;
    while let Some(word) =
        arguments.get(at).filter(|word| word.starts_with('-') || word.contains('=') && name != "watch")
    {
        at += 1 + usize::from(valued.contains(&word.as_str()));
    }
    let mut words = arguments.get(at + operands..).filter(|words| !words.is_empty())?.to_vec();
    if matches!(name, "xargs" | "parallel") {
        let given = arguments[..at].iter().position(|option| option.starts_with("-I"));
        let given = given.and_then(|option| {
            arguments[option].get(2..).filter(|rest| !rest.is_empty()).or(arguments.get(option + 1).map(String::as_str))
        });
        let placeholder = given.filter(|given| !given.is_empty()).unwrap_or("{}");
        if words.iter().any(|word| word.contains(placeholder)) {
            for word in words.iter_mut() {
                *word = word.replace(placeholder, &UNKNOWN.to_string());
            }
        } else {
            words.push(UNKNOWN.into());
        }
    }
    Some(if matches!(name, "watch" | "parallel") { Inner::Script(words.join(" ")) } else { Inner::Words(words) })
}

fn found_commands(arguments: &[String]) -> Vec<Inner> {
    let actions = arguments.split(|word| matches!(word.as_str(), "-exec" | "-execdir" | "-ok" | "-okdir")).skip(1);
    let words = |action: &[String]| {
        let words = action.iter().take_while(|word| !matches!(word.as_str(), ";" | "+"));
        Inner::Words(words.map(|word| word.replace("{}", &format!("./{UNKNOWN}"))).collect())
    };
    actions.map(words).collect()
}
