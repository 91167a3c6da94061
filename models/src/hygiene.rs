//! Mends what small models get wrong in their text.

use crate::written_calls;
use chrono::NaiveDateTime;
use circlet_core::mask;
use circlet_core::message::Call;

/// How a request states the time, before the name of the zone.
pub const TIME_HEADING: &str = "%A %Y-%m-%d %H:%M";
const LONGEST_TIME_HEADING: usize = 64;

/// How an element opens and closes.
type Marks = (&'static str, &'static str);

const REASONING: &[Marks] = &[
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<reasoning>", "</reasoning>"),
    ("<thought>", "</thought>"),
    ("[THINK]", "[/THINK]"),
    ("<seed:think>", "</seed:think>"),
    ("◁think▷", "◁/think▷"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
];
/// Wrappers come before what they may hold.
const CALLS: &[Marks] = &[
    ("<tool_calls>", "</tool_calls>"),
    ("<function_calls>", "</function_calls>"),
    ("<tool_call>", "</tool_call>"),
    ("<function_call>", "</function_call>"),
    ("<tool_use>", "</tool_use>"),
    ("<TOOLCALL>", "</TOOLCALL>"),
    ("<minimax:tool_call>", "</minimax:tool_call>"),
    ("<seed:tool_call>", "</seed:tool_call>"),
    ("<longcat_tool_call>", "</longcat_tool_call>"),
    ("<｜DSML｜function_calls>", "</｜DSML｜function_calls>"),
    ("<｜DSML｜tool_calls>", "</｜DSML｜tool_calls>"),
    ("<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>"),
    ("<|tool_calls_section_begin|>", "<|tool_calls_section_end|>"),
    ("<|tool_call_begin|>", "<|tool_call_end|>"),
    ("<|tool_call_start|>", "<|tool_call_end|>"),
    ("<|tool_call|>", "<|/tool_call|>"),
    ("<|tool_call>", "<tool_call|>"),
    ("<|python_tag|>", "<|eom_id|>"),
    ("<|START_ACTION|>", "<|END_ACTION|>"),
    ("<|channel|>commentary to=", "<|call|>"),
    ("[TOOL_CALLS]", "[/TOOL_CALLS]"),
    ("[TOOL_CALL]", "[/TOOL_CALL]"),
    ("[TOOL_REQUEST]", "[END_TOOL_REQUEST]"),
    ("<function=", "</function>"),
    ("<invoke name=", "</invoke>"),
    ("<｜DSML｜invoke name=", "</｜DSML｜invoke>"),
];
const OTHER_MARKUP: &[Marks] = &[("<tool_response>", "</tool_response>")];
const LONE_MARKS: &[&str] = &[
    "<|im_end|>",
    "<|im_start|>",
    "<|eot_id|>",
    "<|endoftext|>",
    "<|end|>",
    "<|return|>",
    "<|START_RESPONSE|>",
    "<|END_RESPONSE|>",
    "<｜end▁of▁sentence｜>",
];
/// A tag followed by one of these words is only mentioned, as in "a `<think>` tag".
const NAMES_FOR_A_TAG: &[&str] = &[" tag", " block", " element", " тег", " balise"];

/// The first place where `tag` is used as markup. It is only talked about in Markdown code, or before a word like "tag".
fn find_tag(text: &str, tag: &str) -> Option<usize> {
    let is_talked_about = |at: usize| {
        let (before, after) = (&text[..at], &text[at + tag.len()..]);
        let in_fence = !before.matches("```").count().is_multiple_of(2) && after.contains("```");
        let ticks_in_line = before.rsplit('\n').next().unwrap_or_default().matches('`').count();
        let in_span = !ticks_in_line.is_multiple_of(2) && after.lines().next().is_some_and(|rest| rest.contains('`'));
        let is_called_a_tag = before.ends_with(' ') && NAMES_FOR_A_TAG.iter().any(|name| after.starts_with(name));
        in_fence || in_span || is_called_a_tag
    };
    text.match_indices(tag).map(|(at, _)| at).find(|at| !is_talked_about(*at))
}

/// Splits `text` into what is left without the elements of these kinds, and those elements without their closing
/// marks. An element that is never closed runs to the end of the text.
fn extract(text: &str, kinds: &[Marks]) -> (String, Vec<String>) {
    let (mut rest, mut elements) = (text.to_owned(), Vec::new());
    if !text.contains(['<', '[', '◁']) {
        return (rest, elements);
    }
    for (open, close) in kinds {
        while let Some(start) = find_tag(&rest, open) {
            let (element, after) = rest[start..].split_once(close).unwrap_or((&rest[start..], ""));
            elements.push(element.to_owned());
            rest = format!("{}{after}", &rest[..start]);
        }
    }
    for marks @ (_, close) in kinds {
        // A lone closing mark is dropped. One of reasoning takes all before it along: the chat template opened it.
        while let Some(end) = find_tag(&rest, close) {
            rest.replace_range(if REASONING.contains(marks) { 0 } else { end }..end + close.len(), "");
        }
    }
    (rest, elements)
}

/// Whether the text closes reasoning, as with `</think>`, that it has not opened.
pub fn has_unopened_reasoning(text: &str) -> bool {
    REASONING.iter().any(|(open, close)| find_tag(text, close).is_some_and(|end| !text[..end].contains(open)))
}

pub(crate) fn without_markup(text: &str) -> String {
    let text = [REASONING, CALLS, OTHER_MARKUP].iter().fold(text.to_owned(), |text, kinds| extract(&text, kinds).0);
    let text = LONE_MARKS.iter().fold(text, |text, mark| text.replace(mark, ""));
    without_echoed_headings(text.trim()).into()
}

/// What a person may see of a model's text.
pub fn visible(text: &str) -> String {
    mask::secrets(&without_markup(text)).into_owned()
}

/// A request opens with lines that give the time and the speaker, and small models copy them into their answer.
fn without_echoed_headings(mut text: &str) -> &str {
    let is_heading = |line: &str| {
        let inside = line.trim_end().strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let is_time = |text: &str| NaiveDateTime::parse_and_remainder(text, TIME_HEADING).is_ok();
        inside.is_some_and(|inside| {
            inside.starts_with("From ") && !inside.contains(']') || is_time(inside.trim_start_matches("Written "))
        })
    };
    while let Some((_, rest)) = text.split_once('\n').filter(|(first, _)| is_heading(first)) {
        text = rest.trim_start();
    }
    // They may also go on to make up the person's next message, headings and all.
    let is_made_up = |at: &usize| text[at + 1..].lines().take(2).filter(|line| is_heading(line)).count() == 2;
    text[..text.match_indices("\n[").map(|(at, _)| at).find(is_made_up).unwrap_or(text.len())].trim_end()
}

/// A small model may first copy the request, from one of code's lines on, or begin with the speaker's name as a group's
/// messages do. Returns what it wrote after that.
pub(crate) fn without_copy_of<'a>(request: &str, mut text: &'a str) -> &'a str {
    let is_copied = |line: &str| request.lines().any(|asked| asked == line);
    let is_codes = |line: &str| line.starts_with('[') && line.ends_with(']') && is_copied(line);
    if text.split_once('\n').is_some_and(|(first, _)| is_codes(first)) {
        let copied = text.split_inclusive('\n').take_while(|line| line.trim().is_empty() || is_copied(line.trim_end()));
        text = &text[copied.map(str::len).sum::<usize>()..];
    }
    let speaker = request.lines().rev().find_map(|line| line.strip_prefix("[From ")?.split_once(", in "));
    speaker.and_then(|(name, _)| text.strip_prefix(name)?.strip_prefix(": ")).unwrap_or(text)
}

