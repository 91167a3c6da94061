//! Collects the simple commands from the parser's tree. The matches name every kind of node, so that a kind which a
//! later version of the parser adds fails to compile instead of hiding a command.

use super::unparsed::{MAX_DEPTH, Unparsed};
use super::wrappers::{self, Inner};
use brush_parser::ast::{
    self, AndOr, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand as Compound, CompoundList,
    ExtendedTestExpr as Test, IoFileRedirectKind as Direction, IoFileRedirectTarget as Target, IoRedirect,
    RedirectList, SeparatorOperator,
};
use brush_parser::word::{self, TildeExpr, WordPiece, WordPieceWithSource};
use brush_parser::{Parser, ParserOptions};
use circlet_core::guard::{Script, SimpleCommand, UNKNOWN};
use circlet_core::text;

type Walked<T = ()> = Result<T, Unparsed>;

/// Parses and walks `command` with no limit on time or memory.
pub(super) fn script(command: &str) -> Walked<Script> {
    let program = program(command)?;
    let mut walker = Walker::default();
    for list in &program.complete_commands {
        walker.list(list)?;
    }
    let plain = plain_words(&program, &walker);
    Ok(Script { commands: walker.commands, plain })
}

/// The words of the command, if it can be run from them alone, without a shell. See [`Script::plain`].
fn plain_words(program: &ast::Program, walker: &Walker) -> Option<Vec<String>> {
    if walker.expands || !is_one_bare_command(program) {
        return None;
    }
    let words = &walker.commands.first()?.words;
    let name = words.first()?;
    if name.is_empty() || name.contains('/') {
        return None;
    }
    Some(words.clone())
}

fn syntax(error: impl ToString) -> Unparsed {
    Unparsed::Syntax(text::excerpt(&error.to_string(), 200))
}

fn program(text: &str) -> Walked<ast::Program> {
    Parser::new(text.as_bytes(), &ParserOptions::default()).parse_program().map_err(syntax)
}

/// Whether the program is one simple command with no operator, redirection, leading assignment, `!` or `time`.
fn is_one_bare_command(program: &ast::Program) -> bool {
    let [CompoundList(items)] = program.complete_commands.as_slice() else { return false };
    let [ast::CompoundListItem(list, SeparatorOperator::Sequence)] = items.as_slice() else { return false };
    let [Command::Simple(simple)] = list.first.seq.as_slice() else { return false };
    if !list.additional.is_empty() || list.first.bang || list.first.timed.is_some() || simple.prefix.is_some() {
        return false;
    }
    let Some(arguments) = &simple.suffix else { return true };
    arguments.0.iter().all(|item| matches!(item, Item::Word(_) | Item::AssignmentWord(..)))
}

#[derive(Default)]
struct Walker {
    commands: Vec<SimpleCommand>,
    /// Whether the shell would change any word seen so far before passing it to a program.
    expands: bool,
    /// How many substitutions, wrappers and inner shells enclose the node being walked.
    depth: usize,
    /// The line of the outermost text on which the latest command began.
    line: usize,
}

impl Walker {
    /// Does `work` one level deeper, unless that is past [`MAX_DEPTH`].
    fn deeper(&mut self, work: impl FnOnce(&mut Self) -> Walked) -> Walked {
        self.depth += 1;
        let walked = if self.depth > MAX_DEPTH { Err(Unparsed::TooDeep) } else { work(self) };
        self.depth -= 1;
        walked
    }

    /// Walks a script within the script, such as the text of `$(…)`.
    fn nested(&mut self, text: &str) -> Walked {
        self.deeper(|walker| {
            for list in &program(text)?.complete_commands {
                walker.list(list)?;
            }
            Ok(())
        })
    }

    /// Like [`Self::nested`], for text that need not be a script: a syntax error in it is ignored.
    fn perhaps_nested(&mut self, text: &str) -> Walked {
        match self.nested(text) {
            Err(Unparsed::Syntax(_)) => Ok(()),
            walked => walked,
        }
    }

