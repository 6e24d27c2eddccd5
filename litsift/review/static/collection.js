// The list of articles with its filters, and the dialogs that add and export them.

import { browser, get, oneAtATime, request, state, tab } from "./api.js";
import { $, articleLink, capital, counted, empty, fill, focusKey, h, muted, number, percent, pill, problem, verdict } from "./dom.js";

const PAGE_ROWS = 25;
const TYPING_MS = 200;
const OUTCOMES = {
  new: "new",
  duplicates: "duplicate",
  revised: "revised",
  unchanged: "already here",
  deleted: "deleted",
  published: "sent to Kafka",
  decisions: "decided",
  replaced: "with an earlier decision replaced",
  disputed: "on which reviewers disagree",
  rejected: "unreadable",
};
const form = $("filters");
let offset = 0;
let total = 0;
let shown = "";
let lastOpened = null;
let timer;

for (const [name, value] of new URLSearchParams(tab.filters)) {
  form.elements[name][form.elements[name].type === "checkbox" ? "checked" : "value"] = value;
}

export async function show() {
  await load();
  if (lastOpened) focusKey($("rows"), lastOpened);
  lastOpened = null;
}

export const update = (changed) => changed && load();
export const focusSearch = () => form.elements.text.focus();

export function preset(kind) {
  form.reset();
  form.elements.show.value = kind;
  restart();
}

export function press(key) {
  if (key !== "j" && key !== "k") return false;
  const links = [...$("rows").querySelectorAll("a")];
  links[links.indexOf(document.activeElement) + (key === "j" ? 1 : -1)]?.focus();
  return true;
}

function conditions() {
  const given = Object.fromEntries([...new FormData(form)].filter(([name, value]) => value.trim() && name !== "sort"));
  for (const name of ["min_probability", "max_probability"]) {
    if (name in given) given[name] = Math.min(Math.max(given[name] / 100, 0), 1);
  }
  if (given.since) given.since = tab.since;
  if (given.show === "all") delete given.show;
  return given;
}

const load = oneAtATime(async () => {
  let found;
  tab.filters = new URLSearchParams(new FormData(form));
  try {
    found = await get("articles", { ...conditions(), sort: form.elements.sort.value, offset, limit: PAGE_ROWS });
  } catch (error) {
    $("found").textContent = `${capital(error.message)}.`;
    return;
  }
  total = found.total;
  if (offset && offset >= total) return void restart();
  const { unindexed = 0, articles } = state.overview ?? {};
  const range = total > PAGE_ROWS ? `${number(offset + 1)}–${number(offset + found.articles.length)} of ` : "";
  const waiting = unindexed ? `. Words and dates of ${number(unindexed)} are still being indexed.` : "";
  $("found").textContent = `${range}${counted(total, "article")}${waiting}`;
  $("pager").hidden = total <= PAGE_ROWS;
  $("earlier").disabled = !offset;
  $("later").disabled = offset + PAGE_ROWS >= total;
  if (shown === (shown = JSON.stringify([found, browser.blind, articles]))) return;
  fill($("rows"), total ? h("ul", {}, found.articles.map(row)) : nothingFound(articles));
});

function restart() {
  offset = 0;
  load();
}

function row({ id, title, journal, date, probability, decision, in_conflict: inConflict, retracted }) {
  const score = probability === null || browser.blind ? pill("Undecided") : h("span", { class: "chance" }, percent(probability));
  return h("li", {},
    h("a", { href: articleLink(id), "data-key": id, dir: "auto", onclick: () => (lastOpened = id) }, title || "(No title)"),
    muted(journal, journal && date && " · ", h("time", {}, date)),
    h("span", { class: "state" },
      retracted && pill("Retracted", "warn"),
      inConflict ? pill("Conflict", "warn") : decision === null ? score : verdict(decision)),
  );
}

function nothingFound(articles) {
  const button = (text, onclick) => h("button", { class: onclick === openUpload ? "lead primary" : "primary", onclick }, text);
  if (!articles) return empty("No articles yet", "Add the results of a search to begin.", button("Choose a file", openUpload));
  const advice = "An article must hold every word, and every phrase in double quotes, and pass each filter.";
  return empty("Nothing matches", advice, button("Clear the filters", () => preset("all")));
}