/// As [`visible`], for text that is still growing. The last word is held back, since it could become a tag or a key.
/// So is a short first line that starts with a bracket, since it could become the echoed time, and what could be a call.
pub fn visible_so_far(text: &str) -> String {
    let shown = visible(text.trim_end_matches(|letter: char| letter.is_ascii_graphic() || "｜▁◁".contains(letter)));
    // These marks have a space in them, so their first word may have passed.
    let shown = ["<invoke", "<｜DSML｜invoke", "<|channel|>commentary"]
        .iter()
        .fold(&*shown, |rest, word| rest.trim_end_matches(word));
    let may_be_time = shown.starts_with('[') && !shown.contains('\n') && shown.len() <= LONGEST_TIME_HEADING;
    if may_be_time || written_calls::may_be_bare(shown) { String::new() } else { shown.trim_end().into() }
}

/// Calls that the model wrote as text.
pub fn written_calls(text: &str) -> Vec<Call> {
    written_calls::of_elements(&extract(&extract(text, REASONING).0, CALLS).1)
}

/// Replaces full-width characters and CJK punctuation with ASCII. Unicode normalisation would also turn m² into m2.
pub fn mend_punctuation(text: &str) -> String {
    let mut mended = String::new();
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        let plain = match letter {
            '\u{ff01}'..='\u{ff5e}' => char::from_u32(u32::from(letter) - 0xfee0).unwrap_or(letter),
            '。' => '.',
            '、' => ',',
            '「' | '」' => '"',
            '\u{3000}' => ' ',
            _ => letter,
        };
        mended.push(plain);
        // A full-width mark includes the space after it, and its ASCII form does not.
        if plain != letter && ",.;:!?".contains(plain) && letters.peek().is_some_and(|next| next.is_alphabetic()) {
            mended.push(' ');
        }
    }
    mended
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_never_shows_however_the_text_is_cut() {
        let key = format!("ghp_{}", "aB3".repeat(12));
        let text =
            format!("<think>my musing</think>Use `<think>` and {key} now.<tool_call>{{\"name\": \"x\"}}</tool_call>");
        let whole = visible(&text);
        assert_eq!(whole, "Use `<think>` and [secret] now.");
        assert!((0..text.len()).all(|end| whole.starts_with(&visible_so_far(&text[..end]))));
        for text in [
            "my musing</think>\nHere.",
            "a stray ` in my musing</think>Here.",
            "[THINK]my musing[/THINK]Here.",
            "<|channel|>analysis<|message|>my musing<|end|><|start|>assistant<|channel|>final<|message|>Here.",
            "Here.<function=glob>{}</function>",
        ] {
            assert_eq!(visible(text), "Here.");
        }
        for text in ["They use a <think> tag, and a </think> tag.", "```\n<think>\n```\nLike so."] {
            assert_eq!(visible(text), text);
        }
    }

    #[test]
    fn an_echo_of_the_time_is_dropped_unless_it_is_the_answer() {
        let echo = "[Friday 2026-12-25 17:10 Europe/Paris]\n[From Bosun]\nHello there!";
        assert_eq!([visible(echo), visible(&format!("{echo}\n\n{echo}"))], ["Hello there!"; 2]);
        assert!((0..echo.len()).all(|end| "Hello there!".starts_with(&visible_so_far(&echo[..end]))));
        for text in ["[Friday 2026-12-25 17:10 UTC]", "[Friday's rota]\nThe bar", "[From here] to [there]\nis far"] {
            assert_eq!(visible(text), text);
        }
    }

    #[test]
    fn a_call_in_any_vendors_markup_is_recovered_and_never_shown() {
        for call in [
            r#"<tool_call>[{"name": "read", "arguments": {"path":"a"}}]</tool_call>"#,
            r#"<tool_call> {"name": "read", "arguments": "{\"path\":\"a\"}"}"#,
            "<tool_call>\n<function=read>\n<parameter=path>\na\n</parameter>\n</function>\n</tool_call>",
            r#"<function=read>{"path":"a"}</function>"#,
            r#"[TOOL_CALLS]read[ARGS]{"path":"a"}"#,
            "<minimax:tool_call>\n<invoke name=\"read\">\n<parameter name=\"path\">a</parameter>\n</invoke>\n</minimax:tool_call>",
            r#"<invoke name="read"><parameter name="path">a</parameter></invoke>"#,
            r#"<｜DSML｜tool_calls><｜DSML｜invoke name="read"><｜DSML｜parameter name="path" string="true">a</｜DSML｜parameter></｜DSML｜invoke></｜DSML｜tool_calls>"#,
            "<tool_call>read\n<arg_key>path</arg_key>\n<arg_value>a</arg_value>\n</tool_call>",
            r#"<|tool_calls_section_begin|><|tool_call_begin|>functions.read:0<|tool_call_argument_begin|>{"path":"a"}<|tool_call_end|><|tool_calls_section_end|>"#,
            "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>read\n```json\n{\"path\":\"a\"}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
            r#"<|channel|>commentary to=functions.read <|constrain|>json<|message|>{"path":"a"}<|call|>"#,
            r#"<|python_tag|>{"name": "read", "parameters": {"path":"a"}}"#,
        ] {
            let text = format!("Sure. {call}");
            let calls: Vec<_> = written_calls(&text).into_iter().map(|call| (call.tool, call.arguments)).collect();
            assert_eq!(calls, [("read".into(), r#"{"path":"a"}"#.into())], "{call}");
            assert_eq!(visible(&text), "Sure.");
            assert!(text.char_indices().all(|(end, _)| "Sure.".starts_with(&visible_so_far(&text[..end]))), "{call}");
        }
        assert_eq!(written_calls(r#"<think><tool_call>{"name": "read"}</tool_call></think>"#), []);
    }

    #[test]
    fn a_copy_of_the_request_is_dropped_and_an_answer_that_quotes_it_is_not() {
        let request = "[Recalled from memory]\n#1 The code is 4471.\n[End]\n[From Bosun, in a group]\nBosun: the code?";
        for text in [format!("{request}\n\nIt is 4471."), "Bosun: It is 4471.".into()] {
            assert_eq!(without_copy_of(request, &text), "It is 4471.");
        }
        for text in ["#1 The code is 4471.\nThat is all.", "Bosun, it is 4471."] {
            assert_eq!(without_copy_of(request, text), text);
        }
    }

    #[test]
    fn full_width_marks_are_mended_and_nothing_else() {
        assert_eq!(mend_punctuation("Площадь：40 m²，верно？"), "Площадь:40 m², верно?");
    }
}
