// Double screening, the reviewers, their agreement and their conflicts.

import { get, oneAtATime, send, state } from "./api.js";
import { opinion } from "./card.js";
import { $, articleLink, fill, h, muted, number, panel, percent, problem, table } from "./dom.js";

const MEANINGS = {
  on: "Two reviewers decide each article, the second without seeing the first. Where they disagree, the article stays undecided until someone settles it.",
  off: "Each article goes to one reviewer. Turn this on to have two decide each, those already decided under a name too.",
};

export const show = () => load();
export const update = (changed) => changed && load();

const load = oneAtATime(async () => {
  const { double_screening: double, conflicts: count } = state.overview;
  $("double").checked = double;
  $("double-meaning").textContent = MEANINGS[double ? "on" : "off"];
  try {
    const { reviewers, agreements, conflicts } = await get("team");
    fill(
      $("team-panels"),
      double && panel(count ? `Conflicts: ${number(count)}` : "Conflicts", conflictList(conflicts)),
      panel("Reviewers", reviewerTable(reviewers)),
      panel("Agreement", agreementTable(agreements)),
    );
  } catch (error) {
    fill($("team-panels"), problem(`No figures: ${error.message}.`));
  }
});

function conflictList(conflicts) {
  if (!conflicts.length) return muted("None. An article appears here when its two reviewers disagree.");
  return [
    muted("Open one to read it and settle it."),
    h("ul", { class: "conflicts" }, conflicts.map(({ id, title, opinions }) =>
      h("li", {},
        h("a", { href: articleLink(id), "data-key": id, dir: "auto" }, title || "(No title)"),
        h("ul", { class: "opinions" }, opinions.map(opinion))),
    )),
  ];
}

function reviewerTable(reviewers) {
  if (!reviewers.length) return muted("No one has decided under a name yet. Add yours at the top of the page.");
  const rows = reviewers.map((one) => [one.reviewer, number(one.decided), number(one.relevant)]);
  return table("Reviewers", ["Name", "Decided", "Relevant"], rows);
}

function agreementTable(agreements) {
  if (!agreements.length) return muted("Cohen’s kappa appears once two reviewers have decided the same articles.");
  const rows = agreements.map(({ reviewers, articles, agreed, kappa }) => [
    reviewers.join(" and "),
    number(articles),
    percent(agreed / articles),
    kappa === null ? "–" : kappa.toFixed(2),
  ]);
  return [
    table("Agreement", ["Pair", "Articles", "Agreed", "Cohen’s kappa"], rows),
    muted("On their own decisions, whatever was settled later. A kappa of 0 is chance, and 1 is full agreement."),
  ];
}

$("double").addEventListener("change", async ({ target }) => {
  try {
    await send("settings", { double_screening: target.checked }, "PUT");
    state.refresh();
  } catch (error) {
    target.checked = !target.checked;
    fill($("double-meaning"), h("span", { class: "notice error" }, `Not changed: ${error.message}.`));
  }
});
