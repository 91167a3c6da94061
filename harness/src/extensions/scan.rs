//! Reads a skill's Python and shell for deletion and for hidden code. What does not parse is a finding too.

use super::package::Package;
use circlet_core::guard::{SimpleCommand, UNKNOWN};
use circlet_core::text;
use circlet_sandbox::shell;
use tree_sitter::Node;

const DELETING_PROGRAMS: &[&str] = &["rm", "rmdir", "unlink", "shred"];
const DELETING_NAMES: &[&str] = &["unlink", "rmdir", "rmtree", "removedirs"];
const HIDING_NAMES: &[&str] =
    &["exec", "eval", "__import__", "importlib", "__builtins__", "__dict__", "__getattribute__", "runpy"];
/// Functions that delete, but whose names are too common to count outside these modules.
const DELETING_MEMBERS: &[(&str, &str)] = &[("os", "remove"), ("shutil", "move")];
/// PythonScanner functions whose first argument is a command to run.
const COMMAND_RUNNERS: &[&str] = &[
    "system",
    "popen",
    "Popen",
    "run",
    "call",
    "check_call",
    "check_output",
    "getoutput",
    "getstatusoutput",
    "create_subprocess_shell",
];

#[derive(Debug, PartialEq, serde::Serialize)]
pub struct SkillFinding {
    pub file: String,
    pub line: usize,
    pub what: String,
    pub text: String,
}

impl std::fmt::Display for SkillFinding {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}:{}: {}: {}", self.file, self.line, self.what, self.text)
    }
}

/// Each finding's line number, from 1, and its description.
type LineFindings = Vec<(usize, String)>;

pub(super) fn package(package: &Package) -> Vec<SkillFinding> {
    let scan = |(file, bytes): (&String, &Vec<u8>)| {
        let source = String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let mut found = in_language(language_of(file, &source), &source);
        found.sort();
        found.dedup();
        let text = |line: usize| text::excerpt(source.lines().nth(line - 1).unwrap_or_default(), 120);
        found
            .into_iter()
            .map(|(line, what)| SkillFinding { file: file.clone(), line, what, text: text(line) })
            .collect::<Vec<_>>()
    };
    package.0.iter().flat_map(scan).collect()
}

fn is_python(name: &str) -> bool {
    matches!(name, "py" | "uv") || name.starts_with("python") || name.starts_with("pypy")
}

fn is_shell(name: &str) -> bool {
    text::lists("sh bash zsh dash ksh ash shell", name)
}

/// A file's language, by its `#!` line or else its ending. With neither it is empty, and is scanned as shell.
fn language_of<'a>(file: &'a str, source: &'a str) -> &'a str {
    let shebang = source.lines().next().and_then(|line| line.strip_prefix("#!"));
    let interpreter = shebang.and_then(|line| line.split(['/', ' ']).find(|word| is_python(word) || is_shell(word)));
    let ending = file.rsplit('/').next().and_then(|name| name.rsplit_once('.')).map(|(_, ending)| ending);
    interpreter.or(ending).or(shebang).unwrap_or_default()
}

fn in_language(language: &str, source: &str) -> LineFindings {
    match language.to_lowercase().as_str() {
        name if is_python(name) => python(source),
        name if is_shell(name) => commands(source),
        "" | "console" => sample(source),
        "md" => fenced(source),
        _ => Vec::new(),
    }
}

/// Scans commands as documentation shows them. With prompts, placeholders or output they may parse only line by line.
fn sample(source: &str) -> LineFindings {
    let lines: Vec<_> =
        source.lines().map(|line| line.trim().trim_start_matches("$ ").replace(['<', '>'], " ")).collect();
    let is_readable = |found: &LineFindings| !found.iter().any(|(_, what)| what.starts_with(UNREADABLE));
    let whole = commands(source);
    if is_readable(&whole) && !source.lines().any(|line| line.trim().starts_with("$ ")) {
        return whole;
    }
    let by_line = lines.iter().map(|line| commands(line)).zip(1..).filter(|(found, _)| is_readable(found));
    by_line.flat_map(|(found, number)| found.into_iter().map(move |(_, what)| (number, what))).collect()
}

/// Scans the code blocks of Markdown, since the model runs those as readily as a script. One that does not parse is no
/// finding.
fn fenced(markdown: &str) -> LineFindings {
    let mut found = Vec::new();
    let mut lines = markdown.lines().zip(1..);
    while let Some((line, number)) = lines.next() {
        let Some(fence) = ["```", "~~~"].into_iter().find(|fence| line.trim().starts_with(fence)) else { continue };
        let language = line.trim().trim_start_matches(['`', '~']).split_whitespace().next().unwrap_or_default();
        let block = lines.by_ref().map(|(line, _)| line).take_while(|line| !line.trim().starts_with(fence));
        let block = block.collect::<Vec<_>>().join("\n");
        let mut inside = in_language(if is_shell(language) { "console" } else { language }, &block);
        // A block without a language may be a template or output, in which any line can begin with a variable.
        inside
            .retain(|(_, what)| !what.starts_with(UNREADABLE) && (!language.is_empty() || what.starts_with("deletes")));
        found.extend(inside.into_iter().map(|(line, what)| (number + line, what)));
    }
    found
}

