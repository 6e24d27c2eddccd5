// One article at a time: the next in the queue, or one that was opened from a list.

import { browser, get, send, state } from "./api.js";
import * as draw from "./card.js";
import { $, counted, empty, fill, h, number, percent, spoken } from "./dom.js";

const KEYS = { r: "relevant", i: "irrelevant", s: "skip", u: "undo", c: "clear", b: "blind", escape: "back" };
let card = null;
let opened = null;
let answers = {};
let busy = null;
let choosingByKeys = false;
let shownEmpty = "";
// What was typed for articles that are not decided yet, so that a look elsewhere loses none of it.
const drafts = new Map();

const readingOrder = () => ({ strategy: $("strategy").querySelector(":checked").value });
const criteria = () => state.overview.task.criteria;

export async function show(article) {
  await busy;
  opened = article;
  for (const id of ["back", "clear"]) $(id).hidden = !opened;
  for (const id of ["strategy", "skip", "undo"]) $(id).hidden = Boolean(opened);
  if (opened) $("saved").textContent = "";
  $("failure").hidden = true;
  present(null);
  update(true, false);
  await act(load);
}

export function update(changed, mayLoad = true) {
  const { decided, included, left, task } = state.overview;
  if (changed) {
    $("tally").textContent = `${number(decided)} decided · ${number(included)} relevant · ${number(left)} left`;
    fill($("guidelines"), draw.guidelines(task));
    $("undo").disabled = !state.overview.can_undo;
  }
  if (!card && mayLoad && !busy) act(load);
}

export function putDown() {
  present(null);
  $("saved").textContent = "";
}

export function press(key, held) {
  const name = Object.keys(criteria())[/^[1-9]$/.test(key) ? key - 1 : -1];
  if (key === "n") $("note").focus();
  else if (name && card && !$("criteria").hidden) answer(name, answers[name] === undefined ? 0 : answers[name] ? undefined : 1);
  else if (!Object.hasOwn(KEYS, key) || $(KEYS[key]).hidden) return false;
  // A key that is held down must not decide articles that no one has seen.
  else if (!held) $(KEYS[key]).click();
  return true;
}

/** Runs one action at a time. What is pressed meanwhile was not meant for the article to come. */
function act(action) {
  if (busy) return busy;
  $("review").ariaBusy = "true";
  return (busy = action().finally(() => {
    busy = null;
    $("review").ariaBusy = "false";
  }));
}

async function load() {
  try {
    const next = opened ? { article: await get("article", { id: opened.id }) } : await send("next", readingOrder());
    if (next.article) present(next.article);
    else presentEmpty(nothingLeft(next));
  } catch (error) {
    if (error.status === 409) {
      const name = h("button", { class: "primary", onclick: () => $("name-button").click() }, "Add your name");
      presentEmpty(empty("Who is reviewing?", "Double screening is on, so each decision needs a name.", name));
    } else presentEmpty(empty("No article to show", `The reason: ${error.message}. This page keeps trying.`));
  }
}

function nothingLeft({ skipped, with_others: withOthers }) {
  const add = h("button", { class: skipped ? "" : "primary", onclick: () => $("upload-button").click() }, "Add articles");
  if (!state.overview.articles) {
    return empty("No articles yet", "Add the results of a search, as PubMed, Embase, Scopus or your reference manager exports them.", add);
  }
  const again = h("button", { class: "primary", onclick: () => save("Skipped articles are back", "unskip", {}) }, "Read the skipped ones");
  const advice = [
    skipped && `You skipped ${counted(skipped, "article")}.`,
    withOthers && `Other reviewers are reading ${counted(withOthers, "article")}.`,
    state.overview.conflicts && `Under Team, ${counted(state.overview.conflicts, "conflict")} can be settled.`,
    "New articles will appear here as they arrive.",
  ];
  return empty("Nothing left to read", advice.filter(Boolean).join(" "), skipped && again, add);
}

function presentEmpty(element) {
  if (!card && element.textContent === shownEmpty) return;
  present(null);
  fill($("article"), element);
  shownEmpty = element.textContent;
}

function present(next) {
  if (card) drafts.set(card.id, { note: $("note").value, answers });
  card = next;
  shownEmpty = "";
  const draft = card && (drafts.get(card.id) ?? { note: card.own_note, answers: { ...card.own_labels } });
  $("note").value = draft?.note ?? "";
  answers = draft?.answers ?? {};
  for (const id of ["relevant", "irrelevant", "skip", "note"]) $(id).disabled = !card;
  $("clear").disabled = card?.decision?.label == null;
  redraw();
  if (!card || $("review").hidden) return;
  scrollTo(0, 0);
  if (!choosingByKeys) $("article").querySelector("h1").focus({ preventScroll: true });
}

