//! One room's browser, and what can be done to its page.

use super::chromium::{self, Chromium};
use super::happenings::{Download, Happenings};
use super::outline::{self, Frame, Outline};
use super::pipe::{Lost, PATIENCE, Pipe};
use super::proxy;
use crate::installation::Installation;
use crate::tools::files;
use crate::{background, confined};
use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use circlet_core::guard::PageElement;
use circlet_core::text;
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};
use url::Url;

const DOWNLOADS: &str = "downloads";
const MAX_FRAMES: usize = 20;
const GLANCE: Duration = Duration::from_millis(200);
/// After these, a page is read as it stands.
const LOAD_PATIENCE: Duration = Duration::from_secs(10);
const SCRIPT_PATIENCE: Duration = Duration::from_secs(2);

/// Picks a drop-down list's option, or else selects all of a field so that typing replaces it.
const PREPARE: &str = r#"function (text) {
    this.focus();
    if (this.tagName !== "SELECT") {
        if (this.select) this.select(); else if (this.isContentEditable) getSelection().selectAllChildren(this);
        return this.select || this.isContentEditable ? "field" : "it takes no text";
    }
    const wanted = text.trim().toLowerCase();
    const option = [...this.options].find((option) => option.label.trim().toLowerCase() === wanted);
    if (!option) return "it has no such option";
    option.selected = true;
    for (const kind of ["input", "change"]) this.dispatchEvent(new Event(kind, { bubbles: true }));
    return "chosen";
}"#;

/// What the task that keeps Chromium running shares with the calls.
struct Shared {
    pipe: Pipe,
    happenings: Mutex<Happenings>,
    last_used: Mutex<Instant>,
}

/// Chromium ends when this is dropped.
pub(crate) struct Browser {
    shared: Arc<Shared>,
    folder: PathBuf,
    tab: Mutex<Tab>,
    /// The page as it was last read. Its numbers hold until the next reading.
    outline: Mutex<Outline>,
    _until_dropped: DropGuard,
}

#[derive(Clone, Default)]
struct Tab {
    target: String,
    session: String,
}

