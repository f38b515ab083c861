// Sends an act without leaving the page. A draft is cleared only once the room is known to have it.

/**
 * An act whose fate is not known yet. It is stored, as the tab may be gone before the answer comes.
 * @typedef {object} Pending
 * @property {string} address
 * @property {string} body
 * @property {{name: string, key: string, value: string}[]} drafts
 */

const TRIES = 10;
let isSending = false;

/** @returns {Pending | null} */
function pendingAct() {
  return JSON.parse(stored("pending") || "null");
}

/**
 * @param {string} words
 * @param {Element} [cause] It is shown beside this, if that is still on the page.
 */
function showProblem(words, cause) {
  document.getElementById("problem")?.remove();
  if (!words) return;
  const notice = Object.assign(document.createElement("p"), { id: "problem", textContent: words });
  notice.setAttribute("role", "alert");
  if (cause?.getClientRects().length) (cause.closest(".row, p, .behind") ?? cause).after(notice);
  else byId("now").prepend(notice);
  notice.scrollIntoView({ block: "nearest" });
}

/**
 * @param {Pending} act
 * @param {string} [more] Added to the address.
 */
function post(act, more = "") {
  const request = { method: "POST", body: new URLSearchParams(act.body), signal: AbortSignal.timeout(SILENCE_MS) };
  return ask(act.address + more, request);
}

/**
 * @param {Pending} act
 * @param {string[]} used The names of the fields that the room took.
 */
function finish(act, used) {
  if (stored("pending") !== JSON.stringify(act)) return;
  for (const { key, value } of act.drafts.filter((draft) => used.includes(draft.name))) {
    // What was typed while it was on its way stays.
    if (stored(key).startsWith(value)) store(key, stored(key).slice(value.length));
  }
  store("pending", "");
  showDrafts();
}

/** Asks whether an act whose answer was lost did arrive. That never acts. */
async function settlePending() {
  const act = pendingAct();
  const answer = act && !isSending && (await post(act, "&check=yes"));
  if (act && answer?.done) {
    finish(act, answer.used);
    showProblem("");
  }
}

/** @param {HTMLButtonElement} button */
async function send(button) {
  const form = /** @type {HTMLFormElement} */ (byId("room"));
  const body = new URLSearchParams();
  new FormData(form).forEach((value, name) => body.append(name, String(value)));
  const [address, earlier] = [button.formAction, pendingAct()];
  // The server takes the same act after `seen` for a repeat.
  if (earlier?.address === address) body.set("seen", new URLSearchParams(earlier.body).get("seen") ?? "");
  const drafts = fields().map((field) => ({ name: field.name, key: keyOf(field), value: stored(keyOf(field)) }));
  const act = { address, body: body.toString(), drafts };
  store("pending", JSON.stringify(act));

  isSending = true;
  form.classList.add("sending");
  showProblem("");
  let answer = await post(act);
  for (let tries = 1; !answer && tries < TRIES; tries++) {
    showProblem("No connection. Trying again…", button);
    await sleep(RETRY_MS);
    answer = await post(act);
  }
  form.classList.remove("sending");
  isSending = false;

  if (!answer) return showProblem("No connection, so it may not have arrived. Your text is kept.", button);
  finish(act, answer.used ?? []);
  showProblem(answer.error ? `Not sent. ${answer.error.message}` : "", button);
  if (answer.error?.code === "holds_secret") {
    const again = { formAction: `${address}&allow_secret=yes`, textContent: "Send it anyway" };
    byId("problem").append(" ", Object.assign(document.createElement("button"), again));
  }
  if (answer.done) button.closest("details")?.removeAttribute("open");
}
