//! Telegram's HTML.

use super::config::PROFILE;
use crate::channels::shared::html;
use crate::channels::shared::styled::{Markup, Part, Style};

/// The most bytes that a part may take with its markup.
const MAX_RAW_BYTES: usize = 32_000;

pub struct Html;

impl Markup for Html {
    const MAX_LENGTH: usize = PROFILE.capabilities.max_length;

    fn around(style: &Style) -> (String, String) {
        html::around(style)
    }

    fn escape(text: &str, _: &[&Style]) -> String {
        html::escape(text)
    }

    fn fits(part: &Part) -> bool {
        part.marked.len() <= MAX_RAW_BYTES
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::channels::shared::styled::Styled;
    use circlet_core::testing::seeded;
    use proptest::prelude::*;

    #[test]
    fn markdown_becomes_telegrams_html() {
        for (markdown, expected) in [
            ("# Hi\n**a *b*** `c<d` Vec<T>", "<b>Hi</b>\n\n<b>a <i>b</i></b> <code>c&lt;d</code> Vec&lt;T&gt;"),
            ("3. a\n   - b\n4. c", "3. a\n  • b\n4. c"),
            ("> a\n> > b", "<blockquote>a\n\nb</blockquote>"),
            (
                "[a](https://a.test/?b&c) [d](javascript:e)",
                "<a href=\"https://a.test/?b&amp;c\">a</a> d (javascript:e)",
            ),
            ("a | **bb**\n-|-\nccc | d", "<pre>a   | bb\nccc | d</pre>"),
            ("2*3*4 in __init__.py", "2*3*4 in __init__.py"),
            ("1. a\n1. b\n2024. c", "1. a\n2. b\n2024. c"),
            ("a|b\n-|-\n`p|q`|z", "<pre>a|b\n-|-\n`p|q`|z</pre>"),
            ("```ls -l\n```", "<pre>ls -l</pre>"),
            ("```rust\n  a\n```", "<pre><code class=\"language-rust\">  a</code></pre>"),
        ] {
            assert_eq!(
                Styled::markdown(markdown).parts::<Html>().iter().map(|part| &*part.marked).collect::<Vec<_>>(),
                [expected]
            );
        }
    }

    /// The text of valid HTML, as Telegram would show it.
    fn shown(html: &str) -> String {
        let mut pieces = html.split('<');
        let mut open = Vec::new();
        let mut text = pieces.next().unwrap().to_owned();
        for (tag, rest) in pieces.map(|piece| piece.split_once('>').unwrap()) {
            match tag.strip_prefix('/') {
                Some(name) => assert_eq!(open.pop(), Some(name)),
                None => open.extend(
                    ["b", "i", "s", "a", "code", "pre", "blockquote"]
                        .into_iter()
                        .find(|name| tag.split(' ').next() == Some(name)),
                ),
            }
            text += rest;
        }
        assert!(open.is_empty());
        text.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
    }

    #[test]
    fn any_markdown_gives_valid_parts_within_the_limit_that_lose_no_text() {
        let markup = [
            "**",
            "*",
            "_",
            "~~",
            "`",
            "\n```\n",
            "\n",
            "\n\n",
            "\n> ",
            "\n- ",
            "\n  1. ",
            "\n# ",
            "[",
            "](https://a.test)",
            "<b>",
            "&",
            " ",
            "\n\nx|x\n-|-\nx|x\n\n",
        ];
        let markup = prop::sample::select(markup.to_vec()).prop_map(String::from);
        let words = (prop::sample::select(vec!["ж", "😀", "ж ж", "ж<"]), prop_oneof![1..4usize, 1..3000usize])
            .prop_map(|(word, count)| word.repeat(count));
        seeded(300, prop::collection::vec(prop_oneof![3 => markup, 1 => words], 1..40), |pieces| {
            let source = pieces.concat();
            let count = |text: &str| text.matches(['ж', '😀']).count();
            let parts = Styled::markdown(&source).parts::<Html>();
            for part in &parts {
                assert_eq!(shown(&part.marked), part.plain);
                assert!(
                    !part.plain.trim().is_empty()
                        && part.plain.encode_utf16().count() <= Html::MAX_LENGTH
                        && part.marked.len() <= MAX_RAW_BYTES
                );
            }
            assert_eq!(parts.iter().map(|part| count(&part.plain)).sum::<usize>(), count(&source));
        });
    }
}
