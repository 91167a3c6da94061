//! Puts into words what a message holds besides plain text: places, contacts, polls and rich text.

use serde_json::Value;

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn joined(object: &Value, fields: &[&str]) -> String {
    fields.iter().filter_map(|field| object[field].as_str()).collect::<Vec<_>>().join(" ")
}

fn coordinates(place: &Value) -> String {
    format!("latitude {}, longitude {}", place["latitude"], place["longitude"])
}

/// A contact or a named place, whose words come from an address book or a map's maker.
pub fn card(message: &Value) -> Option<String> {
    if let Some(venue) = message.get("venue") {
        return Some(format!("Place: {}, {}", joined(venue, &["title", "address"]), coordinates(&venue["location"])));
    }
    let contact = message.get("contact")?;
    let mut card = format!("Contact: {}", joined(contact, &["first_name", "last_name", "phone_number"]));
    let is_useful =
        |line: &&str| ["TEL", "EMAIL", "ADR", "ORG", "URL", "BDAY"].iter().any(|field| line.starts_with(field));
    card.extend(
        contact["vcard"].as_str().unwrap_or_default().lines().filter(is_useful).map(|line| format!("; {line}")),
    );
    Some(card)
}

/// What the sender made themselves.
pub fn own(message: &Value) -> Option<String> {
    let listed =
        |title: &Value, lines: Vec<String>| format!("{}; {}", title.as_str().unwrap_or_default(), lines.join("; "));
    let words = if let Some(poll) = message.get("poll") {
        let option = |option: &Value| {
            format!("{} ({} votes)", joined(option, &["text"]), option["voter_count"].as_u64().unwrap_or(0))
        };
        format!("Poll: {}", listed(&poll["question"], items(&poll["options"]).map(option).collect()))
    } else if let Some(list) = message.get("checklist") {
        let is_done = |task: &Value| task["completion_date"].as_i64().is_some_and(|date| date > 0);
        let task = |task: &Value| joined(task, &["text"]) + if is_done(task) { " (done)" } else { "" };
        format!("Checklist: {}", listed(&list["title"], items(&list["tasks"]).map(task).collect()))
    } else if let Some(dice) = message.get("dice") {
        format!("Threw {}: {}", joined(dice, &["emoji"]), dice["value"])
    } else if let Some(rich) = message.get("rich_message") {
        return Some(blocks(&rich["blocks"]));
    } else {
        format!("Place: {}", coordinates(message.get("location").filter(|_| message.get("venue").is_none())?))
    };
    Some(format!("[{words}]"))
}

fn blocks(list: &Value) -> String {
    items(list).map(block).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
}

fn block(block: &Value) -> String {
    let row = |cells: &Value| format!("| {} |", items(cells).map(running_text).collect::<Vec<_>>().join(" | "));
    let item = |item: &Value| {
        let tick = if item["is_checked"] == true {
            "[x] "
        } else if item["has_checkbox"] == true {
            "[ ] "
        } else {
            ""
        };
        format!("{} {tick}{}", item["label"].as_str().unwrap_or("-"), blocks(&item["blocks"]).replace('\n', "\n  "))
    };
    let mut lines = vec![running_text(&block["summary"]), running_text(block), blocks(&block["blocks"])];
    lines.extend(items(&block["items"]).map(item).chain(items(&block["cells"]).map(row)));
    lines.extend(block.get("location").map(|place| format!("[Place: {}]", coordinates(place))));
    lines.extend([&block["caption"], &block["caption"]["credit"], &block["credit"]].map(running_text));
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}

/// Its pieces join without a gap, since one word may have two styles.
fn running_text(text: &Value) -> String {
    match text {
        Value::String(words) => words.clone(),
        Value::Array(pieces) => pieces.iter().map(running_text).collect(),
        Value::Object(_) => {
            let words = running_text(&text["text"]) + &joined(text, &["alternative_text", "expression"]);
            let target = joined(text, &["url", "email_address", "phone_number"]);
            match text["type"].as_str() {
                _ if !target.is_empty() && target != words => format!("{words} <{target}>"),
                Some("strikethrough") => format!("~~{words}~~"),
                Some("superscript") => format!("^{words}"),
                _ => words,
            }
        }
        _ => String::new(),
    }
}
