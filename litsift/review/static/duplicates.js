// Possible duplicates, side by side, and the articles that a merge or a split has left undecided.

import { get, oneAtATime, send, state } from "./api.js";
import { $, articleLink, counted, empty, fill, h, muted, panel, problem } from "./dom.js";

const AUTHORS_SHOWN = 6;
const KEYS = { m: "merge", d: "split", s: "later-pair", u: "undo-pair" };
const FIELDS = {
  title: "Title", authors: "Authors", journal: "Journal", date: "Date", volume: "Volume", issue: "Issue",
  pages: "Pages", doi: "DOI", sources: "Found in", abstract: "Abstract",
};
const nameOf = (pair) => pair.records.map((one) => one.id).join("\n");
const shortened = (names) => names.slice(0, AUTHORS_SHOWN).join("; ") + (names.length > AUTHORS_SHOWN ? `; and ${names.length - AUTHORS_SHOWN} more` : "");
// On Kafka an answer reaches the folder a moment later, so the page remembers its own.
const answered = [];
const putOff = new Set();
let found = { pairs: [], total: 0, look_again: [] };
let current = null;
let busy = false;

export const show = () => load();
export const update = (changed) => changed && !busy && load();

export function press(key, held) {
  if (!Object.hasOwn(KEYS, key)) return false;
  if (!held) $(KEYS[key]).click();
  return true;
}

const load = oneAtATime(async () => {
  try {
    found = await get("duplicates");
    draw();
  } catch (error) {
    fill($("pair"), problem(`No list: ${error.message}.`));
  }
});

function draw() {
  const done = new Set(answered.map(nameOf));
  const open = found.pairs.filter((pair) => !done.has(nameOf(pair)));
  // The pair that is being read stays until it is answered or put off.
  current ??= open.find((pair) => !putOff.has(nameOf(pair))) ?? (putOff.clear(), open[0]) ?? null;
  const left = found.total - (found.pairs.length - open.length);
  $("pairs-left").textContent = current ? `${counted(Math.max(left, 1), "pair")} to check` : "";
  for (const id of ["merge", "split", "later-pair"]) $(id).disabled = !current;
  $("undo-pair").disabled = !answered.length;
  fill($("pair"), current ? sideBySide(current) : empty("No possible duplicates", "Certain ones are merged as they arrive. Doubtful pairs will wait here."));
  const items = found.look_again.map(({ id, title, reason }) =>
    h("li", {}, h("a", { href: articleLink(id), "data-key": id, dir: "auto" }, title || "(No title)"), muted(reason)));
  fill($("look-again"), items.length && panel("To look at again", h("ul", { class: "conflicts" }, items)));
}

function sideBySide({ records, differ }) {
  const rows = Object.entries(FIELDS).map(([name, label]) => {
    const texts = records.map((one) => (name === "authors" ? shortened(one.authors) : [one[name]].flat().join("; ")));
    const marks = name === "title" ? texts.map((text, at) => markedAgainst(text, texts[1 - at])) : texts;
    return texts.some(Boolean) && h("tr", { class: differ.includes(name) ? "differs" : null },
      h("th", { scope: "row" }, label, differ.includes(name) && h("small", {}, "differs")),
      marks.map((text) => h("td", { dir: "auto" }, text)));
  });
  const head = h("tr", {}, h("td", {}), records.map((one) => h("th", { scope: "col" }, one.id)));
  return [h("h2", {}, "Are these one article?"), h("table", {}, h("thead", {}, head), h("tbody", {}, rows))];
}

function markedAgainst(text, other) {
  const word = /([\p{L}\p{N}]+)/u;
  const known = new Set(other.toLowerCase().split(word));
  return text.split(word).map((part, at) => (at % 2 && !known.has(part.toLowerCase()) ? h("mark", { class: "against" }, part) : part));
}

async function answer(pair, word, confirmation, then) {
  if (busy || !pair) return;
  $("duplicates").ariaBusy = busy = true;
  $("pair-saved").textContent = "Saving…";
  try {
    await send("duplicates", { id: pair.records[0].id, other_ids: [pair.records[1].id], pair: word });
    then();
    $("pair-saved").textContent = `${confirmation}: ${pair.records[0].title}`;
    await load();
  } catch (error) {
    fill($("pair-saved"), h("span", { class: "notice error" }, `Not saved: ${error.message}.`));
  }
  $("duplicates").ariaBusy = busy = false;
  state.refresh();
}

function next() {
  answered.push(current);
  current = null;
}

$("merge").addEventListener("click", () => answer(current, "merge", "Merged", next));
$("split").addEventListener("click", () => answer(current, "split", "Kept apart", next));
$("undo-pair").addEventListener("click", () => answer(answered.at(-1), "retract", "Undone", () => (current = answered.pop())));
$("later-pair").addEventListener("click", () => {
  if (busy) return;
  putOff.add(nameOf(current));
  current = null;
  draw();
});
// The second click of a double click would fall on the next pair.
$("merge").parentElement.addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), true);
