// What every page shares: calls to the API, messages, forms that call the API, and local times.

const csrfToken = document.querySelector("meta[name=csrf-token]").content;

/** Resolves to JSON or text. Rejects with an Error that holds the server's words and `status`. */
export async function api(method, path, body, options) {
  const headers = { "X-CSRF-Token": csrfToken };
  if (body !== undefined && !(body instanceof Blob)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(path, { method, headers, body, ...options }).catch(() => {
    throw new Error("Pigeonhole is not answering. Try again shortly.");
  });
  if (response.status === 401) {
    const next = location.href.slice(document.baseURI.length);
    location.assign(`sign-in?${new URLSearchParams({ next })}`);
  }
  const isJson = response.headers.get("Content-Type")?.includes("json") && response.status !== 204;
  const answer = await (isJson ? response.json() : response.text());
  if (response.ok) return answer;
  const words = answer.detail ?? `The server answered ${response.status} ${response.statusText}.`;
  throw Object.assign(new Error(words), { status: response.status });
}

/** Markup that the server rendered, and so escaped, as an element. */
export async function fragment(method, path) {
  const holder = document.createElement("div");
  holder.innerHTML = await api(method, path);
  localiseTimes(holder);
  return holder.firstElementChild;
}

export function toast(text, { bad = false, seconds = bad ? 10 : 4, action } = {}) {
  const note = Object.assign(document.createElement("div"), { className: bad ? "toast bad" : "toast" });
  note.append(Object.assign(document.createElement("span"), { textContent: text }));
  if (action) {
    const button = Object.assign(document.createElement("button"), { textContent: action.name });
    button.addEventListener("click", action.run);
    note.append(button);
  }
  document.getElementById("toasts").append(note);
  setTimeout(() => note.remove(), seconds * 1000);
  return note;
}

export const complain = (error) => toast(error.message, { bad: true });

/** Whether a key press belongs to a form control or to the browser, and not to a shortcut. */
export function isTyping(event) {
  const control = event.target.closest("input:not([type=checkbox]), select, textarea, dialog");
  return Boolean(control) || event.ctrlKey || event.metaKey || event.altKey;
}

function localiseTimes(root) {
  const format = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
  for (const time of root.querySelectorAll("time")) time.textContent = format.format(new Date(time.dateTime));
}

// <form data-api="PUT api/v1/pause"> sends its fields as JSON, empty ones as null, and reloads the page.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.api) return;
  event.preventDefault();
  if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  const fields = [...new FormData(form, event.submitter)].map(([name, value]) => [name, value || null]);
  form.ariaBusy = "true";
  try {
    await api(...form.dataset.api.split(" "), fields.length ? Object.fromEntries(fields) : undefined);
    location.reload();
  } catch (error) {
    complain(error);
    form.ariaBusy = null;
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.form?.matches(".filters")) target.form.requestSubmit();
});

// <div data-poll="path"> is replaced by that fragment each second. One without data-poll ends the wait.
async function poll(element) {
  await new Promise((resolve) => setTimeout(resolve, 1000));
  const fresh = await fragment("GET", element.dataset.poll).catch(() => element);
  if (!fresh.dataset.poll) return location.reload();
  element.replaceWith(fresh);
  poll(fresh);
}

/** <div data-load="path"> is filled with that fragment, which would otherwise hold up the page. */
export async function load(element) {
  try {
    element.replaceChildren(await fragment("GET", element.dataset.load));
  } catch (error) {
    const notice = Object.assign(document.createElement("p"), { className: "notice bad" });
    notice.textContent = error.message;
    element.replaceChildren(notice);
  }
}

document.querySelectorAll("[data-load]").forEach(load);
document.querySelectorAll("[data-poll]").forEach(poll);
localiseTimes(document);
