// The imports with their searches, what the sources share, and undoing an import.

import { get, oneAtATime, sendLong, state } from "./api.js";
import { $, counted, fill, h, muted, number, panel, problem, table } from "./dom.js";

let toUndo = null;

export const show = () => load();
export const update = (changed) => changed && load();

const load = oneAtATime(async () => {
  try {
    const found = await get("imports");
    fill($("imports"), panel("Imports", importTable(found)), overlapPanel(found));
  } catch (error) {
    fill($("imports"), problem(`No list: ${error.message}.`));
  }
});

function importTable({ imports, articles, duplicates }) {
  const add = h("p", {}, h("button", { class: "lead", "data-key": "add", onclick: () => $("upload-button").click() }, "Add articles"));
  if (!imports.length) return [muted("Nothing has been imported."), add];
  const rows = imports.map((one) => [
    [
      h("b", { dir: "auto" }, one.source),
      h("small", { dir: "auto" }, [
        one.name !== one.source && one.name,
        one.rejected && `${number(one.rejected)} unreadable`,
        !one.complete && "Interrupted, so add it again",
      ].filter(Boolean).join(" · ")),
      one.strategy && h("details", {}, h("summary", {}, "Strategy"), h("pre", { dir: "auto" }, one.strategy)),
    ],
    one.searched || "–",
    number(one.records),
    number(one.only_here),
    one.undone ? "Undone" : one.number && h("button", { class: "lead", "data-key": one.number, "aria-label": `Undo ${one.name}`, onclick: () => ask(one) }, "Undo"),
  ]);
  return [
    h("p", {}, `${counted(articles + duplicates, "record")} identified: ${counted(articles, "article")} and ${counted(duplicates, "duplicate")}.`),
    table("Each import", ["Source", "Searched", "Records", "Articles only here", h("span", { class: "unseen" }, "Undo")], rows),
    add,
  ];
}

function overlapPanel({ overlap, only_in: alone }) {
  const sources = Object.keys(overlap);
  const shared = (source, other) => number(Object.hasOwn(overlap[source], other) ? overlap[source][other] : 0);
  const rows = sources.map((source) => [source, ...sources.map((other) => shared(source, other)), number(alone[source])]);
  return sources.length > 1 && panel("Articles that two sources share", table("Overlap", ["Source", ...sources, "In no other"], rows));
}

function ask(one) {
  toUndo = one;
  fill($("undo-scope"), muted(
    `This takes out the ${counted(one.records, "record")} of ${one.name}, and the ${counted(one.only_here, "article")} that no other import has. `,
    "Decisions are kept, and count again if you add the file again.",
  ));
  $("undo-dialog").showModal();
}

$("undo-dialog").addEventListener("submit", async (event) => {
  event.preventDefault();
  if (!toUndo) return;
  const { number: which } = toUndo;
  toUndo = null;
  try {
    await sendLong("imports/undo", { number: which });
    $("undo-dialog").close();
  } catch (error) {
    fill($("undo-scope"), problem(`Not confirmed: ${error.message}.`));
  }
  state.refresh();
  load();
});
