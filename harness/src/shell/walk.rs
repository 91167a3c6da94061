//! Walks the parser's tree. Every kind of node is named, so that a new one cannot slip by.

use super::wrappers::{self, Inner};
use super::{MAX_DEPTH, Script, Simple, UNKNOWN, Unparsed};
use brush_parser::ast::{
    self, AndOr, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand as Compound, CompoundList,
    ExtendedTestExpr as Test, IoFileRedirectKind as Direction, IoFileRedirectTarget as Target, IoRedirect,
    RedirectList, SeparatorOperator, SimpleCommand,
};
use brush_parser::word::{self, TildeExpr, WordPiece, WordPieceWithSource};
use brush_parser::{Parser, ParserOptions};

type Walked<T = ()> = Result<T, Unparsed>;

pub(super) fn script(command: &str) -> Walked<Script> {
    let program = program(command)?;
    let mut walker = Walker::default();
    for list in &program.complete_commands {
        walker.list(list)?;
    }
    let is_plain = is_one_bare_command(&program) && !walker.expands;
    let words = walker.commands.first().map(|command| command.words.clone());
    let plain =
        words.filter(|words| is_plain && words.first().is_some_and(|name| !name.is_empty() && !name.contains('/')));
    Ok(Script { commands: walker.commands, plain })
}

fn syntax(error: impl ToString) -> Unparsed {
    Unparsed::Syntax(crate::text::excerpt(&error.to_string(), 200))
}

fn program(text: &str) -> Walked<ast::Program> {
    Parser::new(text.as_bytes(), &ParserOptions::default()).parse_program().map_err(syntax)
}

fn is_one_bare_command(program: &ast::Program) -> bool {
    let [CompoundList(items)] = program.complete_commands.as_slice() else { return false };
    let [ast::CompoundListItem(list, SeparatorOperator::Sequence)] = items.as_slice() else { return false };
    let [Command::Simple(simple)] = list.first.seq.as_slice() else { return false };
    let only_words = simple
        .suffix
        .iter()
        .flat_map(|suffix| &suffix.0)
        .all(|item| matches!(item, Item::Word(_) | Item::AssignmentWord(..)));
    only_words
        && simple.prefix.is_none()
        && list.additional.is_empty()
        && !list.first.bang
        && list.first.timed.is_none()
}

#[derive(Default)]
struct Walker {
    commands: Vec<Simple>,
    /// Some word would be changed by the shell before a program got it.
    expands: bool,
    depth: usize,
    line: usize,
}

impl Walker {
    fn deeper(&mut self, work: impl FnOnce(&mut Self) -> Walked) -> Walked {
        self.depth += 1;
        let walked = if self.depth > MAX_DEPTH { Err(Unparsed::TooDeep) } else { work(self) };
        self.depth -= 1;
        walked
    }

    fn nested(&mut self, text: &str) -> Walked {
        self.deeper(|walker| program(text)?.complete_commands.iter().try_for_each(|list| walker.list(list)))
    }

    /// For text that may or may not be commands.
    fn perhaps_nested(&mut self, text: &str) -> Walked {
        match self.nested(text) {
            Err(Unparsed::Syntax(_)) => Ok(()),
            walked => walked,
        }
    }

    fn list(&mut self, list: &CompoundList) -> Walked {
        let pipelines = list.0.iter().flat_map(|item| {
            let rest = item.0.additional.iter().map(|(AndOr::And(pipeline) | AndOr::Or(pipeline))| pipeline);
            std::iter::once(&item.0.first).chain(rest)
        });
        pipelines.flat_map(|pipeline| &pipeline.seq).try_for_each(|command| self.command(command))
    }

