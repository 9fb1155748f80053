// Review, one document at a time. The next ones are reserved and loaded while this one is on screen.

import { api, fragment, isTyping, toast } from "./console.js";
import { offerUndo } from "./decisions.js";
import { pickType } from "./picker.js";

const AHEAD = 2;
const KEYS = {
  enter: "accept", a: "accept", c: "other", r: "reject", s: "skip", arrowright: "skip", t: "text", z: "zoom",
};

const stage = document.getElementById("stage");
const ahead = []; // Promises of cards, or of null at the end of the queue.
const reserved = new Set();
let cursor = "";
let fetching = Promise.resolve();
let card = null;

async function fetchCard() {
  while (cursor !== null) {
    const found = await fragment("POST", `review/card?${stage.dataset.query}&after=${encodeURIComponent(cursor)}`);
    cursor = found.dataset.next || null;
    if (!found.dataset.id) continue;
    reserved.add(found.dataset.id);
    found.querySelector("img")?.addEventListener("error", () => (found.dataset.view = "text"));
    markWords(found);
    return found;
  }
  return null;
}

function fetchAhead() {
  while (ahead.length < AHEAD) {
    const next = fetching.then(fetchCard);
    fetching = next.catch(() => {});
    ahead.push(next);
  }
}

/** Highlight, in the text, the words that speak for the type. */
function markWords(found) {
  const text = found.querySelector("pre");
  const words = [...found.querySelectorAll(".words li")].map((item) => item.textContent.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  if (!text || !words.length) return;
  const pattern = new RegExp(`(?<!\\p{Ll}|\\p{Lu})(${words.sort((a, b) => b.length - a.length).join("|")})(?!\\p{Ll}|\\p{Lu})`, "giu");
  const mark = (textContent) => Object.assign(document.createElement("mark"), { textContent });
  text.replaceChildren(...text.textContent.split(pattern).map((part, index) => (index % 2 ? mark(part) : part)));
}

function show(next, template) {
  card = next;
  stage.replaceChildren(next ?? document.getElementById(template).content.cloneNode(true));
  stage.querySelector(".scroller")?.focus();
}

async function advance() {
  fetchAhead();
  show(null, "looking");
  try {
    show(await ahead.shift(), "finished");
    fetchAhead();
  } catch (error) {
    show(null, "failed");
    stage.querySelector("p").textContent = error.message;
  }
}

// Steps run one after another, and a key pressed during one is dropped: it was meant for another document.
let steps = Promise.resolve();
let pending = 0;

function enqueue(step) {
  stage.ariaBusy = "true";
  pending += 1;
  steps = steps.then(step).finally(() => (stage.ariaBusy = --pending ? "true" : null));
}

const unlessBusy = (step) => pending || enqueue(step);

async function decide(label, title) {
  const decided = card;
  const { id, hash } = decided.dataset;
  const panel = decided.querySelector("[data-fields-of]");
  const fields = panel?.dataset.fieldsOf === label ? [...panel.querySelectorAll("[data-field]")] : [];
  const field_values = Object.fromEntries(fields.map((input) => [input.dataset.field, input.value]));
  const problem = Object.assign(decided.querySelector("[role=alert]"), { hidden: true });
  try {
    const decision = await api("POST", `api/v1/documents/${id}/decision`, { content_hash: hash, label, field_values });
    const name = decided.querySelector("h1").textContent;
    reserved.delete(id);
    offerUndo(label ? `${title}: ${name}` : `Rejected: ${name}`, [decision.id], () => enqueue(() => bringBack(decided)));
  } catch (error) {
    if (error.status !== 404) return Object.assign(problem, { textContent: error.message, hidden: false });
    toast("That document is gone.", { bad: true });
  }
  await advance();
}

function bringBack(decided) {
  if (card) ahead.unshift(Promise.resolve(card));
  reserved.add(decided.dataset.id);
  show(decided);
}

function release(ids) {
  for (const id of ids) reserved.delete(id);
  // A reservation that is not released runs out by itself.
  if ("reserves" in stage.dataset && ids.length) api("POST", "api/v1/review/release", { ids }, { keepalive: true }).catch(() => {});
}

const choose = (button) => unlessBusy(() => decide(button.dataset.label, button.querySelector("span").textContent));

const actions = {
  accept: choose,
  choose,
  other: () => {
    const shown = card;
    pickType((label, title) => card === shown && unlessBusy(() => decide(label, title)));
  },
  reject: () => unlessBusy(() => decide(null)),
  skip: () => unlessBusy(() => (release(card ? [card.dataset.id] : []), advance())),
  text: () => (card.dataset.view = card.dataset.view === "text" ? "page" : "text"),
  zoom: () => stage.classList.toggle("zoomed"),
  help: () => document.getElementById("help").showModal(),
};

document.addEventListener("click", ({ target }) => {
  const control = target.closest("[data-action]");
  if (control) actions[control.dataset.action](control);
});

/** Enter gives the document the type whose fields are being edited. */
function leaveField(key, panel) {
  const label = panel.dataset.fieldsOf;
  const title = document.querySelector(`#types [data-label="${CSS.escape(label)}"] span`)?.textContent;
  if (key === "enter") unlessBusy(() => decide(label, title ?? label));
  if (key === "escape") card.querySelector(".scroller").focus();
}

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (event.repeat || event.isComposing) return;
  if (event.target.matches("[data-field]")) return leaveField(key, event.target.closest("[data-fields-of]"));
  if (isTyping(event) || (key === "enter" && event.target.closest("a, button"))) return;
  const selector = /^\d$/.test(key) ? `[data-key="${key}"]` : key === "f" ? "[data-field]" : `button[data-action="${KEYS[key]}"]`;
  const control = key === "?" ? document.querySelector("[data-action=help]") : stage.querySelector(selector);
  if (!control) return;
  event.preventDefault();
  if (key === "f") control.focus();
  else control.click();
});

addEventListener("pagehide", () => release([...reserved]));
enqueue(advance);
