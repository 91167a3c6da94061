// Sends forms without leaving the page, so that a refused one keeps what was typed.

import { countInTitle, element, parse, scrollToEnd, showLiveParts, swap } from "./live.js";

export const troubleIn = (html) => parse(html).getElementById("trouble")?.textContent ?? document.body.dataset.offline;

export function complain(form, text) {
  document.querySelector("p.trouble[role=alert]")?.remove();
  if (!text) return;
  const line = Object.assign(document.createElement("p"), { className: "trouble", role: "alert", textContent: text });
  // A live part may be replaced at any moment, and the line with it.
  if (form.isConnected && !form.closest("[data-live], .rows")) {
    form.prepend(line);
    line.scrollIntoView({ block: "nearest" });
  } else {
    line.classList.add("toast");
    element("told").replaceChildren(line);
  }
}

let shownAddress = new URL(location);
export const isShown = ({ pathname, search }) => pathname + search === shownAddress.pathname + shownAddress.search;

export function showFrame() {
  countInTitle();
  const current = document.querySelector("nav [aria-current]");
  current?.parentElement.scrollTo(current.offsetLeft - innerWidth / 3, 0);
  if (element("composer")) scrollToEnd();
}

function showPage(page, address) {
  const staysHere = address.pathname === location.pathname;
  if (!isShown(address)) history.pushState(null, "", address);
  shownAddress = address;
  if (staysHere && element("composer")) {
    element("told").replaceWith(page.getElementById("told"));
    return showLiveParts(page);
  }
  const [wanted, top] = [page.querySelector("[autofocus], #issued"), scrollY];
  [document.title, document.documentElement.lang] = [page.title, page.documentElement.lang];
  if (staysHere) swap(document.body, page.body);
  else document.body.replaceWith(page.body);
  scrollTo(0, staysHere ? top : 0);
  wanted?.scrollIntoView({ block: "center" });
  if (wanted || document.activeElement === document.body) (wanted ?? element("main")).focus({ preventScroll: true });
  showFrame();
}

// Returns once the page shows the outcome. `onAccepted` runs before that, unless the form is refused.
export async function send(form, fields, action, onAccepted) {
  const address = new URL(action);
  if (form.method === "get") address.search = fields;
  const request = form.method === "get" ? {} : { method: "POST", body: fields };
  const [response, html] = await fetch(address, request)
    .then(async (response) => [response, await response.text()])
    .catch(() => []);
  if (!response) throw new Error(document.body.dataset.offline);
  if (!response.ok && response.redirected) return location.assign(response.url);
  if (!response.ok) throw new Error(troubleIn(html));
  onAccepted();
  showPage(parse(html), new URL(response.url));
}

// Runs `work` unless the form is being sent already, and shows what it throws.
export async function submitting(form, work) {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  complain(form, "");
  await work().catch((error) => complain(form, error.message));
  form.ariaBusy = null;
}