    fn list(&mut self, list: &CompoundList) -> Walked {
        for ast::CompoundListItem(chain, _) in &list.0 {
            self.pipeline(&chain.first)?;
            for AndOr::And(pipeline) | AndOr::Or(pipeline) in &chain.additional {
                self.pipeline(pipeline)?;
            }
        }
        Ok(())
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline) -> Walked {
        pipeline.seq.iter().try_for_each(|command| self.command(command))
    }

    fn command(&mut self, command: &Command) -> Walked {
        let redirects = match command {
            Command::Simple(simple) => return self.simple(simple),
            Command::Compound(compound, redirects) => {
                self.compound(compound)?;
                redirects
            }
            Command::Function(function) => {
                self.compound(&function.body.0)?;
                &function.body.1
            }
            Command::ExtendedTest(test, redirects) => {
                self.test(&test.expr)?;
                redirects
            }
        };
        // The redirections of a whole block are recorded as a command with no words.
        let Some(RedirectList(redirects)) = redirects else { return Ok(()) };
        let mut simple = SimpleCommand { line: self.line, ..SimpleCommand::default() };
        for redirect in redirects.iter() {
            self.redirect(redirect, &mut simple)?;
        }
        self.commands.push(simple);
        Ok(())
    }

    fn compound(&mut self, compound: &Compound) -> Walked {
        match compound {
            // The parser takes `( ( command ) )` for arithmetic.
            Compound::Arithmetic(arithmetic) => {
                self.substitutions(&arithmetic.expr.value)?;
                self.perhaps_nested(&arithmetic.expr.value)
            }
            Compound::ArithmeticForClause(clause) => {
                let parts = [&clause.initializer, &clause.condition, &clause.updater];
                for part in parts.into_iter().flatten() {
                    self.substitutions(&part.value)?;
                }
                self.list(&clause.body.list)
            }
            Compound::BraceGroup(group) => self.list(&group.list),
            Compound::Subshell(subshell) => self.list(&subshell.list),
            Compound::ForClause(clause) => {
                for value in clause.values.iter().flatten() {
                    self.word(value)?;
                }
                self.list(&clause.body.list)
            }
            Compound::CaseClause(clause) => {
                for pattern in clause.cases.iter().flat_map(|case| &case.patterns) {
                    self.word(pattern)?;
                }
                self.word(&clause.value)?;
                for body in clause.cases.iter().flat_map(|case| &case.cmd) {
                    self.list(body)?;
                }
                Ok(())
            }
            Compound::IfClause(clause) => {
                self.list(&clause.condition)?;
                self.list(&clause.then)?;
                for branch in clause.elses.iter().flatten() {
                    if let Some(condition) = &branch.condition {
                        self.list(condition)?;
                    }
                    self.list(&branch.body)?;
                }
                Ok(())
            }
            Compound::WhileClause(clause) | Compound::UntilClause(clause) => {
                self.list(&clause.0)?;
                self.list(&clause.1.list)
            }
            Compound::Coprocess(coprocess) => self.command(&coprocess.body),
        }
    }

    /// Walks `[[ … ]]`. It loops instead of recursing, because a long chain of `&&` makes a deep tree.
    fn test(&mut self, test: &Test) -> Walked {
        let mut open = vec![test];
        while let Some(test) = open.pop() {
            match test {
                Test::And(left, right) | Test::Or(left, right) => open.extend([&**left, &**right]),
                Test::Not(inner) | Test::Parenthesized(inner) => open.push(inner),
                Test::UnaryTest(_, word) => {
                    self.word(word)?;
                }
                Test::BinaryTest(_, left, right) => {
                    self.word(left)?;
                    self.word(right)?;
                }
            }
        }
        Ok(())
    }

