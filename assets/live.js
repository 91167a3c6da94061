// Keeps the parts of a page that are marked `data-live` fresh. The server renders everything.

export const element = (id) => document.getElementById(id);
export const parse = (html) => new DOMParser().parseFromString(html, "text/html");
export const scrollToEnd = () => scrollTo(0, document.body.scrollHeight);

function keepingToEnd(change) {
  const follows = element("composer") && innerHeight + scrollY > document.body.scrollHeight - 160;
  change();
  if (follows) scrollToEnd();
}

// Replaces part of the page, and keeps what is typed, opened and focused in it.
export function swap(part, fresh) {
  const focused = document.activeElement;
  const typed = [...part.querySelectorAll("input[id], textarea[id]")].filter((field) => field.value !== field.defaultValue);
  const opened = [...part.querySelectorAll("details[open]")];
  part.replaceWith(fresh);
  for (const { id, value, type } of typed) if (element(id) && type !== "file") element(id).value = value;
  for (const { id } of opened) element(id)?.setAttribute("open", "");
  if (focused.isConnected || !focused.id) return;
  element(focused.id)?.focus({ preventScroll: true });
  if (focused.selectionStart != null) element(focused.id)?.setSelectionRange(focused.selectionStart, focused.selectionEnd);
}

export function countInTitle() {
  const count = element("for-me").textContent;
  document.title = (count && `(${count}) `) + document.title.replace(/^\(\d+\) /, "");
}

export function showLiveParts(page) {
  keepingToEnd(() => {
    for (const part of document.querySelectorAll("[data-live]")) {
      const fresh = page.getElementById(part.id);
      if (fresh && !fresh.isEqualNode(part)) swap(part, fresh);
    }
    if (!element("composer")) return;
    element("working").hidden = element("messages").dataset.atWork !== "true";
    if (element("working").hidden) element("streamed").replaceChildren();
    if (element("working").hidden) element("activity").textContent = element("activity").dataset.idle;
  });
  countInTitle();
}

let isRefreshing = false;
let isStale = false;

export async function refresh() {
  isStale = true;
  if (isRefreshing) return;
  isRefreshing = true;
  try {
    while (isStale) {
      isStale = false;
      const [address, hasLiveContent] = [location.href, document.querySelector("main > [data-live], #requests")];
      const headers = { "circlet-refresh": document.hidden ? "unseen" : "seen" };
      const response = await fetch(hasLiveContent ? address : "/signals", { headers });
      const page = parse(await response.text());
      // Signed out, or no longer allowed to see this page.
      if ([401, 404].includes(response.status) && address === location.href) return location.reload();
      if (response.ok && address === location.href) showLiveParts(page);
    }
  } catch {
    // The stream reports when the server is back.
  } finally {
    isRefreshing = false;
  }
}

// A browser opens few connections to one site. So the tab that was last shown holds the one stream, and tells the others.
const tabs = new BroadcastChannel("circlet");
let stream = null;
let takenAt = 0;

function hear({ name, data }) {
  if (name === "text" || name === "tool") {
    if (!element("composer")) return;
    const show = name === "text" ? () => (element("streamed").innerHTML = data) : () => (element("activity").textContent = data);
    keepingToEnd(show);
  } else {
    refresh();
  }
}

function takeStream() {
  takenAt = Date.now() + Math.random();
  tabs.postMessage({ name: "taken", data: takenAt });
  if (stream && stream.readyState !== EventSource.CLOSED) return;
  stream = new EventSource("/events");
  for (const name of ["open", "error", "changed", "text", "tool"]) {
    stream.addEventListener(name, ({ data }) => {
      const news = { name, data: data && JSON.parse(data) };
      tabs.postMessage(news);
      hear(news);
    });
  }
  // A browser gives up for good when a proxy answers with an error, as during a restart.
  const own = stream;
  own.addEventListener("error", () => own.readyState === EventSource.CLOSED && setTimeout(() => stream === own && takeStream(), 3000));
}

function dropStream() {
  stream?.close();
  stream = null;
}

export function listen() {
  let successor;
  tabs.onmessage = ({ data: news }) => {
    if (news.name === "dropped") {
      successor = setTimeout(takeStream, Math.random() * 300);
    } else if (news.name !== "taken") {
      hear(news);
    } else if (news.data > takenAt) {
      clearTimeout(successor);
      dropStream();
    }
  };
  addEventListener("pagehide", () => {
    if (stream) tabs.postMessage({ name: "dropped" });
    dropStream();
  });
  addEventListener("pageshow", ({ persisted }) => persisted && takeStream());
  document.addEventListener("visibilitychange", () => {
    if (document.hidden) return;
    takeStream();
    refresh();
  });
  takeStream();
}