function redraw() {
  const blind = $("blind").checked;
  $("article").dataset.id = card?.id ?? "";
  $("why").hidden = !card;
  $("criteria").hidden = !card || Object.keys(criteria()).length < 2;
  if (card || !shownEmpty) fill($("article"), card && draw.article(card, blind, splitOff));
  if (!card) return;
  fill($("why"), draw.why(card, criteria(), blind));
  drawCriteria();
}

function drawCriteria() {
  const scores = !$("blind").checked && card.why?.criteria;
  const choice = (name, value, text) =>
    h("button", {
      class: value ? "for" : "against",
      "data-key": `${name} ${value}`,
      "aria-pressed": answers[name] === value,
      "aria-label": `${spoken(name)}: ${text}`,
      onclick: () => answer(name, answers[name] === value ? undefined : value),
    }, text);
  const rows = Object.entries(criteria()).map(([name, description], at) =>
    h("li", { title: description },
      at < 9 && h("kbd", { "aria-hidden": true }, `${at + 1}`),
      h("span", {}, spoken(name), scores && name in scores && h("span", { class: "muted" }, ` ${percent(scores[name])}`)),
      choice(name, 0, "No"),
      choice(name, 1, "Yes")),
  );
  fill($("criteria"), h("h2", {}, "Criteria"), h("ul", {}, rows));
}

function answer(name, value) {
  answers[name] = value;
  drawCriteria();
}

function decide(label, word) {
  if (!card) return;
  const failed = Object.keys(answers).find((name) => answers[name] === 0);
  if (label === 1 && failed) return fail(`“${spoken(failed)}” is marked as not met, so the article cannot be relevant`);
  const labels = label === "retract" ? {} : answers;
  const settle = card.in_conflict || (card.decision?.reviewer === "consensus" && card.decision.label !== null);
  const fields = { id: card.id, label, labels, note: $("note").value, settle };
  save(`Saved as ${word}: ${draw.plain(card.title)}`, "labels", fields);
}

function splitOff(id) {
  const others = card.records.map((one) => one.id).filter((other) => other !== id);
  save(`Split off as an article of its own: ${id}`, "duplicates", { id, other_ids: others, pair: "split" });
}

/** Confirms only what the server has confirmed. After a failure, the article and its note stay. */
function save(confirmation, path, fields) {
  act(async () => {
    let reply;
    $("saved").textContent = "Saving…";
    try {
      reply = await send(path, fields);
    } catch (error) {
      return fail(`${error.message}. Try again`);
    }
    $("failure").hidden = true;
    $("undo").disabled = false;
    $("saved").textContent = reply?.title ? `${confirmation}: ${draw.plain(reply.title)}` : confirmation;
    if (path === "labels") {
      drafts.delete(card?.id);
      card = null;
    }
    if (opened) location.hash = opened.back;
    else if (reply?.title) present(reply);
    else await load();
    state.refresh();
  });
}

function fail(reason) {
  $("saved").textContent = "";
  Object.assign($("failure"), { hidden: false, textContent: `Not saved: ${reason}.` });
}

$("relevant").addEventListener("click", () => decide(1, "relevant"));
$("irrelevant").addEventListener("click", () => decide(0, "irrelevant"));
$("clear").addEventListener("click", () => decide("retract", "undecided"));
$("skip").addEventListener("click", () => card && save(`Skipped: ${draw.plain(card.title)}`, "skip", { id: card.id, note: $("note").value }));
$("undo").addEventListener("click", () => save("Undone", "undo", readingOrder()));
$("back").addEventListener("click", () => (location.hash = opened.back));
// The second click of a double click would fall on the next article.
$("relevant").parentElement.addEventListener("click", (event) => event.detail > 1 && event.target.closest("button") && event.stopPropagation(), true);

$("note").addEventListener("keydown", (event) => {
  if (event.isComposing || !(event.key === "Escape" || (event.key === "Enter" && !event.shiftKey))) return;
  event.preventDefault();
  $("article").querySelector("h1").focus({ preventScroll: true });
});

$("blind").checked = Boolean(browser.blind);
$("blind").addEventListener("change", () => {
  browser.blind = $("blind").checked ? "yes" : "";
  redraw();
});

$("strategy").querySelector(browser.strategy === "uncertain" ? "[value=uncertain]" : "input").checked = true;
$("strategy").addEventListener("change", async ({ target }) => {
  browser.strategy = readingOrder().strategy;
  await busy;
  // After a click the focus goes to the article, so that the arrow keys scroll it.
  choosingByKeys = target.matches(":focus-visible");
  await act(load);
  choosingByKeys = false;
});
