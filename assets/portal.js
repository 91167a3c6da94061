// Keeps pages fresh and sends the chat's forms without a reload. The server renders everything.
"use strict";

const element = (id) => document.getElementById(id);
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const composer = element("composer");
const isNearEnd = () => innerHeight + scrollY > document.body.scrollHeight - 160;
const scrollToEnd = () => scrollTo(0, document.body.scrollHeight);

function keepingToEnd(change) {
  const follows = composer && isNearEnd();
  change();
  if (follows) scrollToEnd();
}

function show(page) {
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    for (const open of part.querySelectorAll("details[open]")) page.getElementById(open.id)?.setAttribute("open", "");
    if (fresh && !fresh.isEqualNode(part)) part.replaceWith(fresh);
  }
  if (!composer) return;
  element("working").hidden = element("messages").dataset.atWork !== "true";
  if (element("working").hidden) {
    element("streamed").replaceChildren();
    element("activity").textContent = "Thinking";
  }
}

let isRefreshing = false;
let isStale = false;

async function refresh() {
  isStale = true;
  if (isRefreshing) return;
  isRefreshing = true;
  try {
    while (isStale) {
      isStale = false;
      const response = await fetch(location.href);
      if (response.status === 401) return location.reload();
      const page = parse(await response.text());
      keepingToEnd(() => response.ok && show(page));
    }
  } finally {
    isRefreshing = false;
  }
}

async function post(url, body) {
  const response = await fetch(url, { method: "POST", body });
  const text = await response.text();
  if (!response.ok) throw new Error(parse(text).getElementById("trouble")?.textContent ?? text);
  return text;
}

async function send(form) {
  const fields = new URLSearchParams(new FormData(form));
  const paths = [];
  for (const file of (form === composer && element("picker")?.files) || []) {
    paths.push(await post(`/chat/upload?name=${encodeURIComponent(file.name)}`, file));
  }
  fields.set("files", paths.join("\n"));
  await post(form.action, fields);
  form.reset();
  element("attached").hidden = true;
  if (location.search) location.assign("/");
  await refresh();
  scrollToEnd();
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return event.preventDefault();
  if (!("quiet" in form.dataset)) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const trouble = await send(form).then(() => "", (error) => error.message);
  form.ariaBusy = null;
  Object.assign(element("trouble"), { textContent: trouble, hidden: !trouble });
});

if (composer) {
  composer.elements.text.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    composer.requestSubmit();
  });
  element("picker")?.addEventListener("change", ({ target }) => {
    const names = [...target.files].map((file) => file.name).join(", ");
    Object.assign(element("attached"), { textContent: `Attached: ${names}`, hidden: !names });
  });
  scrollToEnd();
}

// Browsers allow few connections to one site, so only pages that change on their own hold one.
if (document.querySelector("main [data-live]")) {
  const events = new EventSource("/events");
  const whileChatting = (name, change) =>
    events.addEventListener(name, ({ data }) => composer && keepingToEnd(() => change(JSON.parse(data))));
  for (const name of ["open", "changed", "error"]) events.addEventListener(name, refresh);
  whileChatting("text", (html) => (element("streamed").innerHTML = html));
  whileChatting("tool", (line) => (element("activity").textContent = line));
  addEventListener("pagehide", () => events.close());
}
