// Builds elements. Text only ever becomes text nodes.

const ASSESSMENTS = {
  included: ["Included", "for"],
  excluded: ["Excluded in full", "against"],
  not_retrieved: ["Not retrieved"],
  conflict: ["Conflict in full", "warn"],
};

export const $ = (id) => document.getElementById(id);

export function h(tag, attributes, ...children) {
  return made(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return made(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replaces an element's children. Focus returns to the element that has the same `data-key`. */
export function fill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  if (key) focusKey(element, key);
  return element;
}

export function focusKey(element, key) {
  element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus();
}

export function panel(title, ...children) {
  return h("section", { class: "panel" }, h("h2", {}, title), children);
}

export function empty(title, advice, ...actions) {
  const buttons = actions.some(Boolean) && h("div", { class: "buttons" }, actions);
  return h("div", { class: "empty" }, h("h2", { tabindex: -1 }, title), h("p", {}, advice), buttons);
}

export function table(label, headings, rows) {
  const head = h("tr", {}, headings.map((text) => h("th", { scope: "col" }, text)));
  const body = rows.map(([first, ...rest]) =>
    h("tr", {}, h("th", { scope: "row" }, first), rest.map((cell) => h("td", {}, cell))),
  );
  const scrolling = { class: "scroll", tabindex: 0, role: "region", "aria-label": label, "data-key": label };
  return h("div", scrolling, h("table", {}, h("thead", {}, head), h("tbody", {}, body)));
}

export const muted = (...text) => h("p", { class: "muted" }, text);
export const problem = (text) => h("p", { class: "notice error" }, text);
export const pill = (text, kind = "") => h("span", { class: `pill ${kind}` }, text);
export const verdict = (label, maybe) => (maybe ? pill("Maybe", "warn") : label ? pill("Relevant", "for") : pill("Irrelevant", "against"));
export const assessed = (outcome) => outcome && pill(...ASSESSMENTS[outcome]);
export const number = (value) => value.toLocaleString("en");
export const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const signed = (value) => value.toFixed(1).replace(/^(?!-)/, "+").replace("-", "−").replace(/^.0\.0$/, "0.0");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const spoken = (name) => capital(name.replaceAll("_", " "));
export const articleLink = (id, stage) => `#${stage === "full_text" ? "report" : "article"}/${encodeURIComponent(id)}`;

/** Runs a form, and lets no second run start meanwhile. */
export function onSubmit(element, run) {
  let running = false;
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (running) return;
    element.ariaBusy = running = true;
    await run(event.target);
    element.ariaBusy = running = false;
  });
}

/** Stands in for figures that could not be had. A lead may ask for those that blinding hides. */
export function withheld(error, unblind) {
  const button = h("button", { class: "lead", "data-key": "unblind", onclick: unblind }, "Show them anyway");
  return error.status === 409 ? empty("The figures are hidden", `${capital(error.message)}.`, button) : problem(`No figures: ${error.message}.`);
}

export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}

function made(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null) element.setAttribute(name, value);
  }
  return fill(element, children);
}
