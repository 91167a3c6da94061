//! Cards without buttons: each answer is a line to type and, where nothing is encrypted, a reaction.

use circlet_core::chat_command::CommandName;
use circlet_core::phrases::{Language, Phrase};
use circlet_core::post::Button;
use circlet_harness::channel::Shelf;

/// By [`card_key`]: the press that each number stands for.
pub const CARDS: Shelf<Vec<String>> = Shelf::named("cards");

pub const NUMBERS: [&str; 10] = ["1️⃣", "2️⃣", "3️⃣", "4️⃣", "5️⃣", "6️⃣", "7️⃣", "8️⃣", "9️⃣", "🔟"];

pub fn card_key(room: &str, event: &str) -> String {
    format!("{room} {event}")
}

/// Apps differ in whether they add a variation selector to an emoji.
pub fn number_of(reaction: &str) -> Option<usize> {
    let bare = |emoji: &str| emoji.replace('\u{fe0f}', "");
    NUMBERS.iter().position(|number| bare(number) == bare(reaction))
}

/// A reaction is not encrypted, so in an encrypted room a homeserver could forge it.
pub fn answers(buttons: &[Button], takes_reactions: bool, language: Language) -> String {
    let line = |(index, Button { label, press }): (usize, &Button)| {
        let number =
            NUMBERS.get(index).filter(|_| takes_reactions).map_or(String::new(), |number| format!("{number} "));
        format!("\n{number}{label}: !{} {press}", CommandName::Press)
    };
    let heading = if takes_reactions { Phrase::AnswerByReacting } else { Phrase::AnswerByTyping };
    heading.text(language) + &buttons.iter().enumerate().map(line).collect::<String>()
}
