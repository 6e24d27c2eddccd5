// Routes, keys, the header, and the regular visit that brings news without a reload.

import { browser, oneAtATime, send, state, tab, takeToken } from "./api.js";
import * as collection from "./collection.js";
import { $, counted, fill, h, number, problem } from "./dom.js";
import * as drafts from "./drafts.js";
import * as duplicates from "./duplicates.js";
import * as imports from "./imports.js";
import * as prisma from "./prisma.js";
import * as progress from "./progress.js";
import * as review from "./review.js";
import * as setup from "./setup.js";
import * as studies from "./studies.js";
import * as team from "./team.js";

const POLL_MS = 2000;
const VIEWS = { setup, review, collection, imports, duplicates, studies, prisma, progress, team };
let view = null;
let listRoute = "#collection";

function route() {
  if (takeToken()) return location.reload();
  if (!state.overview) return;
  const [, name, id] = location.hash.match(/^#(\w*)\/?(.*)$/) ?? [];
  const opened = ["article", "report"].includes(name) && id;
  const stage = ["fulltext", "report"].includes(name) ? "full_text" : "abstract";
  const first = !name && state.overview.needs_setup && state.overview.lead ? "setup" : "review";
  const section = Object.hasOwn(VIEWS, name) ? name : first;
  if (!opened) listRoute = stage === "full_text" ? "#fulltext" : `#${section}`;
  for (const one of Object.keys(VIEWS)) $(one).hidden = one !== section;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === listRoute ? "page" : null;
  const page = document.querySelector("nav [aria-current]").firstChild.textContent.trim();
  document.title = `${page} · ${state.overview.task.name} · litsift`;
  // An article’s title is the heading of its own page.
  Object.assign($("page-name"), { hidden: section === "review", textContent: page });
  view = VIEWS[section];
  view.show(opened ? { id: new URLSearchParams(`id=${id}`).get("id"), back: listRoute } : null, stage);
}

state.refresh = oneAtATime(async () => {
  const before = state.overview;
  const wasCutOff = document.body.classList.contains("cut-off");
  try {
    state.overview = await send("visit", { since: tab.since || null });
  } catch (error) {
    document.body.classList.add("cut-off");
    if (error.status === 401) askForToken();
    else fill($("notices"), problem(`${error.message}. Confirmed decisions are safe, and this page goes on when it is back.`));
    return;
  }
  document.body.classList.remove("cut-off");
  tab.since = state.overview.since;
  tab.reviewer = state.overview.reviewer ?? tab.reviewer;
  const changed = wasCutOff || JSON.stringify(before) !== JSON.stringify(state.overview);
  if (changed) showOverview(before);
  if (!before) route();
  else view.update(changed);
});

function showOverview(before) {
  const { task, full_texts: reports, retracted, unlogged, problem: trouble, new: added, possible_duplicates: pairs } = state.overview;
  const conflicts = state.overview.conflicts + reports.conflicts;
  Object.assign($("full-text-badge"), { hidden: !reports.left, textContent: number(reports.left) });
  fill($("tag-names"), state.overview.tags.map((value) => h("option", { value })));
  $("task-name").textContent = task.name;
  document.body.classList.toggle("no-lead", !state.overview.lead);
  $("name-button").disabled = state.overview.reviewer !== null;
  showName();
  Object.assign($("new-badge"), { hidden: !added, textContent: `${number(added)} new` });
  Object.assign($("conflict-badge"), { hidden: !conflicts, textContent: number(conflicts) });
  Object.assign($("duplicate-badge"), { hidden: !pairs, textContent: number(pairs) });
  // A view that is running takes a moment too, which is not worth a notice.
  const stuck = unlogged > 1 && before?.unlogged > 0;
  const notice = (...text) => h("p", { class: "notice" }, text);
  fill(
    $("notices"),
    trouble && problem(trouble),
    stuck && notice(`Kafka has ${counted(unlogged, "decision")} that this folder has yet to receive. Is “litsift serve” running?`),
    retracted && notice(
      `${counted(retracted, "article")} decided relevant ${retracted === 1 ? "has" : "have"} been retracted. `,
      h("a", { href: "#collection", onclick: () => collection.preset("retracted") }, "Show"),
    ),
  );
}

state.tell = (text) => {
  const dismiss = h("button", { class: "quiet", onclick: () => fill($("told")) }, "Dismiss");
  fill($("told"), h("p", { class: "notice", dir: "auto" }, text, " ", dismiss));
};

function showName() {
  $("name-button").textContent = tab.reviewer || "Add your name";
}

function askForToken() {
  if ($("token-dialog").open) return;
  if (tab.token) $("token-hint").textContent = "That token is not the right one, or was revoked. Ask whoever started the page.";
  $("token-dialog").showModal();
}

$("token-dialog").addEventListener("submit", ({ target }) => {
  tab.token = browser.token = target.elements.token.value.trim();
  state.refresh();
});

$("name-button").addEventListener("click", () => {
  const { reviewer, whose } = $("name-dialog").querySelector("form").elements;
  reviewer.value = tab.reviewer;
  // Work under a name could be a colleague's, so only the reviewer can tell whether it moves.
  $("whose").hidden = $("whose").disabled = !(state.overview?.can_undo || state.overview?.full_texts.can_undo);
  for (const choice of whose) choice.checked = !tab.reviewer && choice.value === "mine";
  fill($("name-result"));
  $("name-dialog").showModal();
});

$("name-dialog").addEventListener("submit", async (event) => {
  event.preventDefault();
  const [earlier, name] = [tab.reviewer, event.target.elements.reviewer.value.trim()];
  const keepsWork = name && (event.target.elements.whose.value === "mine" || (!earlier && $("whose").hidden));
  try {
    if (keepsWork) await send("rename", { name });
    else if (name !== earlier) {
      // The server checks the name. Unless it is released, the article is kept for the earlier one.
      await send("visit", { reviewer: name });
      await send("release");
    }
  } catch (error) {
    return fill($("name-result"), problem(`Not changed: ${error.message}.`));
  }
  $("name-dialog").close();
  if (name === earlier) return;
  review.putDown();
  tab.reviewer = browser.reviewer = name;
  if (keepsWork) drafts.rename(earlier);
  else tab.since = "";
  showName();
  await state.refresh();
  route();
});

$("help-button").addEventListener("click", () => $("help-dialog").showModal());
for (const button of document.querySelectorAll("[data-close]")) {
  button.addEventListener("click", () => button.closest("dialog").close());
}

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])");
  const combined = event.ctrlKey || event.metaKey || event.altKey;
  if (typing || combined || !view || document.querySelector("dialog[open]")) return;
  const key = event.key.toLowerCase();
  if (key === "?") $("help-dialog").showModal();
  else if (key === "/") {
    history.pushState(null, "", "#collection");
    route();
    collection.focusSearch();
  } else if (!view.press?.(key, event.repeat)) return;
  event.preventDefault();
});

addEventListener("hashchange", route);
document.addEventListener("visibilitychange", () => document.hidden || state.refresh());
setInterval(() => document.hidden || $("token-dialog").open || state.refresh(), POLL_MS);
showName();
state.refresh();
