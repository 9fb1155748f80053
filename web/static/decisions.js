// Decisions that are still held, and can be taken back with a button or the U key.

import { api, complain, isTyping, toast } from "./console.js";

const held = [];

/** Announce decisions by their ids. `restore` gets the ids of those that are cancelled in time. */
export function offerUndo(words, ids, restore) {
  const seconds = Number(document.querySelector("[data-undo-seconds]").dataset.undoSeconds);
  const entry = { ids, restore };
  const action = { name: "Undo (U)", run: () => undo(entry) };
  entry.note = toast(words, seconds ? { seconds, action } : {});
  held.push(entry);
  count(ids.length);
}

/** Resolves when no decision of this page is held any more. */
export async function holdsOver() {
  while (held.some(({ note }) => note.isConnected)) await new Promise((resolve) => setTimeout(resolve, 200));
}

async function undo(entry) {
  if (!entry?.note.isConnected) return toast("There is no decision that can still be undone.");
  held.splice(held.indexOf(entry), 1);
  entry.note.remove();
  try {
    const { cancelled, too_late } = await api("POST", "api/v1/decisions/cancel", { ids: entry.ids });
    if (too_late.length) toast(`Too late: ${too_late.length} already written to Alfresco.`, { bad: true });
    count(-cancelled.length);
    if (cancelled.length) entry.restore(cancelled);
  } catch (error) {
    complain(error);
  }
}

let reviewed = 0;

function count(change) {
  reviewed += change;
  const [tally, waiting] = ["tally", "waiting"].map((id) => document.getElementById(id));
  if (tally) [tally.hidden, tally.firstChild.textContent] = [false, reviewed];
  if (waiting) waiting.textContent = Math.max(0, waiting.dataset.count - reviewed).toLocaleString("en");
}

document.addEventListener("keydown", (event) => {
  if (event.key.toLowerCase() === "u" && !event.repeat && !isTyping(event)) undo(held.at(-1));
});
