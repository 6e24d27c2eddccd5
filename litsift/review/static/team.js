// Double screening, the reviewers, their links, their agreement and their conflicts.

import { get, oneAtATime, send, state } from "./api.js";
import { opinion } from "./card.js";
import { $, articleLink, fill, h, muted, number, panel, percent, problem, table } from "./dom.js";

const PAGE_ROWS = 25;
const MEANINGS = {
  on: "Two reviewers decide each article, the second without seeing the first. Where they disagree, the article stays undecided until someone settles it.",
  off: "Each article goes to one reviewer. Turn this on to have two decide each, those already decided under a name too.",
};
const TITLES = { abstract: "", full_text: " on full texts" };
const offsets = { abstract: 0, full_text: 0 };

export const show = () => load();
export const update = (changed) => changed && load();

const load = oneAtATime(async () => {
  const { lead, full_texts: reports } = state.overview;
  Object.assign($("double"), { checked: state.overview.double_screening, disabled: !lead });
  Object.assign($("double-full-text"), { checked: reports.double_screening, disabled: !lead });
  $("double-meaning").textContent = MEANINGS[state.overview.double_screening || reports.double_screening ? "on" : "off"];
  $("links").hidden = !lead;
  try {
    const hasBegun = reports.decided || reports.conflicts;
    fill($("team-panels"), await panels("abstract", state.overview), hasBegun && await panels("full_text", reports));
    if (lead) fill($("link-list"), (await get("links")).map(link));
  } catch (error) {
    fill($("team-panels"), problem(`No figures: ${error.message}.`));
  }
});

async function panels(stage, { double_screening: double, conflicts: count }) {
  while (offsets[stage] && offsets[stage] >= count) offsets[stage] -= PAGE_ROWS;
  const { reviewers, agreements, conflicts } = await get("team", { stage, offset: offsets[stage], limit: PAGE_ROWS });
  const title = TITLES[stage];
  return [
    (double || count) && panel(`Conflicts${title}${count ? `: ${number(count)}` : ""}`, conflictList(conflicts, count, stage)),
    panel(`Reviewers${title}`, reviewerTable(reviewers, title)),
    panel(`Agreement${title}`, agreementTable(agreements, title)),
  ];
}

function conflictList(conflicts, count, stage) {
  if (!conflicts.length) return muted("None. An article appears here when its two reviewers disagree.");
  const offset = offsets[stage];
  const turn = (text, step, isAtEnd) =>
    h("button", { "data-key": text + stage, disabled: isAtEnd || null, onclick: () => load((offsets[stage] += step * PAGE_ROWS)) }, text);
  return [
    muted("Open one to read it and settle it."),
    h("ul", { class: "conflicts" }, conflicts.map(({ id, title, opinions, merge_conflict: merged }) =>
      h("li", {},
        h("a", { href: articleLink(id, stage), "data-key": id, dir: "auto" }, title || "(No title)"),
        merged && muted(merged),
        h("ul", { class: "opinions" }, opinions.map((one) => opinion(one, stage)))),
    )),
    count > PAGE_ROWS && h("div", { class: "toolbar pages" },
      turn("← Previous", -1, !offset),
      muted(`${number(offset + 1)}–${number(offset + conflicts.length)} of ${number(count)}`),
      turn("Next →", 1, offset + PAGE_ROWS >= count)),
  ];
}

function reviewerTable(reviewers, title) {
  if (!reviewers.length) return muted("No one has decided under a name yet. Add yours at the top of the page.");
  const rows = reviewers.map((one) => [
    one.reviewer,
    number(one.decided),
    [number(one.relevant), one.hidden && h("small", {}, `and ${number(one.hidden)} hidden`)],
  ]);
  const hiding = reviewers.some((one) => one.hidden) && muted("Hidden ones are first opinions that you may have to second.");
  return [table(`Reviewers${title}`, ["Name", "Decided", "Relevant"], rows), hiding];
}

function agreementTable(agreements, title) {
  if (!agreements.length) return muted("Cohen’s kappa appears once two reviewers have decided the same articles.");
  const rows = agreements.map(({ reviewers, articles, agreed, kappa }) => [
    reviewers.join(" and "),
    number(articles),
    percent(agreed / articles),
    kappa === null ? "–" : kappa.toFixed(2),
  ]);
  return [
    table(`Agreement${title}`, ["Pair", "Articles", "Agreed", "Cohen’s kappa"], rows),
    muted("On each one’s first answer, whatever was changed or settled later. A kappa of 0 is chance, and 1 is full agreement."),
  ];
}

function link({ name, lead }) {
  const revoke = () => changeLinks("links/revoke", { name }, () => muted(`The link of ${name} no longer works. Their decisions stay.`));
  return h("li", {},
    h("span", { dir: "auto" }, name, lead && h("span", { class: "muted" }, " · lead")),
    h("button", { "data-key": name, "aria-label": `Revoke the link of ${name}`, onclick: revoke }, "Revoke"));
}

async function changeLinks(path, fields, told) {
  try {
    fill($("link-result"), told(await send(path, fields)));
    $("link-form").reset();
  } catch (error) {
    fill($("link-result"), problem(`Not changed: ${error.message}.`));
  }
  load();
}

$("link-form").addEventListener("submit", (event) => {
  event.preventDefault();
  const { reviewer, lead } = event.target.elements;
  const name = reviewer.value.trim();
  changeLinks("links", { name, lead: lead.checked }, ({ token }) =>
    h("label", {}, `Send this to ${name}. It is shown only once.`,
      h("input", { readonly: "", value: `${location.origin}${location.pathname}#token=${token}`, onfocus: ({ target }) => target.select() })));
});

for (const [id, setting] of [["double", "double_screening"], ["double-full-text", "double_full_text"]]) {
  $(id).addEventListener("change", async ({ target }) => {
    try {
      await send("settings", { [setting]: target.checked }, "PUT");
      state.refresh();
    } catch (error) {
      target.checked = !target.checked;
      fill($("double-meaning"), h("span", { class: "notice error" }, `Not changed: ${error.message}.`));
    }
  });
}
