//! What a browser does by itself between calls: loads, dialogs, downloads, and connections that were refused.

use super::pipe::Pipe;
use circlet_core::input::MAX_UPLOAD_BYTES;
use circlet_core::text;
use serde_json::{Value, json};
use std::collections::HashSet;

const MAX_REMARKS: usize = 8;
const MAX_DOWNLOADS: usize = 10;

#[derive(Default)]
pub(super) struct Happenings {
    /// The id of the profile that pages are opened in.
    pub context: String,
    /// The ids of the frames that are loading.
    pub loading: HashSet<String>,
    pub downloads: Vec<Download>,
    pub remarks: Vec<String>,
}

pub(super) struct Download {
    /// Also the name of its file.
    pub id: String,
    pub name: String,
    pub is_done: bool,
}

impl Happenings {
    pub fn remark(&mut self, remark: String) {
        let remark = text::excerpt(&remark, 300);
        if self.remarks.len() < MAX_REMARKS && !self.remarks.contains(&remark) {
            self.remarks.push(remark);
        }
    }

    pub fn note(&mut self, event: &Value, pipe: &Pipe) {
        let params = &event["params"];
        let field = |name: &str| params[name].as_str().unwrap_or_default().to_owned();
        let cancel = || {
            pipe.send(None, "Browser.cancelDownload", json!({"guid": field("guid"), "browserContextId": self.context}))
        };
        match event["method"].as_str().unwrap_or_default() {
            "Page.frameStartedLoading" => drop(self.loading.insert(field("frameId"))),
            "Page.frameStoppedLoading" | "Page.frameDetached" => drop(self.loading.remove(&field("frameId"))),
            // A page stands still until its dialog is answered.
            "Page.javascriptDialogOpening" => {
                pipe.send(event["sessionId"].as_str(), "Page.handleJavaScriptDialog", json!({"accept": true}));
                self.remark(format!("A dialog was accepted: {}", field("message")));
            }
            "Browser.downloadWillBegin" if self.downloads.len() >= MAX_DOWNLOADS => drop(cancel()),
            "Browser.downloadWillBegin" => {
                self.downloads.push(Download { id: field("guid"), name: field("suggestedFilename"), is_done: false })
            }
            "Browser.downloadProgress" => {
                let Some(at) = self.downloads.iter().position(|download| download.id == field("guid")) else { return };
                let is_too_large = ["receivedBytes", "totalBytes"]
                    .iter()
                    .any(|size| params[size].as_f64() > Some(MAX_UPLOAD_BYTES as f64));
                if is_too_large || params["state"] == "canceled" {
                    cancel();
                    let why = if is_too_large { "it is larger than 20 MiB" } else { "it broke off" };
                    let name = self.downloads.remove(at).name;
                    self.remark(format!("{name} was not downloaded: {why}"));
                } else {
                    self.downloads[at].is_done = params["state"] == "completed";
                }
            }
            _ => {}
        }
    }
}
