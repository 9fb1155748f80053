// The dialog in which a reviewer finds a type by typing, or names a new one where that is allowed.

const dialog = document.getElementById("other");
const input = dialog.querySelector("input");
const options = [...dialog.querySelectorAll("li")];
const fresh = document.getElementById("new-type");
let active;
let onPick;

/** Calls `picked` with a label and its title, unless the dialog is dismissed. */
export function pickType(picked) {
  onPick = picked;
  input.value = "";
  narrow();
  dialog.showModal();
}

function activate(option) {
  active = option;
  for (const each of options) each.ariaSelected = each === option;
  input.setAttribute("aria-activedescendant", option?.id ?? "");
  option?.scrollIntoView({ block: "nearest" });
}

function narrow() {
  const typed = input.value.trim();
  const wanted = typed.toLowerCase();
  const known = options.filter((option) => option !== fresh);
  const title = (option) => option.firstChild.textContent.toLowerCase();
  for (const option of known) option.hidden = !option.textContent.toLowerCase().includes(wanted);
  const exact = known.find((option) => title(option) === wanted);
  if (fresh) {
    fresh.hidden = !typed || Boolean(exact);
    fresh.dataset.label = fresh.firstChild.textContent = typed;
  }
  const starting = known.find((option) => title(option).startsWith(wanted));
  activate(typed ? (exact ?? starting ?? options.find((option) => !option.hidden)) : undefined);
}

function pick(option) {
  if (!option) return;
  dialog.close();
  onPick(option.dataset.label, option.firstChild.textContent);
}

input.addEventListener("input", narrow);
dialog.addEventListener("click", ({ target }) => pick(target.closest("li")));
dialog.addEventListener("submit", (event) => {
  event.preventDefault();
  pick(active);
});
input.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const shown = options.filter((option) => !option.hidden);
  activate(shown.at(active ? (shown.indexOf(active) + step) % shown.length : Math.min(step, 0)));
});
