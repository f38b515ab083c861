// Shows in place what a link would show on a page of its own: earlier entries, a diff, steps or an attachment.

/** @param {HTMLAnchorElement} link A second tap closes what the first one opened. */
async function openInPlace(link) {
  showProblem("");
  if (link.nextElementSibling?.matches(".opened")) return link.nextElementSibling.remove();
  const kind = link.dataset.inPlace;
  if (kind === "image") return showBelow(link, Object.assign(new Image(), { src: link.href, alt: link.textContent }));

  const response = await fetch(link.href, { headers: { accept: "text/html" } }).catch(() => null);
  const text = (await response?.text().catch(() => null)) ?? null;
  if (kind === "text" && response?.ok && text !== null) {
    return showBelow(link, Object.assign(document.createElement("pre"), { textContent: text }));
  }
  const page = parse(text ?? "");
  const [entries, earlier, part] = ["entries", "earlier", "part"].map((id) => page.getElementById(id));
  if (part) return showBelow(link, ...part.childNodes);
  if (!entries || !earlier) {
    return showProblem(page.getElementById("problem")?.textContent ?? "No connection. Try again.", link);
  }
  // Its addresses are relative to its own, which may be a step deeper than this page's.
  for (const each of page.querySelectorAll("#earlier a, .behind :is(a, button)")) {
    const name = each.matches("a") ? "href" : "formaction";
    each.setAttribute(name, new URL(each.getAttribute(name) ?? "", link.href).href);
  }
  keepingPlace(byId("entries").children[0], () => {
    addEntries(entries);
    byId("earlier").replaceChildren(...earlier.childNodes);
  });
}

/**
 * @param {HTMLAnchorElement} link
 * @param {Node[]} content
 */
function showBelow(link, ...content) {
  if (link.nextElementSibling?.matches(".opened")) return;
  const box = Object.assign(document.createElement("div"), { className: "opened" });
  box.append(...content);
  link.after(box);
}