    fn command(&mut self, command: &Command) -> Walked {
        let redirects = match command {
            Command::Simple(simple) => return self.simple(simple),
            Command::Compound(compound, redirects) => self.compound(compound).map(|()| redirects)?,
            Command::Function(function) => self.compound(&function.body.0).map(|()| &function.body.1)?,
            Command::ExtendedTest(test, redirects) => self.test(&test.expr).map(|()| redirects)?,
        };
        let Some(RedirectList(redirects)) = redirects else { return Ok(()) };
        let mut simple = Simple { line: self.line, ..Simple::default() };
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
                self.substitutions(&arithmetic.expr.value).and_then(|()| self.perhaps_nested(&arithmetic.expr.value))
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
                let words = clause.cases.iter().flat_map(|case| &case.patterns).chain([&clause.value]);
                for word in words {
                    self.word(word)?;
                }
                clause.cases.iter().flat_map(|case| &case.cmd).try_for_each(|list| self.list(list))
            }
            Compound::IfClause(clause) => {
                let elses = clause.elses.iter().flatten().flat_map(|other| other.condition.iter().chain([&other.body]));
                [&clause.condition, &clause.then].into_iter().chain(elses).try_for_each(|list| self.list(list))
            }
            Compound::WhileClause(clause) | Compound::UntilClause(clause) => {
                self.list(&clause.0).and_then(|()| self.list(&clause.1.list))
            }
            Compound::Coprocess(coprocess) => self.command(&coprocess.body),
        }
    }

    fn test(&mut self, test: &Test) -> Walked {
        let mut open = vec![test];
        while let Some(test) = open.pop() {
            match test {
                Test::And(left, right) | Test::Or(left, right) => open.extend([&**left, &**right]),
                Test::Not(inner) | Test::Parenthesized(inner) => open.push(inner),
                Test::UnaryTest(_, word) => drop(self.word(word)?),
                Test::BinaryTest(_, left, right) => drop((self.word(left)?, self.word(right)?)),
            }
        }
        Ok(())
    }

    fn simple(&mut self, command: &SimpleCommand) -> Walked {
        if let Some(span) = command.word_or_name.as_ref().and_then(|name| name.loc.as_ref()).filter(|_| self.depth == 0)
        {
            self.line = span.start.line;
        }
        let mut simple = Simple { line: self.line, ..Simple::default() };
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
                    simple.words.push("/dev/fd/63".into());
                }
            }
        }
        self.push(simple)
    }

    fn push(&mut self, mut simple: Simple) -> Walked {
        let inner = wrappers::inner(&mut simple);
        let line = simple.line;
        self.commands.push(simple);
        inner.into_iter().try_for_each(|inner| match inner {
            Inner::Words(words) => self.deeper(|walker| walker.push(Simple { words, line, ..Simple::default() })),
            Inner::Script(text) => match self.nested(&text.replace(UNKNOWN, "${unknown}")) {
                Err(Unparsed::Syntax(_)) => {
                    self.push(Simple { words: vec![UNKNOWN.into()], line, ..Simple::default() })
                }
                walked => walked,
            },
        })
    }

    fn redirect(&mut self, redirect: &IoRedirect, simple: &mut Simple) -> Walked {
        match redirect {
            IoRedirect::File(_, Direction::Read, Target::Filename(word)) => simple.reads.push(self.word(word)?),
            IoRedirect::File(_, _, Target::Filename(word)) | IoRedirect::OutputAndError(word, _) => {
                simple.writes.push(self.word(word)?)
            }
            IoRedirect::File(_, _, Target::ProcessSubstitution(_, subshell)) => self.list(&subshell.list)?,
            IoRedirect::File(_, _, Target::Duplicate(word)) => {
                let target = self.word(word)?;
                simple.writes.extend((target != "-" && target.parse::<u32>().is_err()).then_some(target));
            }
            IoRedirect::File(_, _, Target::Fd(_)) => {}
            IoRedirect::HereString(_, word) => {
                let text = self.word(word)?;
                self.fed_to(simple, &text.replace(UNKNOWN, "${unknown}"))?;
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

    /// Text on a shell's standard input is a script.
    fn fed_to(&mut self, simple: &Simple, text: &str) -> Walked {
        if simple.words.iter().any(|word| wrappers::is_shell(word)) { self.perhaps_nested(text) } else { Ok(()) }
    }

    /// Finds the commands substituted into text in which quotes mean nothing.
    fn substitutions(&mut self, text: &str) -> Walked {
        if !text.contains("$(") && !text.contains('`') {
            return Ok(());
        }
        let pieces = word::parse_heredoc(text, &ParserOptions::default()).map_err(syntax)?;
        self.deeper(|walker| walker.pieces(text, &pieces, true, &mut String::new()))
    }

    fn word(&mut self, word: &ast::Word) -> Walked<String> {
        let raw = &word.value;
        if !raw.contains(['\'', '"', '\\', '$', '`']) {
            self.expands |= would_expand(raw);
            return Ok(raw.clone());
        }
        // What the parser need not judge; its word grammar is the slow part.
        if let Some(inner) =
            raw.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).filter(|inner| !inner.contains('\''))
        {
            return Ok(inner.into());
        }
        let mut text = String::new();
        self.pieces(raw, &word::parse(raw, &ParserOptions::default()).map_err(syntax)?, false, &mut text)?;
        Ok(text)
    }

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
                    *text += escape.get(1..).filter(|rest| *rest != "\n").unwrap_or_default();
                    true
                }
                WordPiece::DoubleQuotedSequence(inner) => self.pieces(raw, inner, true, text).map(|()| true)?,
                WordPiece::GettextDoubleQuotedSequence(inner) => self.pieces(raw, inner, true, text).map(|()| false)?,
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
                    self.nested(inner).map(|()| false)?
                }
                WordPiece::ArithmeticExpression(arithmetic) => {
                    text.push(UNKNOWN);
                    self.substitutions(&arithmetic.value).map(|()| false)?
                }
                WordPiece::ParameterExpansion(_) => {
                    let source = raw.get(piece.start_index..piece.end_index).unwrap_or_default();
                    text.push(if matches!(source, "$HOME" | "${HOME}") { '~' } else { UNKNOWN });
                    self.substitutions(source.get(2..).unwrap_or_default()).map(|()| false)?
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

/// Errs towards yes: quoting makes anything plain.
fn would_expand(unquoted: &str) -> bool {
    let has_tilde = unquoted.starts_with('~') || unquoted.contains("=~") || unquoted.contains(":~");
    has_tilde || unquoted.contains(['*', '?', '[', '(']) || unquoted.replace("{}", "").contains('{')
}
