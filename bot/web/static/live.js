// Keeps the page up to date. It changes only what differs, so focus and half-written words stay.
// Everything else works without it.
const EVERY = 3000;

function mend(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (old.localName === "textarea") return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || old.getAttribute(name) === fresh.getAttribute(name)) continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  const spare = [...old.childNodes];
  const pairs = [...fresh.childNodes].map((node) => {
    const index = spare.findIndex((each) => each.nodeName === node.nodeName && each.id === node.id);
    return [index < 0 ? node : spare.splice(index, 1)[0], node];
  });
  spare.forEach((node) => node.remove());
  // Moving an element takes its focus, so it is the white space around it that moves.
  let next = old.firstChild;
  for (const [kept, node] of pairs) {
    while (kept.tagName && next && !next.tagName) {
      const blank = next;
      next = next.nextSibling;
      blank.remove();
    }
    if (kept === next) next = next.nextSibling;
    else old.insertBefore(kept, next);
    if (kept !== node) mend(kept, node);
  }
}

function show(fresh) {
  const place = (form) => form.getBoundingClientRect().top;
  const before = new Map([...document.forms].map((form) => [form, place(form)]));
  document.title = fresh.title;
  for (const part of document.querySelectorAll("[data-live]")) {
    mend(part, fresh.getElementById(part.id));
  }
  // A button that has just moved under the pointer must not take a click meant for another.
  for (const [form, top] of before) {
    if (place(form) !== top) form.animate({ pointerEvents: ["none", "none"] }, 700);
  }
}

async function refresh() {
  try {
    if (document.hidden && Date.now() - refreshed < 10 * EVERY) return;
    const response = await fetch(location.href, { signal: AbortSignal.timeout(10 * EVERY) });
    if (response.status === 401) return location.replace(location.href.split("#")[0]);
    show(new DOMParser().parseFromString(await response.text(), "text/html"));
    refreshed = Date.now();
    document.getElementById("offline").hidden = true;
  } catch {
    document.getElementById("offline").hidden = false;
  } finally {
    setTimeout(refresh, EVERY);
  }
}

let refreshed = Date.now();
setTimeout(refresh, EVERY);

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, textarea")) {
    event.preventDefault();
    document.getElementById("search").focus();
  }
});
