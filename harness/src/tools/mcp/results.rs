//! What a model is given of an outside tool's result. Pictures and files are kept in the room's inbox.

use crate::tools::call::CallContext;
use crate::tools::output::{Sight, ToolOutput};
use anyhow::{Context, Result};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use circlet_documents::Format;
use serde_json::Value;

const MAX_FILES: usize = 10;

pub(super) fn output(result: &Value, context: &CallContext) -> Result<ToolOutput> {
    let (mut lines, mut files, mut sight) = (Vec::new(), 0, None);
    for block in result["content"].as_array().into_iter().flatten() {
        let inner = block.get("resource").unwrap_or(block);
        let field = |name: &str| inner[name].as_str();
        lines.push(match (field("text"), field("data").or(field("blob")), field("uri")) {
            (Some(text), ..) => text.into(),
            (_, Some(_), _) if files == MAX_FILES => "[One more file is left out.]".into(),
            (_, Some(encoded), _) => match keep(encoded, &file_name(inner), context) {
                Ok((path, bytes)) => {
                    files += 1;
                    if sight.is_none() && Format::of(&bytes) == Format::Picture {
                        sight = Some(Sight { file: bytes.into(), pages: vec![1], is_scan: false });
                    }
                    format!("[Saved as {path}]")
                }
                Err(error) => format!("[A file is left out: {error:#}]"),
            },
            (.., Some(uri)) => {
                [field("name"), Some(uri), field("description")].into_iter().flatten().collect::<Vec<_>>().join(" ")
            }
            _ => format!("[{} content left out]", block["type"]),
        });
    }
    let data = &result["structuredContent"];
    if !data.is_null() && !is_repeated(data, &lines) {
        lines.push(data.to_string());
    }
    let exit_code = (result["isError"] == true).into();
    Ok(ToolOutput { exit_code, sight, ..ToolOutput::of_lines(lines, "[Done, with no output.]") })
}

/// Most servers give their data as text too, some after wrapping it as `result`.
fn is_repeated(data: &Value, lines: &[String]) -> bool {
    let is_wrapper = data.as_object().is_some_and(|fields| fields.len() == 1);
    let bare = data.get("result").filter(|_| is_wrapper).unwrap_or(data);
    let says = |line: &String, value: &Value| {
        value == line || serde_json::from_str(line).is_ok_and(|read: Value| read == *value)
    };
    let is_said = |value: &Value| lines.iter().any(|line| says(line, value));
    is_said(data)
        || is_said(bare)
        || bare.as_array().is_some_and(|items| !items.is_empty() && items.iter().all(is_said))
}

fn file_name(block: &Value) -> String {
    let last = |field: &str| block[field].as_str()?.rsplit('/').next().filter(|part| !part.is_empty());
    match last("uri") {
        Some(name) if name.contains('.') => name.into(),
        name => format!("{}.{}", name.unwrap_or("result"), last("mimeType").unwrap_or("bin")),
    }
}

fn keep(encoded: &str, name: &str, context: &CallContext) -> Result<(String, Vec<u8>)> {
    let bytes = STANDARD_PAD_INDIFFERENT.decode(encoded.replace(['\r', '\n'], "")).context("it is not in base64")?;
    Ok((context.keep_outside_file(name, &bytes)?, bytes))
}
