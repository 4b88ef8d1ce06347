// Keeps the page up to date by fetching it again and morphing the parts marked `data-live`.
// Forms are sent the same way, so that answering one card loses nothing that is typed in another.
// Idiomorph matches elements by id, so each row, card and form has an id that says what it is for.
// Everything else works without this script.
const REFRESH_MS = Number(document.getElementById("main").dataset.refreshMs ?? 3000);
const PATIENCE_MS = 15000;
const HIDDEN_REFRESH_MS = 30000;

// What the visitor has opened, chosen or typed is newer than what the server sends.
const KEEP_INPUT = {
  beforeNodeMorphed: (node) => !node.matches?.("textarea, [data-keep]"),
  beforeAttributeUpdated: (name) => !["open", "selected", "tabindex"].includes(name),
};

const byId = (id) => document.getElementById(id);

// Describes what activating a control would do: where it leads, or what it submits.
function actionOf(control) {
  if (control.localName === "textarea") return control.id;
  const fields = control.form ? [...new FormData(control.form)] : [];
  return JSON.stringify([control.href, control.name, control.value, fields]);
}

function idsAround(element) {
  const holder = element.parentElement?.closest("[id]");
  return holder ? [holder.id, ...idsAround(holder)] : [];
}

// Returns a function that puts the focus back after an update.
function rememberFocus() {
  const focused = document.activeElement;
  const action = actionOf(focused);
  const around = idsAround(focused);
  return () => {
    if (!around.length) return;
    const same = focused.isConnected ? focused : byId(focused.id);
    if (same && actionOf(same) === action) return same.focus({ preventScroll: true });
    // A key press that was meant for the old action must not trigger a new one. So the focus
    // goes to what is left around the control, and the next Tab continues from there.
    const holder = around.map(byId).find(Boolean);
    holder.tabIndex = -1;
    holder.focus({ preventScroll: true });
  };
}

function show(fresh) {
  const place = (form) => form.getBoundingClientRect().top;
  const before = new Map([...document.forms].map((form) => [form, place(form)]));
  const restoreFocus = rememberFocus();
  const parts = [...document.querySelectorAll("[data-live]")];
  const updates = parts.map((part) => fresh.getElementById(part.id));
  if (!updates.every(Boolean)) throw new Error("The response is an error page.");
  document.title = fresh.title;
  parts.forEach((part, index) => Idiomorph.morph(part, updates[index], { callbacks: KEEP_INPUT }));
  restoreFocus();
  // A button that has just moved under the pointer must not take a click meant for another.
  for (const [form, top] of before) {
    if (place(form) !== top) form.animate({ pointerEvents: ["none", "none"] }, 700);
  }
}

// Returns this page's address, with the cards that must stay even if somebody else closes them.
function address(except) {
  const isHeld = (card) => card.contains(document.activeElement) || card.querySelector("textarea")?.value;
  const held = [...document.querySelectorAll("[data-card]")].filter((card) => card !== except && isHeld(card));
  const url = new URL(location.href);
  if (held.length) url.searchParams.set("held", held.map((card) => card.dataset.card));
  return url.href;
}

async function load(url, options) {
  const signal = AbortSignal.timeout(Math.max(PATIENCE_MS, REFRESH_MS));
  const response = await fetch(url, { ...options, signal, headers: { Accept: "text/html" } });
  if (response.status === 401) location.replace(location.href.split("#")[0]);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

let refreshed = Date.now();
const sending = new Set();
let formsSent = 0;

async function refresh() {
  try {
    if (sending.size || (document.hidden && Date.now() - refreshed < HIDDEN_REFRESH_MS)) return;
    const [url, sentBefore] = [address(), formsSent];
    const fresh = await load(url);
    // The response is out of date if the visitor has since sent a form, or moved to another card.
    if (formsSent === sentBefore && address() === url) show(fresh);
    refreshed = Date.now();
    byId("offline").hidden = true;
  } catch {
    byId("offline").hidden = false;
  } finally {
    setTimeout(refresh, REFRESH_MS);
  }
}

function report(problem, done) {
  byId("problem").textContent = problem;
  byId("problem").hidden = !problem;
  byId("done").textContent = done;
  byId("done").classList.toggle("shown", !problem);
  for (const fading of byId("done").getAnimations()) fading.currentTime = 0;
}

async function send(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  const choice = button?.querySelector(".label")?.textContent;
  const done = form.dataset.done + (choice ? ` You chose “${choice}”.` : "");
  sending.add(form);
  const position = ++formsSent;
  try {
    const fresh = await load(address(form.closest("[data-card]")), { method: "POST", body });
    const problem = fresh.querySelector("[role=alert]").textContent;
    form.closest("details.confirm")?.removeAttribute("open");
    if (!problem) form.reset();
    if (position === formsSent && fresh.getElementById("main")) show(fresh);
    report(problem, done);
  } catch {
    report("autoloop gave no answer, so this may not have arrived. Try again.", "");
  } finally {
    sending.delete(form);
  }
}

function closePanels(except) {
  for (const panel of document.querySelectorAll("details.confirm[open]")) {
    if (panel.contains(except)) continue;
    if (panel.contains(document.activeElement)) panel.querySelector("summary").focus();
    panel.open = false;
  }
}

setTimeout(refresh, REFRESH_MS);
addEventListener("offline", () => (byId("offline").hidden = false));

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.done) return;
  event.preventDefault();
  if (!sending.has(event.target)) send(event.target, event.submitter);
});

document.addEventListener("click", (event) => {
  closePanels(event.target);
  byId("problem").hidden = true;
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    closePanels(null);
    byId("problem").hidden = true;
  } else if (event.key === "/" && !event.target.matches("input, textarea")) {
    event.preventDefault();
    byId("search").focus();
  }
});
