// A new review’s question; and later its reasons, known articles, rules and hand-over.

import { download, get, sendLong, state } from "./api.js";
import { $, articleLink, counted, fill, h, muted, number, onSubmit, percent, problem, spoken, table } from "./dom.js";

const rules = $("rules").elements.text;
const lines = (field) => field.value.split("\n");
// The task file as it was read, so that an edit of an outdated one is refused.
let saved = null;

export async function show() {
  const isNew = state.overview.needs_setup;
  $("start").hidden = !isNew;
  for (const panel of $("setup").querySelectorAll(".later")) panel.hidden = isNew;
  if (isNew) return $("start").elements.question.focus();
  try {
    draw(await get("task"));
  } catch (error) {
    fill($("rules-result"), problem(`No rules: ${error.message}.`));
  }
}

export const update = () => {};

function draw(protocol) {
  const { reasons, known } = $("lists").elements;
  const names = Object.keys(protocol.known);
  const missing = names.filter((name) => !protocol.known[name].length);
  reasons.value = state.overview.reasons.join("\n");
  known.value = names.join("\n");
  fill($("known-result"), names.length && state.overview.articles && muted(
    `Your searches have found ${names.length - missing.length} of ${counted(names.length, "known article")}.`,
    missing.length && ` Not found: ${missing.join("; ")}`));
  Object.assign($("rules-problem"), { hidden: !protocol.problem, textContent: `The rules cannot be edited here: ${protocol.problem}.` });
  $("rules").hidden = $("new-rule").hidden = Boolean(protocol.problem);
  // An edit that is not applied yet survives a look at another page.
  if (saved && rules.value !== saved.text) return;
  rules.value = protocol.text;
  saved = { text: rules.value, digest: protocol.digest };
}

/** Shows that work is under way, and then its outcome or its failure. */
async function tell(id, meanwhile, work) {
  fill($(id), muted(meanwhile));
  try {
    fill($(id), await work());
  } catch (error) {
    fill($(id), problem(`Not done: ${error.message}.`));
  }
}

function preview({ gained, lost, labels, agreeing: [before, after], lfs, added, removed, lf_failures: failures }) {
  const side = (text, { articles, examples }) => [
    h("p", {}, h("b", {}, `${counted(articles, "undecided article")} would ${text}`)),
    h("ul", {}, examples.map(({ id, title, before: old, probability }) =>
      h("li", {}, h("a", { href: articleLink(id), dir: "auto" }, title), h("span", { class: "muted" }, ` ${percent(old)} → ${percent(probability)}`)))),
  ];
  return [
    side("become relevant.", gained),
    side("become irrelevant.", lost),
    labels && h("p", {}, `The model would agree with ${number(after)} of ${counted(labels, "decision")}; now it agrees with ${number(before)}.`),
    removed.length && muted(`Removed: ${removed.map(spoken).join(", ")}.`),
    Object.keys(failures).map((name) => problem(`${spoken(name)} fails on some articles.`)),
    table("The rules after this edit", ["Rule", "Votes on"], lfs.map(({ name, coverage }) =>
      [[spoken(name), added.includes(name) && h("small", {}, "new")], coverage === null ? "–" : percent(coverage)])),
  ];
}

onSubmit($("start"), (form) => tell("start-result", "Starting…", async () => {
  await sendLong("setup", Object.fromEntries(new FormData(form)));
  await state.refresh();
  location.hash = "#review";
}));

onSubmit($("lists"), ({ elements: { reasons, known } }) => tell("lists-result", "Saving…", async () => {
  await sendLong("settings", { reasons: lines(reasons), known: lines(known) }, "PUT");
  await state.refresh();
  await show();
  return muted("Saved.");
}));

onSubmit($("new-rule"), (form) => {
  const words = form.elements.words.value.split(/[,;|]/).map((word) => word.trim()).filter(Boolean);
  let name = ["rule", ...(words[0]?.toLowerCase().match(/[a-z0-9]+/g) ?? [])].join("_").slice(0, 40);
  while (rules.value.includes(`[lfs.${name}]`)) name += "_2";
  rules.value += `\n[lfs.${name}]\nwords = ${JSON.stringify(words)}\nvote = "${form.elements.vote.value}"\nweight = 2\n`;
  rules.scrollTop = rules.scrollHeight;
  form.reset();
  $("rules").requestSubmit();
});

onSubmit($("rules"), () => tell("rules-result", "Trying the edit on a copy of the collection…", async () => {
  const text = rules.value;
  $("apply-rules").disabled = true;
  const found = await sendLong("task/preview", { text, digest: saved.digest });
  $("apply-rules").disabled = text !== rules.value;
  return preview(found);
}));

rules.addEventListener("input", () => ($("apply-rules").disabled = true));
$("apply-rules").addEventListener("click", () => tell("rules-result", "Voting on every article again…", async () => {
  $("apply-rules").disabled = true;
  await sendLong("task", { text: rules.value, digest: saved.digest }, "PUT");
  saved = null;
  await state.refresh();
  await show();
  return muted("The rules are applied.");
}));
$("project-button").addEventListener("click", () =>
  tell("project-result", "Writing the file…", () => download("project", {}, `${state.overview.task.name}.litsift`)));
