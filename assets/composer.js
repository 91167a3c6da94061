// The chat's message field, and the files that wait to be sent with it.

import { complain, send, submitting, troubleIn } from "./forms.js";
import { element, scrollToEnd } from "./live.js";

// For each file's line in the list: its path on the server, or null if it did not get there.
const uploads = new Map();
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

function drop(line) {
  uploads.delete(line);
  line.remove();
}

function upload(composer, file) {
  const request = new XMLHttpRequest();
  const line = make("li");
  const progress = make("progress", { max: file.size || 1, value: 0, ariaLabel: file.name });
  const remove = make("button", { type: "button", className: "quiet", textContent: composer.dataset.remove });
  remove.ariaLabel = `${composer.dataset.remove}: ${file.name}`;
  line.append(make("span", { textContent: file.name }), progress, remove);
  element("attached").append(line);

  const saved = new Promise((resolve) => (request.onloadend = () => resolve(request.status === 201 ? request.responseText : null)));
  uploads.set(line, saved);
  request.upload.onprogress = ({ loaded }) => (progress.value = loaded);
  request.open("POST", `/chat/upload?name=${encodeURIComponent(file.name)}`);
  request.send(file);
  saved.then((path) => {
    if (path) return progress.remove();
    if (uploads.has(line)) complain(composer, `${file.name}: ${troubleIn(request.responseText)}`);
    drop(line);
  });
  remove.onclick = async () => {
    drop(line);
    if (request.readyState !== XMLHttpRequest.DONE) request.abort();
    const path = await saved;
    if (path) fetch("/files/delete", { method: "POST", body: new URLSearchParams({ path }), redirect: "manual" });
  };
}

export function attach(picker) {
  const composer = picker.form;
  const { maxFiles, tooMany, maxBytes, tooBig } = composer.dataset;
  const refusals = [];
  for (const line of uploads.keys()) if (!line.isConnected) uploads.delete(line);
  for (const file of picker.files) {
    if (file.size > Number(maxBytes)) refusals.push(`${file.name}: ${tooBig}`);
    else if (uploads.size >= Number(maxFiles)) refusals.push(`${file.name}: ${tooMany}`);
    else upload(composer, file);
  }
  picker.value = "";
  complain(composer, refusals.join("\n"));
}

export function sendMessage(composer) {
  return submitting(composer, async () => {
    const { text, once } = composer.elements;
    const lines = [...element("attached").children];
    const paths = await Promise.all(lines.map((line) => uploads.get(line)));
    // The words may be about the file that failed, and its line says why.
    if (paths.includes(null)) return;
    const sent = text.value;
    const fields = new URLSearchParams({ text: sent, once: once.value, files: paths.join("\n") });
    await send(composer, fields, composer.action, () => {
      // Whatever was typed meanwhile stays.
      if (text.value.startsWith(sent)) text.value = text.value.slice(sent.length);
      once.value = Math.random();
      lines.forEach(drop);
    });
    scrollToEnd();
  });
}
