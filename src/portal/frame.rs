//! What surrounds every page: the way to the others, and what wants the visitor's attention.

use super::page::{Page, page};
use super::visitor::Visitor;
use super::visits::Flash;
use anyhow::Result;
use askama::Template;
use circlet_core::record::Record;
use circlet_harness::policy_file::PolicyFault;

/// Each page's path and phrase, and the tool that the visitor's circle needs in order to open it.
pub const MEMBER_PAGES: [(&str, &str, &str); 5] = [
    ("/notices", "notices", "portal_notices"),
    ("/lists", "lists", "list_show"),
    ("/files", "files", "read"),
    ("/tasks", "tasks", "task_list"),
    ("/memory", "memory", "memory_search"),
];
const OWNER_PAGES: [(&str, &str); 5] = [
    ("/people", "people"),
    ("/groups", "groups"),
    ("/access", "access"),
    ("/policy", "policy"),
    ("/activity", "activity"),
];

pub struct Link {
    pub path: &'static str,
    pub phrase: &'static str,
    pub is_current: bool,
}

/// What can change while a page is open.
pub struct Signals {
    /// Newest first.
    pub unread: Vec<Record>,
    /// Of the requests that the visitor may decide, those on the chat page and those on the approvals page.
    pub to_confirm: usize,
    pub to_decide: usize,
    pub policy_fault: Option<PolicyFault>,
}

impl Visitor {
    pub fn navigation(&self) -> Vec<Link> {
        let mut pages = vec![("/", "chat")];
        pages
            .extend(MEMBER_PAGES.iter().filter(|(.., tool)| self.has_tool(tool)).map(|(path, name, _)| (*path, *name)));
        pages.extend(self.decides_requests().then_some(("/approvals", "approvals")));
        pages.extend(OWNER_PAGES.into_iter().filter(|_| self.person.is_owner()));
        pages.push(("/me", "me"));
        let here = self.uri.path();
        let is_current =
            |path: &str| if path == "/" { here == "/" } else { here.split('/').nth(1) == Some(&path[1..]) };
        pages.into_iter().map(|(path, phrase)| Link { path, phrase, is_current: is_current(path) }).collect()
    }

    pub fn signals(&self) -> Result<Signals> {
        let mut requests = self.engine.requests.pending()?;
        requests.retain(|request| request.may_be_decided_by(&self.person));
        Ok(Signals {
            unread: self.engine.rooms.unread_in(self.room.id, &self.viewer()?)?,
            to_confirm: requests.iter().filter(|request| self.person.is(&request.identity)).count(),
            to_decide: requests.len(),
            policy_fault: self.engine.policy_fault().filter(|_| self.person.is_owner()),
        })
    }

    /// The text of the flash, and the secret that comes with it.
    pub fn flash(&self) -> Option<(String, Option<String>)> {
        self.take_flash().map(|Flash { told, secret }| (told.text(self.language), secret))
    }
}

#[derive(Template)]
#[template(path = "layout.html")]
struct EmptyPage {
    visitor: Visitor,
}

/// The frame alone, with which a page that has nothing else to refresh keeps its signals fresh.
pub async fn signals(visitor: Visitor) -> Page {
    page(EmptyPage { visitor })
}
