// <form data-bulk>: one decision for each ticked box, with the box's own label or the form's.

import { api, complain, toast } from "./console.js";
import { offerUndo } from "./decisions.js";

const boxesOf = (form) => [...form.querySelectorAll("input[data-hash]:enabled")];
const tickedIn = (form) => boxesOf(form).filter((box) => box.checked);

function refresh(form) {
  const ticked = tickedIn(form).length;
  form.querySelector("[data-count]").textContent = ticked;
  form.querySelector("button").disabled = !ticked;
  form.querySelector("[data-all]").checked = ticked > 0 && ticked === boxesOf(form).length;
}

function show(box, words, className) {
  Object.assign(box.closest("[data-item]").querySelector("[data-result]"), { textContent: words, className });
}

document.addEventListener("change", ({ target }) => {
  if (!target.form?.matches("[data-bulk]")) return;
  if (target.matches("[data-all]")) for (const box of boxesOf(target.form)) box.checked = target.checked;
  refresh(target.form);
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches("[data-bulk]")) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  const boxes = tickedIn(form);
  const label = form.elements.label?.value;
  const documents = boxes.map(({ value, dataset }) => ({ id: value, content_hash: dataset.hash, label: label ?? dataset.label }));
  form.ariaBusy = "true";
  try {
    const { results } = await api("POST", "api/v1/decisions", { documents });
    report(form, boxes, results, label ? "Labelled" : "Accepted");
  } catch (error) {
    complain(error);
  }
  form.ariaBusy = null;
});

function report(form, boxes, results, verb) {
  const decided = new Map();
  results.forEach(({ decision, refused }, index) => {
    const box = Object.assign(boxes[index], { checked: false, disabled: Boolean(decision) });
    show(box, refused ?? verb.toLowerCase(), refused ? "refusal" : "badge good");
    if (decision) decided.set(decision.id, box);
  });
  const changed = () => {
    refresh(form);
    form.dispatchEvent(new Event("decided", { bubbles: true }));
  };
  if (decided.size < boxes.length) toast(`${boxes.length - decided.size} refused. The reason stands beside each.`, { bad: true });
  if (decided.size) {
    offerUndo(`${verb} ${decided.size}`, [...decided.keys()], (cancelled) => {
      for (const id of cancelled) show(Object.assign(decided.get(id), { disabled: false }), "", "");
      changed();
    });
  }
  changed();
}