const UNREADABLE: &str = "cannot be read";

fn commands(source: &str) -> LineFindings {
    let script = match shell::parse(source) {
        Ok(script) => script,
        Err(error) => return vec![(1, format!("{UNREADABLE}: {error}"))],
    };
    let judge = |command: &SimpleCommand| match command.program() {
        program if DELETING_PROGRAMS.contains(&program) => Some(format!("deletes ({program})")),
        "find" | "rsync" if command.words.iter().any(|word| word.trim_start_matches('-').starts_with("delete")) => {
            Some("deletes (-delete)".into())
        }
        "eval" => Some("hides code (eval)".into()),
        program if program.contains(UNKNOWN) => Some("hides code (a computed command)".into()),
        "sh" | "bash" if !command.is_wrapper && command.arguments().is_empty() => {
            Some("hides code (a shell fed by a pipe)".into())
        }
        program if program.starts_with("python") && command.arguments().first().is_none_or(|word| word == "-") => {
            Some("hides code (Python fed by a pipe)".into())
        }
        program if program.starts_with("python") => {
            let code = command.arguments().iter().skip_while(|word| *word != "-c").nth(1)?;
            python(code).into_iter().next().map(|(_, what)| what)
        }
        _ => None,
    };
    script.commands.iter().filter_map(|command| Some((command.line.max(1), judge(command)?))).collect()
}

fn python(source: &str) -> LineFindings {
    let mut parser = tree_sitter::Parser::new();
    let tree = parser.set_language(&tree_sitter_python::LANGUAGE.into()).ok().and_then(|()| parser.parse(source, None));
    let Some(tree) = tree else { return vec![(1, UNREADABLE.into())] };
    let mut nodes = vec![tree.root_node()];
    let mut next = 0;
    while let Some(node) = nodes.get(next).copied() {
        nodes.extend(node.children(&mut node.walk()));
        next += 1;
    }
    let reader = PythonScanner { source, nodes: &nodes };
    nodes.iter().filter_map(|node| Some((node.start_position().row + 1, reader.judge(*node)?))).collect()
}

fn may_imitate_ascii(letter: char) -> bool {
    letter >= '\u{2070}' && !text::has_cjk(&letter.to_string())
}

struct PythonScanner<'a> {
    source: &'a str,
    nodes: &'a [Node<'a>],
}

