// Follows the room with one held request after another, which any proxy passes on at once.

/**
 * @typedef {object} Update
 * @property {string} cursor What the next request says that it has seen.
 * @property {string} entries
 * @property {string} changed Earlier entries that look different now.
 * @property {string | null} earlier The link to earlier entries, when `entries` replace all that are shown.
 * @property {string} present
 * @property {string} title
 * @property {string} topic
 * @property {number} time
 * @property {boolean} ended
 */

/** The server holds a request for 25 s, so a connection that is silent for longer is dead. */
const SILENCE_MS = 35_000;
const RETRY_MS = 1000;

/** @param {number} ms */
function sleep(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/**
 * The server's JSON, or null when it could not be reached or something else answered in its place.
 * @param {string} address
 * @param {RequestInit} request
 */
async function ask(address, request) {
  try {
    const response = await fetch(address, { ...request, cache: "no-store", headers: { accept: "application/json" } });
    const answer = await response.json();
    return response.ok || answer.error?.code ? answer : null;
  } catch {
    return null;
  }
}

/** @param {string} words */
function showConnection(words) {
  Object.assign(byId("connection"), { textContent: words, hidden: !words });
}

async function follow() {
  const { home, cursor: first, time } = byId("room").dataset;
  let [cursor, request, isLost] = [first, new AbortController(), false];
  setClock(Number(time));
  // A phone that slept has often lost its connection without noticing.
  const askAgain = () => document.hidden || request.abort();
  addEventListener("online", askAgain);
  document.addEventListener("visibilitychange", askAgain);
  for (;;) {
    request = new AbortController();
    const silence = setTimeout(() => request.abort(), SILENCE_MS);
    const address = `${home}live?cursor=${cursor}${isLost ? "&now=yes" : ""}`;
    const answer = await ask(address, { signal: request.signal });
    clearTimeout(silence);
    isLost = !answer || "error" in answer;
    if (!isLost) {
      cursor = answer.cursor;
      showConnection("");
      apply(answer);
      if (answer.ended) return;
    } else if (["no_invite", "not_seated"].includes(answer?.error.code)) {
      document.title = "No longer invited";
      return showConnection(`${answer.error.message} What you typed stays here.`);
    } else if (!request.signal.aborted) {
      const isBusy = answer?.error.code === "too_frequent";
      showConnection(isBusy ? "" : (answer?.error.message ?? "No connection. Trying again…"));
      await sleep(RETRY_MS);
    }
  }
}

/** @param {Update} update */
function apply(update) {
  const [now, jump] = [byId("now"), byId("jump")];
  const isAtEnd = hasComeIntoView(now);
  const wasCalled = now.dataset.calls;
  keepingPlace(isAtEnd ? now : firstEntryInView(), () => {
    if (update.earlier !== null) {
      byId("entries").replaceChildren();
      byId("earlier").replaceChildren(parse(update.earlier));
    }
    addEntries(parse(update.entries));
    replaceEntries(parse(update.changed));
    patch(byId("present"), parse(update.present));
    showDrafts();
    setClock(update.time);
    countDown();
    byId("topic").textContent = update.topic;
  });
  document.title = update.title;
  jump.textContent = `${now.dataset.calls ?? "New entries"} ↓`;
  if (update.entries.trim()) {
    jump.hidden = isAtEnd;
    void settlePending();
  }
  if (!wasCalled && now.dataset.calls) showProblem("");
}

function firstEntryInView() {
  return [...byId("entries").children].find((entry) => entry.getBoundingClientRect().bottom > 0);
}

/**
 * Each goes in its place, once: a blind round's answers come after the entries that followed them.
 * @param {ParentNode} fresh
 */
function addEntries(fresh) {
  const seqOf = (/** @type {Element} */ entry) => Number(entry.getAttribute("data-seq"));
  const list = byId("entries");
  localizeTimes(fresh);
  for (const entry of [...fresh.children]) {
    let before = list.lastElementChild;
    while (before && seqOf(before) > seqOf(entry)) before = before.previousElementSibling;
    if (!before) list.prepend(entry);
    else if (seqOf(before) < seqOf(entry)) before.after(entry);
  }
}

/** @param {ParentNode} fresh Only those that are on the page are wanted. */
function replaceEntries(fresh) {
  localizeTimes(fresh);
  for (const entry of [...fresh.children]) {
    byId("entries").querySelector(`[data-seq='${entry.getAttribute("data-seq")}']`)?.replaceChildren(...entry.childNodes);
  }
}
