// Reports that may be of one study, and those that people have linked.

import { get, oneAtATime, send, state } from "./api.js";
import { $, articleLink, counted, fill, h, muted, onSubmit, panel, problem, withheld } from "./dom.js";

const PAIRS_SHOWN = 25;
let unblinded = false;

export const show = () => load((unblinded = false));
export const update = (changed) => changed && load();

const load = oneAtATime(async () => {
  try {
    const { studies, suggested } = await get("studies", { unblinded });
    fill(
      $("study-panels"),
      panel(suggested.length ? `Perhaps one study: ${counted(suggested.length, "pair")}` : "Perhaps one study",
        muted(suggested.length ? "Linked reports count as one study. Each keeps its own decisions." : "None. Reports that go forward to full text are compared by their trial numbers, authors and titles."),
        h("ul", { class: "conflicts" }, suggested.slice(0, PAIRS_SHOWN).map(suggestion))),
      studies.length && panel("Studies with several reports", h("ul", { class: "conflicts" }, studies.map(study))),
    );
  } catch (error) {
    fill($("study-panels"), withheld(error, () => load((unblinded = true))));
  }
});

function report({ id, title, authors, journal, date }, action) {
  return h("li", {},
    h("span", { dir: "auto" }, h("a", { href: articleLink(id, "full_text") }, title || "(No title)"),
      h("small", {}, [authors.slice(0, 3).join(", "), journal, date, id].filter(Boolean).join(" · "))),
    action);
}

function suggestion({ reports, grounds }) {
  const ids = reports.map((one) => one.id);
  const button = (text, reply, kind) => h("button", { class: kind, "data-key": reply, onclick: () => answer(ids, reply) }, text);
  return h("li", {},
    h("b", {}, `${grounds}.`),
    h("ul", { class: "records" }, reports.map((one) => report(one))),
    h("div", { class: "buttons" }, button("Different studies", "different"), button("One study", "link", "primary")));
}

function study({ reports }) {
  const unlink = ({ id }) => h("button", { "aria-label": `Unlink ${id}`, onclick: () => answer([id], "unlink") }, "Unlink");
  return h("li", {}, h("ul", { class: "records" }, reports.map((one) => report(one, unlink(one)))));
}

async function answer(ids, reply) {
  try {
    await send("studies", { ids, answer: reply });
    fill($("study-result"));
    $("study-form").reset();
  } catch (error) {
    fill($("study-result"), problem(`Not saved: ${error.message}.`)).scrollIntoView({ block: "nearest" });
  }
  await state.refresh();
}

onSubmit($("study-form"), ({ elements: { one, other } }) => answer([one.value.trim(), other.value.trim()], "link"));