impl Browser {
    pub(super) async fn start(installation: Arc<Installation>) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let proxy = format!("socks5://{}", listener.local_addr()?);
        let mut chromium = background::aside(Chromium::start)?;
        let child = &mut chromium.running.child;
        let ends = child.stdin.take().zip(child.stdout.take()).context("it has no pipes")?;
        let (pipe, to_send) = Pipe::new();
        let shared = Arc::new(Shared { pipe, happenings: Mutex::default(), last_used: Mutex::new(Instant::now()) });
        let (stop, folder) = (CancellationToken::new(), chromium.scratch.path().canonicalize()?);
        // Opened now, since the folder goes with the process.
        let log = confined::open_file(&folder.join(chromium::LOG))?;
        let kept = shared.clone();
        tokio::spawn(stop.clone().run_until_cancelled_owned(async move {
            tokio::select! {
                () = kept.pipe.pump(ends, to_send, |event| kept.happenings.lock().note(event, &kept.pipe)) => {}
                () = proxy::serve(listener, &installation, |why| kept.happenings.lock().remark(why)) => {}
                () = kept.until_idle(installation.config.web.browser_idle.0) => {}
                () = chromium.running.until_over() => {}
            }
            drop(chromium);
        }));
        let browser = Self {
            shared,
            folder,
            tab: Mutex::default(),
            outline: Mutex::default(),
            _until_dropped: stop.drop_guard(),
        };
        if let Err(error) = browser.set_up(&proxy).await {
            let log = log.and_then(|log| std::io::read_to_string(log).ok()).unwrap_or_default();
            let last_words =
                log.lines().rfind(|line| line.contains("FATAL")).or(log.lines().last()).unwrap_or_default();
            bail!("Chromium did not start ({error:#}): {}", text::excerpt(last_words, 400));
        }
        Ok(browser)
    }

    async fn set_up(&self, proxy: &str) -> Result<()> {
        let profile = json!({"proxyServer": proxy, "proxyBypassList": "<-loopback>"});
        let context = self.ask_browser("Target.createBrowserContext", profile).await?["browserContextId"].take();
        self.shared.happenings.lock().context = context.as_str().unwrap_or_default().into();
        let downloads = json!({
            "behavior": "allowAndName",
            "browserContextId": context,
            "downloadPath": self.folder.join(DOWNLOADS),
            "eventsEnabled": true,
        });
        self.ask_browser("Browser.setDownloadBehavior", downloads).await?;
        let tab =
            self.ask_browser("Target.createTarget", json!({"url": "about:blank", "browserContextId": context})).await?;
        self.switch_to(tab["targetId"].as_str().unwrap_or_default()).await
    }

    pub(super) fn is_closed(&self) -> bool {
        self.shared.pipe.is_closed()
    }

    pub(super) fn last_used(&self) -> Instant {
        *self.shared.last_used.lock()
    }

    pub(super) fn is_lost(error: &anyhow::Error) -> bool {
        error.is::<Lost>()
    }

    async fn ask_browser(&self, method: &str, params: Value) -> Result<Value> {
        *self.shared.last_used.lock() = Instant::now();
        self.shared.pipe.call(None, method, params).await
    }

    async fn ask_page(&self, method: &str, params: Value) -> Result<Value> {
        *self.shared.last_used.lock() = Instant::now();
        let session = self.tab.lock().session.clone();
        self.shared.pipe.call(Some(&session), method, params).await
    }

    async fn switch_to(&self, target: &str) -> Result<()> {
        let attached = self.ask_browser("Target.attachToTarget", json!({"targetId": target, "flatten": true})).await?;
        *self.tab.lock() =
            Tab { target: target.into(), session: attached["sessionId"].as_str().unwrap_or_default().into() };
        self.shared.happenings.lock().loading.clear();
        self.ask_page("Page.enable", json!({})).await.map(drop)
    }

    pub fn element(&self, reference: usize) -> Result<PageElement> {
        let name = self.numbered(reference)?.name;
        let outline = self.outline.lock();
        Ok(PageElement { page: text::excerpt(&outline.url, 300), name, choices: outline.elements.len() })
    }

    fn numbered(&self, reference: usize) -> Result<outline::Element> {
        let found = reference.checked_sub(1).and_then(|at| self.outline.lock().elements.get(at).cloned());
        found.with_context(|| format!("the page has no ref {reference}; read it again"))
    }

    pub async fn open(&self, url: &Url) -> Result<()> {
        self.shared.happenings.lock().remarks.clear();
        let outcome = self.ask_page("Page.navigate", json!({"url": url})).await?;
        if let Some(why) = outcome["errorText"].as_str().filter(|_| outcome["isDownload"] != true) {
            *self.outline.lock() = Outline::default();
            bail!("{}", self.take_remarks().pop().unwrap_or(format!("the page did not load: {why}")));
        }
        self.wait_for_loads().await
    }

    pub async fn click(&self, reference: usize) -> Result<()> {
        let node = json!({"backendNodeId": self.numbered(reference)?.node});
        self.ask_page("DOM.scrollIntoViewIfNeeded", node.clone()).await.context("it cannot be clicked")?;
        let quads = self.ask_page("DOM.getContentQuads", node).await?;
        let corners = quads["quads"][0].as_array().context("it is not shown, so it cannot be clicked")?;
        let [x, y] =
            [0, 1].map(|axis| corners.iter().skip(axis).step_by(2).filter_map(Value::as_f64).sum::<f64>() / 4.0);
        for kind in ["mousePressed", "mouseReleased"] {
            let press = json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1});
            self.ask_page("Input.dispatchMouseEvent", press).await?;
        }
        self.wait_for_loads().await
    }

    /// A line break at the end presses Enter.
    pub async fn type_into(&self, reference: usize, text: &str) -> Result<()> {
        let (text, submits) = text.strip_suffix('\n').map_or((text, false), |text| (text, true));
        let field = self.ask_page("DOM.resolveNode", json!({"backendNodeId": self.numbered(reference)?.node})).await?;
        let prepare = json!({"objectId": field["object"]["objectId"], "functionDeclaration": PREPARE, "arguments": [{"value": text}]});
        match self.ask_page("Runtime.callFunctionOn", prepare).await?["result"]["value"].as_str() {
            Some("field") => drop(self.ask_page("Input.insertText", json!({"text": text})).await?),
            Some("chosen") => {}
            why => bail!("{}", why.unwrap_or("it takes no text")),
        }
        for kind in ["keyDown", "keyUp"].into_iter().filter(|_| submits) {
            let key = json!({"type": kind, "key": "Enter", "code": "Enter", "windowsVirtualKeyCode": 13, "text": "\r"});
            self.ask_page("Input.dispatchKeyEvent", key).await?;
        }
        self.wait_for_loads().await
    }

    /// As PNG.
    pub async fn screenshot(&self) -> Result<Vec<u8>> {
        let picture = self.ask_page("Page.captureScreenshot", json!({})).await?;
        Ok(base64::engine::general_purpose::STANDARD.decode(picture["data"].as_str().unwrap_or_default())?)
    }

    async fn wait_for_loads(&self) -> Result<()> {
        let began = Instant::now();
        loop {
            tokio::time::sleep(GLANCE).await;
            let has_switched = self.follow_new_tab().await?;
            let mut happenings = self.shared.happenings.lock();
            let is_downloading = happenings.downloads.iter().any(|download| !download.is_done);
            if !has_switched && !is_downloading && happenings.loading.is_empty() {
                return Ok(());
            }
            if began.elapsed() > if is_downloading { PATIENCE } else { LOAD_PATIENCE } {
                happenings.remark("It is still loading. Read it again to see more.".into());
                return Ok(());
            }
        }
    }

    /// There is one page at a time, so a tab that it opens takes its place. Returns whether one has.
    async fn follow_new_tab(&self) -> Result<bool> {
        let targets = self.ask_browser("Target.getTargets", json!({})).await?;
        let (own, context) = (self.tab.lock().target.clone(), self.shared.happenings.lock().context.clone());
        let tabs = targets["targetInfos"].as_array().into_iter().flatten();
        let is_tab = |tab: &&Value| tab["type"] == "page" && tab["browserContextId"] == *context;
        // One that only starts a download never gets an address.
        let is_new =
            |tab: &&Value| tab["targetId"] != *own && tab["url"].as_str().is_some_and(|url| url.starts_with("http"));
        let Some(newest) = tabs.clone().filter(is_tab).find(is_new) else { return Ok(false) };
        self.switch_to(newest["targetId"].as_str().unwrap_or_default()).await?;
        for other in tabs.filter(is_tab).filter(|tab| tab["targetId"] != newest["targetId"]) {
            self.shared.pipe.send(None, "Target.closeTarget", json!({"targetId": other["targetId"]}));
        }
        Ok(true)
    }

    /// The page once its scripts have stopped changing it. `has_just_acted` says that they may still be at work.
    pub async fn read(&self, has_just_acted: bool) -> Result<String> {
        let began = Instant::now();
        let mut outline = self.outline_now().await?;
        while has_just_acted && began.elapsed() < SCRIPT_PATIENCE {
            tokio::time::sleep(GLANCE).await;
            let next = self.outline_now().await?;
            if std::mem::replace(&mut outline, next) == outline {
                break;
            }
        }
        let is_web =
            ["http", "about:", "blob:http", "chrome-error:"].iter().any(|start| outline.url.starts_with(start));
        ensure!(is_web, "only http and https pages can be read");
        let text = std::mem::take(&mut outline.text);
        *self.outline.lock() = outline;
        Ok(text)
    }

    async fn outline_now(&self) -> Result<Outline> {
        let page = self.frame(json!({}), &mut MAX_FRAMES.clone()).await?;
        Ok(background::aside(|| Outline::of(&page)))
    }

    async fn frame(&self, which: Value, frames_left: &mut usize) -> Result<Frame> {
        let Value::Array(nodes) = self.ask_page("Accessibility.getFullAXTree", which).await?["nodes"].take() else {
            bail!("the page cannot be read");
        };
        let mut frame = Frame { nodes, ..Frame::default() };
        let holders = frame.nodes.iter().filter(|node| outline::role(node).starts_with("Iframe"));
        for holder in holders.filter_map(|node| node["backendDOMNodeId"].as_i64()).collect::<Vec<_>>() {
            let Some(left) = frames_left.checked_sub(1) else { break };
            *frames_left = left;
            let inner = async {
                let described = self.ask_page("DOM.describeNode", json!({"backendNodeId": holder})).await?;
                Box::pin(self.frame(json!({"frameId": described["node"]["frameId"]}), frames_left)).await
            };
            match inner.await {
                Ok(inner) => drop(frame.inner.insert(holder, inner)),
                Err(error) if Self::is_lost(&error) => return Err(error),
                // It has gone meanwhile.
                Err(_) => {}
            }
        }
        Ok(frame)
    }

    pub fn take_remarks(&self) -> Vec<String> {
        std::mem::take(&mut self.shared.happenings.lock().remarks)
    }

    /// The name and the content of each download that has ended.
    pub fn take_downloads(&self) -> impl Iterator<Item = (String, Result<Vec<u8>>)> {
        let done: Vec<_> =
            self.shared.happenings.lock().downloads.extract_if(.., |download| download.is_done).collect();
        done.into_iter().map(|Download { id, name, .. }| {
            let take = || {
                ensure!(id.chars().all(|letter| letter.is_ascii_hexdigit() || letter == '-'), "it has no file");
                let path = self.folder.join(DOWNLOADS).join(&id);
                let bytes = files::content(&path)?.context("it is gone")?.bytes;
                confined::remove_file(&path).map(|()| bytes)
            };
            (name, take())
        })
    }
}

impl Shared {
    async fn until_idle(&self, idle: Duration) {
        let left = || idle.checked_sub(self.last_used.lock().elapsed());
        while let Some(left) = left() {
            tokio::time::sleep(left).await;
        }
    }
}
