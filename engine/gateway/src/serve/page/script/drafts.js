// Keeps what is typed or chosen in the browser's storage, from the first key until it is posted.

/** @typedef {HTMLTextAreaElement | HTMLInputElement | HTMLSelectElement} Field */

/** Other pages of this origin can list the keys, so they hold only a short hash of the secret. */
const PREFIX = `substrate:${shortHash(location.pathname.match(/[0-9a-f]{32}(?=(\/\w*)?$)/i)?.[0] ?? "")}:`;

/** @type {Map<string, string>} What the browser refused to store. */
const unstored = new Map();

/** @param {string} text */
function shortHash(text) {
  const step = (/** @type {number} */ hash, /** @type {string} */ letter) =>
    Math.imul(hash ^ letter.charCodeAt(0), 16777619) >>> 0;
  return [...text.toLowerCase()].reduce(step, 2166136261).toString(16);
}

/** @param {string} key */
function stored(key) {
  try {
    return unstored.get(key) ?? localStorage.getItem(PREFIX + key) ?? "";
  } catch {
    return "";
  }
}

/**
 * @param {string} key
 * @param {string} value
 */
function store(key, value) {
  try {
    if (value) localStorage.setItem(PREFIX + key, value);
    else localStorage.removeItem(PREFIX + key);
    unstored.delete(key);
  } catch {
    unstored.set(key, value);
  }
}

function fields() {
  return /** @type {Field[]} */ ([...document.querySelectorAll("[data-draft]")]);
}

/** @param {Field} field */
function keyOf(field) {
  return `${field instanceof HTMLTextAreaElement ? "text" : "choice"}:${field.dataset.draft}`;
}

function showDrafts() {
  for (const field of fields()) {
    const draft = stored(keyOf(field));
    if (field instanceof HTMLInputElement) {
      field.checked = field.value === draft;
    } else if (field instanceof HTMLSelectElement) {
      field.selectedIndex = Math.max(0, [...field.options].findIndex((it) => it.value === draft));
    } else if (field.value !== draft) {
      field.value = draft;
    }
  }
}

function keepDrafts() {
  // The server sent these back, or they were typed before this ran.
  for (const field of fields()) {
    const isFilled = field instanceof HTMLTextAreaElement ? field.value : field.matches("input:checked");
    if (isFilled) store(keyOf(field), field.value);
  }
  showDrafts();
  for (const field of fields()) {
    if (stored(keyOf(field))) field.closest("details")?.setAttribute("open", "");
  }
  addEventListener("input", (event) => {
    const field = fields().find((field) => field === event.target);
    if (field) store(keyOf(field), field.value);
  });
  // Another tab may have changed or posted a draft.
  addEventListener("storage", showDrafts);
  addEventListener("pageshow", showDrafts);
  addEventListener("beforeunload", (event) => {
    if ([...unstored.values()].some(Boolean)) event.preventDefault();
  });
}

/** For the page that stands in for a room which can't be shown. */
function listDrafts() {
  const list = byId("unsent");
  const listed = [...list.querySelectorAll("textarea")].map((box) => box.value);
  for (const key of Object.keys(localStorage).filter((key) => key.startsWith(`${PREFIX}text:`))) {
    const value = localStorage.getItem(key) ?? "";
    if (listed.includes(value)) continue;
    const box = { value, readOnly: true, rows: 6, ariaLabel: "Your text" };
    list.append(Object.assign(document.createElement("textarea"), box));
    list.hidden = false;
  }
}
