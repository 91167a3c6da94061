use super::*;
use parking_lot::Mutex;
use std::collections::HashSet;

/// As Anthropic's cache: an entry is written only at a mark, and a mark looks back twenty blocks. A byte is a token.
fn usage_of(body: &Value, entries: &mut HashSet<String>) -> Value {
    let listed = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let said = listed(&body["messages"]).into_iter().flat_map(|message| listed(&message["content"]));
    let (mut fronts, mut marks) = (vec![String::new()], Vec::new());
    for mut block in listed(&body["tools"]).into_iter().chain(listed(&body["system"])).chain(said) {
        marks.extend(block.as_object_mut().unwrap().remove("cache_control").map(|_| fronts.len()));
        fronts.push(format!("{}{block}", fronts.last().unwrap()));
    }
    assert!(marks.len() <= 4);
    let in_sight = marks.iter().flat_map(|mark| &fronts[mark.saturating_sub(19)..=*mark]);
    let read = in_sight.filter(|front| entries.contains(*front)).map(String::len).max().unwrap_or(0);
    entries.extend(marks.iter().map(|mark| fronts[*mark].clone()));
    let written = fronts[*marks.last().unwrap()].len() - read;
    let rest = fronts.last().unwrap().len() - read - written;
    json!({"input_tokens": rest, "cache_read_input_tokens": read, "cache_creation_input_tokens": written})
}

#[test]
fn most_of_a_long_chat_is_read_from_anthropics_cache_and_priced_so() {
    let entries = Mutex::default();
    let (club, _service) = with_service("provider = 'anthropic'\nprices.input = 1e6", move |body| {
        events([
            json!({"type": "message_start", "message": {"usage": usage_of(body, &mut entries.lock())}}),
            json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "Fine."}}),
            json!({"type": "message_stop"}),
        ])
    });
    for _ in 0..70 {
        club.order(OWNER, OWNER, &[0; 60].map(|_| word()).join(" "));
    }
    let spent = &club.json(&["cost"])[0];
    let [all, read, written, cost] =
        ["input_tokens", "cache_read_tokens", "cache_write_tokens", "cost"].map(|name| spent[name].as_f64().unwrap());
    println!("{:.1}% read from the cache, for {:.1}% of the price", read / all * 100.0, cost / all * 100.0);
    assert!(read / all > 0.85, "{spent}");
    assert!((cost - (all - read - written + read * 0.1 + written * 1.25)).abs() < 1.0, "{spent}");
    let rate = format!("{}% of the input", (read / all * 100.0) as i64);
    assert!(club.run(&["cost"]).contains(&rate) && club.order(OWNER, OWNER, "/cost").contains(&rate));
}