    fn simple(&mut self, command: &ast::SimpleCommand) -> Walked {
        // A nested script counts its lines from its own start, so its commands keep the line of the outer one.
        if self.depth == 0
            && let Some(name) = &command.word_or_name
            && let Some(span) = &name.loc
        {
            self.line = span.start.line;
        }
        let mut simple = SimpleCommand { line: self.line, ..SimpleCommand::default() };
        let name = command.word_or_name.clone().map(Item::Word);
        let before = command.prefix.iter().flat_map(|items| &items.0);
        let after = command.suffix.iter().flat_map(|items| &items.0);
        for item in before.chain(&name).chain(after) {
            match item {
                Item::AssignmentWord(_, word) if simple.words.is_empty() => simple.assignments.push(self.word(word)?),
                Item::Word(word) | Item::AssignmentWord(_, word) => simple.words.push(self.word(word)?),
                Item::IoRedirect(redirect) => self.redirect(redirect, &mut simple)?,
                Item::ProcessSubstitution(_, subshell) => {
                    self.list(&subshell.list)?;
                    // The path that bash would pass in its place.
                    simple.words.push("/dev/fd/63".into());
                }
            }
        }
        self.push(simple)
    }

    /// Records a command, and after it the commands that it would start.
    fn push(&mut self, mut simple: SimpleCommand) -> Walked {
        let started = wrappers::inner(&mut simple);
        let line = simple.line;
        let of_words = |words| SimpleCommand { words, line, ..SimpleCommand::default() };
        self.commands.push(simple);
        for inner in started {
            match inner {
                Inner::Words(words) => self.deeper(|walker| walker.push(of_words(words)))?,
                Inner::Script(text) => match self.nested(&with_unknowns_as_variables(&text)) {
                    // A script that cannot be read counts as an unknown program.
                    Err(Unparsed::Syntax(_)) => self.push(of_words(vec![UNKNOWN.into()]))?,
                    walked => walked?,
                },
            }
        }
        Ok(())
    }

    fn redirect(&mut self, redirect: &IoRedirect, simple: &mut SimpleCommand) -> Walked {
        match redirect {
            IoRedirect::File(_, Direction::Read, Target::Filename(word)) => simple.reads.push(self.word(word)?),
            IoRedirect::File(_, _, Target::Filename(word)) | IoRedirect::OutputAndError(word, _) => {
                simple.writes.push(self.word(word)?)
            }
            IoRedirect::File(_, _, Target::ProcessSubstitution(_, subshell)) => self.list(&subshell.list)?,
            IoRedirect::File(_, _, Target::Duplicate(word)) => {
                let target = self.word(word)?;
                // `>&2` copies a descriptor and `>&-` closes one, but `>&name` writes to a file.
                let is_descriptor = target == "-" || target.parse::<u32>().is_ok();
                if !is_descriptor {
                    simple.writes.push(target);
                }
            }
            IoRedirect::File(_, _, Target::Fd(_)) => {}
            IoRedirect::HereString(_, word) => {
                let text = self.word(word)?;
                self.fed_to(simple, &with_unknowns_as_variables(&text))?;
            }
            IoRedirect::HereDocument(_, document) => {
                if document.requires_expansion {
                    self.substitutions(&document.doc.value)?;
                }
                self.fed_to(simple, &document.doc.value)?;
            }
        }
        Ok(())
    }

    /// Walks `text`, the standard input of `simple`, as a script if `simple` may start a shell.
    fn fed_to(&mut self, simple: &SimpleCommand, text: &str) -> Walked {
        if simple.words.iter().any(|word| wrappers::is_shell(word)) { self.perhaps_nested(text) } else { Ok(()) }
    }

    /// Walks the `$(…)` and backquotes in text where quotes are ordinary characters, such as a here-document.
    fn substitutions(&mut self, text: &str) -> Walked {
        if !text.contains("$(") && !text.contains('`') {
            return Ok(());
        }
        let pieces = word::parse_heredoc(text, &ParserOptions::default()).map_err(syntax)?;
        self.deeper(|walker| walker.pieces(text, &pieces, true, &mut String::new()))
    }

