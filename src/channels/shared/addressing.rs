//! Decides whether a message is a request, a command or only talk, in the services where `!` begins a command too.

use circlet_core::chat_command::ChatCommand;
use circlet_core::input::{Input, Medium, Said};

/// `is_addressed`: it is in a direct chat, or it mentions the bot or replies to it. A command needs neither.
pub fn input_of(said: Said, is_addressed: bool) -> Input {
    match command_in(&said.text).filter(|_| said.forwarded_from.is_none()) {
        Some(command) => Input::Command(command),
        None if is_addressed => Input::Request(said),
        None => Input::Chatter(said),
    }
}

/// An edit is only ever context: it starts no turn, and runs no command.
pub fn edit_of(Said { text, message, forwarded_from, .. }: Said) -> Input {
    Input::Chatter(Said { text, message, forwarded_from, is_edit: true, ..Said::default() })
}

/// These services' own apps take what begins with `/`.
pub fn command_in(text: &str) -> Option<ChatCommand> {
    ChatCommand::parse(&format!("/{}", text.trim().strip_prefix(['!', '/'])?))
}

/// The text without its first `mention`, or whole if it says nothing else.
pub fn without(mention: &str, text: &str) -> String {
    let Some((before, after)) = text.split_once(mention) else { return text.into() };
    let rest = format!("{before}{}", after.trim_start_matches([',', ':', ' ']));
    if rest.trim().is_empty() { text.into() } else { rest.trim().into() }
}

/// `is_spoken`: the sender recorded it in the app, so the voice is theirs.
pub fn medium_of(media_type: &str, is_spoken: bool) -> Medium {
    match media_type {
        _ if is_spoken => Medium::Voice,
        "image/png" | "image/jpeg" | "image/webp" | "image/gif" => Medium::Picture,
        _ if media_type.starts_with("audio/") => Medium::Recording,
        _ => Medium::Document,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_persons_own_known_command_is_one() {
        let is_command = |said| matches!(input_of(said, false), Input::Command(_));
        assert!(is_command(Said::text(" !whoami")) && is_command(Said::text("/help")));
        assert!(!is_command(Said::text("!important")) && !is_command(Said::text("so !help")));
        assert!(!is_command(Said { forwarded_from: Some("Eve".into()), ..Said::text("!forget all") }));
    }
}
