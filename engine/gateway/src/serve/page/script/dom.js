// Changes the page in place, so that focus, typing and the reader's place are left alone.

/** @param {string} id */
function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`The page has no #${id}.`);
  return element;
}

/** @param {string} html Written by the server, which has escaped everyone's words. */
function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

/**
 * Makes the children of `old` like those of `fresh`. No node is moved, as that would take its focus.
 * @param {Node} old
 * @param {Node} fresh
 */
function patch(old, fresh) {
  const idOf = (/** @type {Node} */ node) => (node instanceof Element ? node.id : "");
  const left = [...old.childNodes].filter((node) => idOf(node) !== "problem");
  for (const wanted of [...fresh.childNodes]) {
    const place = left.findIndex((node) => idOf(node) === idOf(wanted));
    const match = left[place];
    // What has no id is only looked for in the next place.
    if (!match || match.nodeName !== wanted.nodeName || (!idOf(wanted) && place > 0)) {
      old.insertBefore(wanted, left[0] ?? null);
      continue;
    }
    left.splice(0, place + 1).slice(0, -1).forEach((node) => node.remove());
    if (match instanceof Element && wanted instanceof Element) {
      patchAttributes(match, wanted);
      if (!match.matches("textarea[data-draft]")) patch(match, wanted);
    } else if (match.nodeValue !== wanted.nodeValue) {
      match.nodeValue = wanted.nodeValue;
    }
  }
  left.forEach((node) => node.remove());
}

/**
 * Whether a section is open is the reader's choice.
 * @param {Element} old
 * @param {Element} fresh
 */
function patchAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}

/** @param {Element} element */
function hasComeIntoView(element) {
  return element.getBoundingClientRect().top < innerHeight;
}

/**
 * Keeps `anchor` where it is on the screen during `change`.
 * @param {Element | undefined} anchor
 * @param {() => void} change
 */
function keepingPlace(anchor, change) {
  const before = anchor?.getBoundingClientRect().top ?? 0;
  change();
  const moved = anchor?.isConnected ? anchor.getBoundingClientRect().top - before : 0;
  if (moved) scrollBy(0, moved);
}
