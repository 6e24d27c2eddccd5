// The PRISMA 2020 flow, the review’s rounds, and the methods paragraph.

import { download, get, oneAtATime, sendLong, state } from "./api.js";
import { preset } from "./collection.js";
import { $, articleLink, counted, fill, h, muted, number, onSubmit, panel, problem, withheld } from "./dom.js";

// The grid of `litsift/prisma/diagram.py`.
const [PREVIOUS, MAIN, OTHER_MAIN] = [0, 1, 3];
const [HEADING, INCLUDED] = [0, 5];
const STEPS = {
  stop: ["Stop screening", "No more abstracts are handed out, and the unread ones count as excluded by automation."],
  close: ["Close the round", "Its flow and methods are kept as they stand, and unread records count as excluded by automation. What you import next is an update."],
  reopen: ["Reopen", "This takes back the last stop or close."],
};
let unblinded = false;
// A closed round that is being looked at.
let round = null;
let step = null;

export function show() {
  [unblinded, round] = [false, null];
  fill($("prisma"), muted("Counting…"));
  load();
}

export const update = (changed) => changed && load();
const asked = () => ({ unblinded, ...(round && { round }) });

const load = oneAtATime(async () => {
  try {
    const { counts, boxes, methods, status } = await get("prisma", asked());
    const copy = h("button", { "data-key": "copy", onclick: () => (getSelection().selectAllChildren($("methods")), navigator.clipboard?.writeText(methods)) }, "Copy");
    fill(
      $("prisma"),
      panel(`Round ${counts.round}`, status ? standing(status) : muted("This round is closed, and is shown as it stood then."), roundButtons(status)),
      panel("PRISMA 2020 flow", counts.notes.map((note) => h("p", { class: "notice" }, note)), diagram(boxes, Boolean(status)), downloads()),
      panel("For your paper", h("pre", { id: "methods", dir: "auto" }, methods), h("div", { class: "buttons" }, copy)),
    );
  } catch (error) {
    fill($("prisma"), withheld(error, () => load((unblinded = true))));
  }
});

function standing({ closed, stopped, articles, unread, may_stop: mayStop, expected_reading: expected, retracted }) {
  const since = closed.length ? ` new since ${closed.at(-1).slice(0, 10)}` : "";
  const reading = mayStop ? "The stopping test has passed." : expected ? `Expect to read about ${number(expected)} more, the likeliest first.` : "";
  return [
    h("p", {}, `${counted(articles, "article")}${since}, ${number(unread)} unread. `, stopped && "Screening has stopped. ", unread && reading),
    retracted.map(({ id, title }) => h("p", { class: "notice error", dir: "auto" }, "Retracted: ", h("a", { href: articleLink(id, "full_text") }, title))),
  ];
}

function roundButtons(status) {
  const button = (name, text = STEPS[name][0]) => h("button", { class: "lead", "data-key": name, onclick: () => ask(name, text, status) }, text);
  const choices = Array.from({ length: state.overview.round }, (_, at) => h("option", { value: at + 1, selected: at + 1 === (round ?? state.overview.round) || null }, `Round ${at + 1}`));
  const choose = ({ target }) => load((round = Number(target.value) < state.overview.round ? Number(target.value) : null));
  return h("div", { class: "buttons" },
    choices.length > 1 && h("select", { "aria-label": "Round", "data-key": "round", onchange: choose }, choices),
    status && [
      status.stopped ? button("reopen", "Go on screening") : [status.closed.length && button("reopen", "Reopen the last round"), status.unread && button("stop")],
      button("close"),
    ]);
}

function ask(name, title, { unread, may_stop: mayStop }) {
  step = name;
  $("round-title").textContent = `${title}?`;
  const early = name !== "reopen" && unread && !mayStop;
  fill($("round-scope"), muted(STEPS[name][1]), early && h("p", { class: "notice" }, `The stopping test has not passed, with ${number(unread)} unread. The methods will say so.`));
  $("round-dialog").showModal();
}

function diagram(boxes, opens) {
  const columns = [...new Set(boxes.map((box) => box.column))].sort();
  const line = ({ text, n, box, indent }) => {
    const words = n === null ? text : `${text} (n\u00a0=\u00a0${number(n)})`;
    const link = opens && n && h("a", { href: "#collection", "data-key": box, onclick: () => preset("all", { box, title: text, unblinded }) }, words);
    return h("p", { dir: "auto", style: { marginInlineStart: `${0.8 * indent}rem` } }, link || words);
  };
  // Narrow screens show the boxes in this order, one under another.
  const place = ({ row, column }) => 1000 * (row >= INCLUDED) + 100 * Math.ceil(column / 2) + 10 * row + column;
  const drawn = boxes.toSorted((one, other) => place(one) - place(other)).map(({ row, column, lines }) => {
    const kind = row === HEADING ? "heading" : column === PREVIOUS ? "previous" : [MAIN, OTHER_MAIN].includes(column) ? "chain" : "aside";
    const below = Math.min(...boxes.filter((one) => one.column === column && one.row > row).map((one) => one.row));
    const style = { gridRow: row + 1, gridColumn: `${columns.indexOf(column) + 1} / span ${row === HEADING && column !== PREVIOUS ? 2 : 1}` };
    return h("li", { class: `${kind} ${column === MAIN ? "main" : ""} ${below === row + 1 ? "leads" : ""}`, style }, lines.map(line));
  });
  return h("ul", { class: "flow", style: { gridTemplateColumns: `repeat(${columns.length}, minmax(0, 22rem))` } }, drawn);
}

function downloads() {
  const save = (format) => download("prisma/file", { ...asked(), format }, `prisma.${format}`).catch((error) => state.tell(`Not saved: ${error.message}.`));
  const formats = { svg: "SVG", png: "PNG", csv: "CSV for the PRISMA2020 package" };
  return h("div", { class: "buttons" }, Object.entries(formats).map(([format, text]) => h("button", { "data-key": format, onclick: () => save(format) }, text)));
}

onSubmit($("round-dialog"), async () => {
  try {
    await sendLong("rounds", { step });
    $("round-dialog").close();
  } catch (error) {
    fill($("round-scope"), problem(`Not confirmed: ${error.message}.`));
  }
  await state.refresh();
});