async function turnPage(step) {
  offset += step * PAGE_ROWS;
  await load();
  scrollTo(0, 0);
  $("rows").querySelector("a")?.focus({ preventScroll: true });
}

function openUpload() {
  $("upload-dialog").showModal();
}

async function upload(file, options) {
  try {
    const done = await (await request("upload", { name: file.name, ...options }, { method: "POST", body: file })).json();
    const counts = Object.entries(OUTCOMES).filter(([key]) => done[key]).map(([key, word]) => (key === "duplicates" ? counted(done[key], word) : `${number(done[key])} ${word}`));
    const problems = done.problems.length && h("ul", { class: "notice error" }, done.problems.map((one) => h("li", {}, one)));
    const unknown = done.unknown.length && muted(`Decisions wait for these ids, which the collection lacks: ${done.unknown.join(", ")}.`);
    return [h("p", {}, h("b", {}, file.name), `: ${counts.join(", ") || "it is empty"}.`, done.repeats && " It was imported before, and is counted once."), unknown, problems];
  } catch (error) {
    return problem(`${file.name} was not added: ${error.message}.`);
  }
}

/** Runs a dialog's form, and lets no second run start meanwhile. */
function onSubmit(dialog, run) {
  let running = false;
  dialog.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (running) return;
    dialog.ariaBusy = running = true;
    await run(event.target);
    dialog.ariaBusy = running = false;
  });
}

onSubmit($("upload-dialog"), async (fields) => {
  const results = [];
  const { source, searched, strategy, decisions } = fields.elements;
  const options = { source: source.value, searched: searched.value, strategy: strategy.value, decisions: decisions.checked };
  for (const file of [...fields.elements.files.files]) {
    fill($("upload-result"), results, muted(`Reading and scoring ${file.name}…`));
    results.push(await upload(file, options));
  }
  fill($("upload-result"), results);
  if (!$("upload-dialog").open) state.tell(results.flat().filter(Boolean).map((one) => one.textContent).join(" "));
  fields.reset();
  state.refresh();
});

onSubmit($("export-dialog"), async (fields) => {
  const format = fields.elements.format.value;
  fill($("export-result"), muted("Writing the file…"));
  try {
    const response = await request("export", { ...conditions(), reviewer: tab.reviewer, format, unblinded: fields.elements.unblinded.checked });
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: `${state.overview.task.name}.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    $("export-dialog").close();
  } catch (error) {
    fill($("export-result"), problem(`Not exported: ${error.message}.`));
  }
});

function describeExport() {
  const { format, unblinded } = $("export-dialog").querySelector("form").elements;
  const articles = counted(total, "article");
  const scope = Object.keys(conditions()).length ? `the ${articles} that your filters leave, one record each` : `all ${articles}, and their duplicates marked as such`;
  const hiding = state.overview.double_screening && !unblinded.checked ? " First opinions that you may have to second are left out." : "";
  $("export-scope").textContent = `This writes ${scope}, with scores, decisions, and each reviewer’s opinion and note, as ${format.selectedOptions[0].text}.${hiding}`;
}

$("export-dialog").addEventListener("change", describeExport);
$("more-filters").addEventListener("click", ({ target }) => (target.ariaExpanded = target.ariaExpanded === "false"));
$("upload-button").addEventListener("click", openUpload);
$("export-button").addEventListener("click", async () => {
  await load();
  $("unblinded").hidden = !state.overview.double_screening;
  $("unblinded").querySelector("input").checked = false;
  describeExport();
  fill($("export-result"));
  $("export-dialog").showModal();
});
$("earlier").addEventListener("click", () => turnPage(-1));
$("later").addEventListener("click", () => turnPage(1));
form.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(restart, TYPING_MS);
});
form.elements.text.addEventListener("keydown", async ({ key }) => {
  if (key !== "Enter") return;
  clearTimeout(timer);
  offset = 0;
  await load();
  $("rows").querySelector("a")?.focus();
});
