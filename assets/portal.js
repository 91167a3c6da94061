// Hands each of a page's events to the part that deals with it. Every page works without scripts too.

import { attach, sendMessage } from "./composer.js";
import { isShown, send, showFrame, submitting } from "./forms.js";
import { element, listen } from "./live.js";

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  event.preventDefault();
  if (form.id === "composer") return sendMessage(form);
  const question = submitter?.dataset.confirm ?? form.dataset.confirm;
  if (question && !form.ariaBusy && !confirm(question)) return;
  const fields = new URLSearchParams(new FormData(form, submitter));
  const action = submitter?.hasAttribute("formaction") ? submitter.formAction : form.action;
  // A refresh may have put a copy of the form in its place by then, with the same text.
  const ids = [...form.querySelectorAll("input[id], textarea[id]")].map((field) => field.id);
  const clear = () => ids.map(element).forEach((field) => field && (field.value = field.defaultValue));
  submitting(form, () => send(form, fields, action, clear));
});

document.addEventListener("keydown", (event) => {
  if (event.target.id !== "message" || event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.target.form.requestSubmit();
});

document.addEventListener("change", ({ target }) => target.id === "picker" && attach(target));

document.addEventListener("click", ({ target }) => {
  if (target.id === "device-zone") element("zone").value = Intl.DateTimeFormat().resolvedOptions().timeZone;
});

// A link within the page is a step in the history too, and needs no reload.
addEventListener("popstate", () => isShown(location) || location.reload());

showFrame();
listen();
