//! A page's accessibility tree as lines of text, with a number on each element that can be clicked or typed into.

use circlet_core::text;
use serde_json::Value;
use std::collections::HashMap;

const CONTROLS: &str = "link button textbox searchbox combobox checkbox radio switch tab menuitem menuitemcheckbox \
    menuitemradio option slider spinbutton treeitem DisclosureTriangle";
/// They only group what is in them.
const WRAPPERS: &str = "none generic RootWebArea paragraph LabelText LayoutTable LayoutTableRow LayoutTableCell rowgroup \
    strong emphasis MenuListPopup";
const UNSEEN: &str = "InlineTextBox LineBreak ListMarker";
const STATES: [&str; 6] = ["checked", "selected", "expanded", "disabled", "required", "invalid"];
const MAX_INDENT: usize = 8;

/// One frame's nodes, with the frames that they hold by the id of the element that each is in.
#[derive(Default)]
pub(super) struct Frame {
    pub nodes: Vec<Value>,
    pub inner: HashMap<i64, Frame>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Element {
    /// The browser's id of it.
    pub node: i64,
    pub name: String,
}

#[derive(Default, PartialEq)]
pub(super) struct Outline {
    pub url: String,
    pub text: String,
    /// The first is number 1.
    pub elements: Vec<Element>,
}

pub(super) fn role(node: &Value) -> &str {
    if node["ignored"] == true { "none" } else { node["role"]["value"].as_str().unwrap_or("none") }
}

fn property<'a>(node: &'a Value, name: &str) -> &'a Value {
    let found = node["properties"].as_array().into_iter().flatten().find(|property| property["name"] == name);
    found.map_or(&Value::Null, |property| &property["value"]["value"])
}

fn name(node: &Value) -> &str {
    node["name"]["value"].as_str().unwrap_or_default().trim()
}

/// Where a node stands.
#[derive(Clone, Copy, Default)]
struct Place<'a> {
    depth: usize,
    /// The name of the nearest element around it that has a line.
    inside: &'a str,
    /// The options of a drop-down list are chosen by typing, and get no number.
    is_in_drop_down: bool,
}

impl Outline {
    pub fn of(page: &Frame) -> Self {
        let root = page.nodes.first().unwrap_or(&Value::Null);
        let url = property(root, "url").as_str().unwrap_or_default().to_owned();
        let mut outline = Self { text: format!("Page: {}\nAddress: {url}\n", name(root)), url, elements: Vec::new() };
        outline.add_frame(page, 0);
        outline
    }

    /// The nodes do not come in the page's order. They are walked without recursion, since a page can nest at will.
    fn add_frame(&mut self, frame: &Frame, depth: usize) {
        let mut unseen: HashMap<_, _> =
            frame.nodes.iter().filter_map(|node| Some((node["nodeId"].as_str()?, node))).collect();
        let mut to_visit = Vec::from_iter(frame.nodes.first().map(|root| (root, Place { depth, ..Place::default() })));
        while let Some((node, place)) = to_visit.pop() {
            let Some(below) = self.add_node(node, place) else { continue };
            if let Some(inner) = node["backendDOMNodeId"].as_i64().and_then(|id| frame.inner.get(&id)) {
                self.add_frame(inner, below.depth);
            }
            let children = node["childIds"].as_array().into_iter().flatten().rev();
            to_visit.extend(children.filter_map(|id| Some((unseen.remove(id.as_str()?)?, below))));
        }
    }

    /// Returns the place of its children, unless they would add nothing.
    fn add_node<'a>(&mut self, node: &'a Value, place: Place<'a>) -> Option<Place<'a>> {
        let (role, name) = (role(node), name(node));
        let is_focusable = property(node, "focusable") == true && !matches!(role, "none" | "RootWebArea" | "Iframe");
        let is_control = (text::lists(CONTROLS, role) || is_focusable) && !place.is_in_drop_down;
        let indent = " ".repeat(place.depth.min(MAX_INDENT));
        if role == "StaticText" && !place.inside.contains(name) {
            self.text += &format!("{indent}{}\n", name.replace('\n', &format!("\n{indent}")));
        }
        if role == "StaticText" || text::lists(UNSEEN, role) {
            return None;
        }
        if text::lists(WRAPPERS, role) && !is_control || role == "MenuListPopup" {
            return Some(Place { is_in_drop_down: place.is_in_drop_down || role == "MenuListPopup", ..place });
        }
        let label = if name.is_empty() { role.into() } else { format!("{role} {name:?}") };
        self.text += &format!("{indent}{label}");
        if let Some(id) = node["backendDOMNodeId"].as_i64().filter(|_| is_control) {
            self.elements.push(Element { node: id, name: text::excerpt(&label, 100) });
            self.text += &format!(" [ref={}]", self.elements.len());
        }
        self.add_details(node);
        let holds_its_value = matches!(role, "textbox" | "searchbox");
        (!holds_its_value).then_some(Place { depth: place.depth + 1, inside: name, ..place })
    }

    fn add_details(&mut self, node: &Value) {
        let value = &node["value"]["value"];
        if !value.is_null() && value != "" {
            self.text += &format!(" = {value}");
        }
        for state in STATES.into_iter().filter(|state| property(node, state) == true || property(node, state) == "true")
        {
            self.text += &format!(" ({state})");
        }
        if let Some(url) = property(node, "url").as_str().filter(|url| role(node) == "link" && url.starts_with("http"))
        {
            self.text += &format!(" {url}");
        }
        self.text.push('\n');
    }
}
