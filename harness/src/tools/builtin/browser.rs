//! `browser`: a page with its scripts, forms and frames.

use crate::config::Config;
use crate::tools::browser::{self, Browser};
use crate::tools::call::CallContext;
use crate::tools::output::{Sight, ToolOutput};
use crate::tools::paging;
use crate::tools::tool::Tool;
use anyhow::{Context, Result, bail, ensure};
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use circlet_documents::{Document, Format};
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

#[derive(Deserialize, JsonSchema)]
pub(super) struct UseBrowser {
    /// open, read, click, type or screenshot
    action: String,
    url: Option<String>,
    r#ref: Option<String>,
    /// a final newline submits
    text: Option<String>,
    offset: Option<i64>,
}

enum Action<'a> {
    Open(Url),
    Read,
    Click(usize),
    Type(usize, &'a str),
    Screenshot,
}

impl Tool for UseBrowser {
    const NAME: &str = "browser";
    const DESCRIPTION: &str = "Use a web page that needs scripts or forms.";
    const EFFECT: Effect = Effect::Act;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Anyone;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Strangers;
    const IS_WORTH_ASKING_FOR: bool = false;

    fn touches(&self) -> Result<Touches> {
        Ok(match self.action()? {
            Action::Open(_) => Touches::Url(self.url.clone().unwrap_or_default()),
            Action::Read | Action::Screenshot => Touches::OnlyLooks,
            Action::Click(reference) => Touches::OnPage { reference, text: None, element: None },
            Action::Type(reference, text) => {
                Touches::OnPage { reference, text: Some(text.strip_suffix('\n').unwrap_or(text).into()), element: None }
            }
        })
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        let (browsers, action) = (&context.tools.browsers, self.action()?);
        let browser = match action {
            Action::Open(_) => browsers.of_or_new(context.installation, context.turn).await?,
            _ => browsers.of(context.turn)?,
        };
        let outcome = self.perform(action, &browser, context).await;
        let mut output = outcome.inspect_err(|error| browsers.close_if_lost(context.turn, error))?;
        let saved = browser.take_downloads().map(|(name, bytes)| {
            match bytes.and_then(|bytes| context.keep_outside_file(&name, &bytes)) {
                Ok(path) => format!("Downloaded as {path}"),
                Err(error) => format!("{name} was not kept: {error:#}"),
            }
        });
        let remarks: String = saved.chain(browser.take_remarks()).map(|remark| format!("[{remark}]\n")).collect();
        output.text.insert_str(0, &remarks);
        Ok(output)
    }

    fn is_set_up(_: &Config) -> bool {
        browser::program().is_some()
    }
}

impl UseBrowser {
    fn action(&self) -> Result<Action<'_>> {
        // Models write 3, "e3" and "[ref=3]".
        let digits = self.r#ref.as_deref().unwrap_or_default().trim_matches(|letter: char| !letter.is_ascii_digit());
        let reference = || digits.parse().ok().context("ref is the number of an element, as `read` shows it");
        Ok(match &*self.action.trim().to_lowercase() {
            "open" => {
                let url = Url::parse(self.url.as_deref().unwrap_or_default().trim());
                let url = url.context("url is not an address such as https://example.com/")?;
                ensure!(matches!(url.scheme(), "http" | "https"), "only http and https addresses can be opened");
                Action::Open(url)
            }
            "read" => Action::Read,
            "click" => Action::Click(reference()?),
            "type" => Action::Type(reference()?, self.text.as_deref().context("text is missing")?),
            "screenshot" => Action::Screenshot,
            _ => bail!("action is one of open, read, click, type and screenshot"),
        })
    }

    async fn perform(&self, action: Action<'_>, browser: &Browser, context: &CallContext<'_>) -> Result<ToolOutput> {
        match &action {
            Action::Open(url) => browser.open(url).await?,
            Action::Click(reference) => browser.click(*reference).await?,
            Action::Type(reference, text) => browser.type_into(*reference, text).await?,
            Action::Read => {}
            Action::Screenshot => {
                let picture = browser.screenshot().await?;
                let path = context.keep_outside_file("screenshot.png", &picture)?;
                let sight = Sight { file: picture.into(), pages: vec![1], is_scan: false };
                return Ok(ToolOutput { sight: Some(sight), ..ToolOutput::of(format!("[Saved as {path}]")) });
            }
        }
        let page = Document { format: Format::Text, text: browser.read(!matches!(action, Action::Read)).await? };
        Ok(ToolOutput { is_web: true, ..paging::page(&page, &[], self.offset, None) })
    }
}
