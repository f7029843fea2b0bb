// What a page cannot do by itself. Every page works without it.

const refreshEvery = 3000; // milliseconds

/** Lets a button override the system's theme. The server reads the choice from a cookie, so no page flashes. */
function offerThemes() {
  const button = document.getElementById("theme");
  if (!button) return;
  button.hidden = false;
  button.addEventListener("click", () => {
    const root = document.documentElement;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
    const seconds = theme === system ? 0 : 365 * 24 * 60 * 60; // back at the system's, it follows the system again
    document.cookie = `precept_theme=${theme}; Path=/console/; Max-Age=${seconds}; SameSite=Lax`;
    if (theme === system) delete root.dataset.theme;
    else root.dataset.theme = theme;
  });
}

function searchOnSlash() {
  document.addEventListener("keydown", (event) => {
    const typing = event.target instanceof Element && event.target.matches("input, textarea, select");
    const search = document.getElementById("search");
    if (event.key === "/" && search && !typing && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      search.focus();
    }
  });
}

/** Keeps empty fields out of the address, and a form from being sent twice. */
function tidyForms() {
  for (const form of document.forms) {
    if (form.method === "get") {
      form.addEventListener("formdata", ({ formData }) => {
        for (const [name, value] of [...formData]) {
          if (value === "") formData.delete(name);
        }
      });
      continue;
    }
    form.addEventListener("submit", (event) => {
      if (form.ariaBusy === "true") {
        event.preventDefault();
        return;
      }
      form.ariaBusy = "true";
      setTimeout(() => (form.ariaBusy = null), 5000); // the user may have stopped it, or come back
    });
  }
}

/** Keeps a typed note, for this tab and this user, until its form has been accepted. So a refusal or a new sign-in loses nothing. */
function keepNotes() {
  const sent = sessionStorage.getItem("sent");
  const [arrival] = performance.getEntriesByType("navigation");
  const wasAccepted = arrival instanceof PerformanceNavigationTiming && arrival.redirectCount > 0 && document.body.matches(".signed-in");
  if (sent && wasAccepted) sessionStorage.removeItem(sent);
  sessionStorage.removeItem("sent");
  for (const field of document.querySelectorAll('form[method="post"] input:is([name="note"], [name="reason"])')) {
    if (!(field instanceof HTMLInputElement) || !field.form) continue;
    const key = `note ${new FormData(field.form).get("drawn_for")} ${field.form.getAttribute("action")}`;
    field.value ||= sessionStorage.getItem(key) ?? "";
    field.addEventListener("input", () => sessionStorage.setItem(key, field.value));
    field.form.addEventListener("submit", () => sessionStorage.setItem("sent", key));
  }
}

/**
 * Dims each part of a diagram that is not connected to the box under the pointer, or in focus.
 * @param {Element} diagram
 */
function traceWires(diagram) {
  const parts = [...diagram.querySelectorAll(".box, .wire")];
  /**
   * @param {string | null} box
   * @param {string} near
   * @param {string} far
   * @returns {Element[]}
   */
  const beyond = (box, near, far) => [
    ...parts.filter((part) => part.getAttribute("data-box") === box),
    ...parts.filter((part) => part.getAttribute(near) === box).flatMap((wire) => [wire, ...beyond(wire.getAttribute(far), near, far)]),
  ];
  /** @param {Event} event */
  const follow = ({ type, target }) => {
    const box = type.endsWith("out") || !(target instanceof Element) ? null : target.closest(".box")?.getAttribute("data-box");
    const joined = new Set(box ? [...beyond(box, "data-left", "data-right"), ...beyond(box, "data-right", "data-left")] : parts);
    for (const part of parts) part.classList.toggle("aside", !joined.has(part));
  };
  for (const type of ["pointerover", "pointerout", "focusin", "focusout"]) diagram.addEventListener(type, follow);
}

/** @param {Element} list */
const decisionsIn = (list) => [...list.querySelectorAll("[data-decision]")];

/** Fetches the list of decisions again and again. Rows never move under the pointer or the focus. */
function keepLive() {
  const button = document.getElementById("live");
  const status = document.getElementById("live-status");
  const list = document.getElementById("results");
  if (!button || !status || !list) return;
  button.hidden = false;
  button.addEventListener("click", () => {
    button.ariaPressed = String(button.ariaPressed !== "true");
    status.textContent = button.ariaPressed === "true" ? "" : "Paused";
  });

  const refresh = async () => {
    const response = await fetch(location.href);
    if (response.redirected) location.assign(response.url); // the session has ended
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("results");
    if (!response.ok || !fresh) throw new Error(`status ${response.status}`);
    const shown = new Set(decisionsIn(list).map((row) => row.getAttribute("data-decision")));
    const arrived = decisionsIn(fresh).filter((row) => !shown.has(row.getAttribute("data-decision")));
    if (button.ariaPressed !== "true") return "Paused";
    if (arrived.length === 0) return "";
    if (list.matches(":focus-within") || list.querySelector(".linked:hover")) return "New decisions are waiting";
    for (const row of arrived) row.classList.add("arrived");
    list.replaceChildren(...fresh.childNodes);
    return "";
  };
  const tick = async () => {
    const started = performance.now();
    if (button.ariaPressed === "true" && !document.hidden) {
      const text = await refresh().catch(() => "The server does not answer; trying again");
      if (status.textContent !== text) status.textContent = text;
    }
    setTimeout(tick, Math.max(refreshEvery, 10 * (performance.now() - started))); // a costly search is repeated less often
  };
  setTimeout(tick, refreshEvery);
}

offerThemes();
searchOnSlash();
tidyForms();
keepLive();
document.querySelectorAll(".diagram").forEach(traceWires);
keepNotes(); // last, since a browser may refuse it the storage