impl PythonScanner<'_> {
    fn text(&self, node: Option<Node>) -> &str {
        node.and_then(|node| self.source.get(node.byte_range())).unwrap_or_default()
    }

    fn field(&self, node: Node, name: &str) -> &str {
        self.text(node.child_by_field_name(name))
    }

    /// What a name was imported as.
    fn original<'n>(&'n self, name: &'n str) -> &'n str {
        let import =
            self.nodes.iter().find(|node| node.kind() == "aliased_import" && self.field(**node, "alias") == name);
        import.map_or(name, |import| self.field(*import, "name"))
    }

    /// The value of a string without interpolation or escapes.
    fn literal(&self, node: Node) -> Option<&str> {
        // A plain string's children are its opening quote, its content and its closing quote.
        if node.kind() != "string" || node.named_child_count() != 3 {
            return None;
        }
        let content = node.named_child(1)?;
        if content.kind() != "string_content" || content.child_count() != 0 {
            return None;
        }
        Some(self.text(Some(content)))
    }

    fn judge(&self, node: Node) -> Option<String> {
        let named = |name: &str| match name {
            _ if DELETING_NAMES.contains(&name) => Some(format!("deletes ({name})")),
            _ if HIDING_NAMES.contains(&name) => Some(format!("hides code ({name})")),
            _ => None,
        };
        let member = |module: &str, name: &str| {
            let deletes = DELETING_MEMBERS
                .iter()
                .any(|known| known.0 == self.original(module) && (known.1 == name || name == "*"));
            deletes.then(|| format!("deletes ({module}.{name})"))
        };
        let arguments = || node.child_by_field_name("arguments").map(|list| (list.named_child(0), list.named_child(1)));
        match node.kind() {
            _ if node.is_error() || node.is_missing() => Some(UNREADABLE.into()),
            "exec_statement" => named("exec"),
            // Python reads look-alike letters as the plain ones.
            "identifier" if self.text(Some(node)).chars().any(may_imitate_ascii) => {
                Some("hides code (look-alike letters)".into())
            }
            "identifier" => named(self.text(Some(node))),
            "attribute" => member(self.field(node, "object"), self.field(node, "attribute")),
            "import_from_statement" => {
                let words =
                    self.text(Some(node)).split(|letter: char| letter.is_whitespace() || "(),".contains(letter));
                words.skip(3).find_map(|name| member(self.field(node, "module_name"), name))
            }
            "call" => match (self.original(self.field(node, "function")).rsplit('.').next()?, arguments()?) {
                ("getattr", (object, Some(name))) => match self.literal(name) {
                    Some(name) => named(name).or_else(|| member(self.text(object), name)),
                    None => Some("hides code (getattr with a computed name)".into()),
                },
                // These take the command's words as arguments of their own.
                (function, _) if function.starts_with("execl") || function == "create_subprocess_exec" => {
                    self.started(node, node.child_by_field_name("arguments")?)
                }
                (function, (Some(command), _))
                    if COMMAND_RUNNERS.contains(&function)
                        || function.starts_with("execv")
                        || function.starts_with("spawn") =>
                {
                    self.started(node, command)
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// Judges the command that a call such as `subprocess.run` starts.
    fn started(&self, call: Node, command: Node) -> Option<String> {
        let command =
            if command.kind() == "keyword_argument" { command.child_by_field_name("value")? } else { command };
        let quoted = |item: Node| {
            self.literal(item).map_or("\"$computed\"".into(), |word| format!("'{}'", word.replace('\'', "")))
        };
        let line = match command.kind() {
            "list" | "tuple" | "argument_list" => {
                command.named_children(&mut command.walk()).map(quoted).collect::<Vec<_>>().join(" ")
            }
            "string" => {
                let part = |part: Node| match part.kind() {
                    "string_content" => self.text(Some(part)),
                    "interpolation" => "${computed}",
                    _ => "",
                };
                command.named_children(&mut command.walk()).map(part).collect()
            }
            // `run` and `call` are common names; a computed argument counts only for the modules that start programs.
            _ => {
                let module = self.original(self.field(call, "function").split('.').next()?);
                let is_imported =
                    !self.field(call, "function").contains('.') && self.source.contains("from subprocess");
                if !matches!(module, "os" | "subprocess") && !is_imported {
                    return None;
                }
                "$computed".to_owned()
            }
        };
        commands(&line).into_iter().map(|(_, what)| what).find(|what| !what.starts_with(UNREADABLE))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deletion_and_hidden_code_are_found_on_their_line() {
        for (language, source) in [
            ("py", "import shutil as s\ns.move(a, b)"),
            ("py", "import os\nPath(a).unlink()"),
            ("py", "x = 1\nfrom os import getcwd, remove as r"),
            ("py", "import subprocess\nsubprocess.run(['sudo', '/bin/rm', path])"),
            ("py", "import os\nos.system(f'cd {x} && rm -r y')"),
            ("py", "import subprocess as sp\nsp.run(line, shell=True)"),
            ("py", "import os\ngetattr(os, 'un' + 'link')(a)"),
            ("py", "a = 1\nrun = eval"),
            ("sh", "echo a\nls | xargs rm"),
            ("sh", "echo a\npython3 -c 'import os; os.rmdir(\"a\")'"),
            ("sh", "echo a\ntrap 'rm -r x' EXIT"),
            ("md", "  ```console\n  $ rm x\n  ```"),
            ("py", "import os\nos.execlp('rm', 'rm', a)"),
            ("sh", "echo a\npython3 - <<E\npass\nE"),
            ("md", "```\nrm -rf a\n```"),
            ("md", "~~~bash\nrm -rf <folder>\n~~~"),
            ("md", "```bash\nfind . -delete\n```"),
        ] {
            assert_eq!(in_language(language, source).first().map(|(line, _)| *line), Some(2), "{source}");
        }
    }

    #[test]
    fn a_script_is_read_whatever_its_first_line_says() {
        for (file, source) in [
            ("a", "#!/bin/bash -euo pipefail\nrm a"),
            ("a.sh", "#!/opt/unheard-of\nrm a"),
            ("a", "#!/usr/bin/env -S uv run --script\nos.unlink(a)"),
            ("v1.0/a", "echo a\nrm a"),
        ] {
            assert_eq!(in_language(language_of(file, source), source).len(), 1, "{source}");
        }
    }

    #[test]
    fn mere_words_are_not_findings() {
        let python =
            "# rm and eval\nitems.remove('rm -rf')\ngetattr(a, 'name')\nsubprocess.run(['echo', 'rm'])\napp.run(port)";
        assert_eq!([in_language("py", python), in_language("sh", "# rm\necho 'rm -rf'; grep eval a")], [[], []]);
    }
}