    /// Returns the word without its quotes and with [`UNKNOWN`] for each expansion, and walks the commands in it.
    fn word(&mut self, word: &ast::Word) -> Walked<String> {
        let raw = &word.value;
        if !raw.contains(['\'', '"', '\\', '$', '`']) {
            self.expands |= would_expand(raw);
            return Ok(raw.clone());
        }
        // The parser's grammar for words is slow, and a word that is one single-quoted string does not need it.
        if let Some(rest) = raw.strip_prefix('\'')
            && let Some(inner) = rest.strip_suffix('\'')
            && !inner.contains('\'')
        {
            return Ok(inner.into());
        }
        let mut text = String::new();
        self.pieces(raw, &word::parse(raw, &ParserOptions::default()).map_err(syntax)?, false, &mut text)?;
        Ok(text)
    }

    /// Appends the pieces of the word `raw` to `text`, and notes in `self.expands` any that is not literal.
    fn pieces(&mut self, raw: &str, pieces: &[WordPieceWithSource], is_quoted: bool, text: &mut String) -> Walked {
        for piece in pieces {
            let is_literal = match &piece.piece {
                WordPiece::Text(part) => {
                    *text += part;
                    if is_quoted {
                        !part.contains('$') || part.ends_with('$')
                    } else {
                        !would_expand(part) && !part.contains(['$', '\\'])
                    }
                }
                WordPiece::SingleQuotedText(part) => {
                    *text += part;
                    true
                }
                WordPiece::EscapeSequence(escape) => {
                    let escaped = escape.get(1..).unwrap_or_default();
                    // A backslash before a newline only continues the line.
                    if escaped != "\n" {
                        *text += escaped;
                    }
                    true
                }
                WordPiece::DoubleQuotedSequence(inner) => {
                    self.pieces(raw, inner, true, text)?;
                    true
                }
                WordPiece::GettextDoubleQuotedSequence(inner) => {
                    self.pieces(raw, inner, true, text)?;
                    false
                }
                WordPiece::AnsiCQuotedText(part) if !part.contains('\\') => {
                    *text += part;
                    false
                }
                WordPiece::TildeExpansion(TildeExpr::Home) => {
                    text.push('~');
                    false
                }
                WordPiece::CommandSubstitution(inner) | WordPiece::BackquotedCommandSubstitution(inner) => {
                    text.push(UNKNOWN);
                    self.nested(inner)?;
                    false
                }
                WordPiece::ArithmeticExpression(arithmetic) => {
                    text.push(UNKNOWN);
                    self.substitutions(&arithmetic.value)?;
                    false
                }
                WordPiece::ParameterExpansion(_) => {
                    let source = raw.get(piece.start_index..piece.end_index).unwrap_or_default();
                    text.push(if matches!(source, "$HOME" | "${HOME}") { '~' } else { UNKNOWN });
                    // A command can hide after the opening `${`, as in `${name:-$(command)}`.
                    self.substitutions(source.get(2..).unwrap_or_default())?;
                    false
                }
                WordPiece::AnsiCQuotedText(_) | WordPiece::TildeExpansion(_) => {
                    text.push(UNKNOWN);
                    false
                }
            };
            self.expands |= !is_literal;
        }
        Ok(())
    }
}

/// Prepares text for being parsed again: each [`UNKNOWN`] becomes an expansion, which is read as unknown once more.
fn with_unknowns_as_variables(text: &str) -> String {
    text.replace(UNKNOWN, "${unknown}")
}

/// Whether the shell might expand a tilde, a pattern or braces in this text. In doubt it says yes, which only means
/// that the command is not plain until the word is quoted.
fn would_expand(unquoted: &str) -> bool {
    let has_tilde = unquoted.starts_with('~') || unquoted.contains("=~") || unquoted.contains(":~");
    has_tilde || unquoted.contains(['*', '?', '[', '(']) || unquoted.replace("{}", "").contains('{')
}
