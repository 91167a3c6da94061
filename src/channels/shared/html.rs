//! Styles as the HTML that Telegram and Matrix both take.

use super::styled::Style;

pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

pub fn around(style: &Style) -> (String, String) {
    let tag = match style {
        Style::Bold => "b",
        Style::Italic => "i",
        Style::Struck => "s",
        Style::Code => "code",
        Style::Quote => "blockquote",
        Style::Block(None) => "pre",
        Style::Block(Some(language)) => {
            return (format!("<pre><code class=\"language-{language}\">"), "</code></pre>".into());
        }
        Style::Link(address) => return (format!("<a href=\"{}\">", escape(address)), "</a>".into()),
    };
    (format!("<{tag}>"), format!("</{tag}>"))
}
