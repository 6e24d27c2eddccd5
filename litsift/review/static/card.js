// Draws an article, why it scored as it did, and the task's guidelines.

import { articleLink, assessed, capital, h, muted, percent, pill, signed, spoken, verdict } from "./dom.js";

const AUTHORS_SHOWN = 6;
const REASONS_SHOWN = 4;
const FULL_BAR_LOG_ODDS = 5;
const WITHHELD = {
  audit: "This article is in the sample that measures the model, so its score stays hidden until you decide.",
  second_opinion: "Yours is the second opinion. The first one, and the score, stay hidden until you decide.",
};

export const plain = (spans) => spans.map((span) => span.text).join("") || "(No title)";

export function article(card, blind, onSplit) {
  const authors = card.authors.slice(0, AUTHORS_SHOWN).join(", ") + (card.authors.length > AUTHORS_SHOWN ? ", et al." : "");
  const links = Object.entries(card.links).map(([name, href]) =>
    h("a", { href, target: "_blank", rel: "noreferrer" }, name),
  );
  const source = [card.journal, card.date, ...links].filter(Boolean).map((part) => h("li", { dir: "auto" }, part));
  return [
    card.retracted && h("p", { class: "notice error" }, "This article has been retracted."),
    card.merge_conflict && h("p", { class: "notice" }, `${card.merge_conflict} Settle it, or split them below.`),
    decisions(card),
    otherStage(card),
    h("h1", { tabindex: -1, dir: "auto" }, card.title.length ? marked(card.title, blind) : "(No title)"),
    authors && h("p", { class: "authors", dir: "auto" }, authors),
    h("ul", { class: "source" }, source),
    Object.entries(card.same_study).map(([id, title]) =>
      muted("The same study as ", h("a", { href: articleLink(id, card.stage), dir: "auto" }, title))),
    h("div", { class: "abstract" }, card.abstract.map(({ heading, spans }) => [
      heading && h("h2", {}, heading),
      spans.length && h("p", { dir: "auto" }, marked(spans, blind)),
    ])),
    !card.abstract.length && card.stage === "abstract" && muted("This record has no abstract. Decide on its title, follow a link, or skip it."),
    card.terms.length && h("p", { class: "terms", dir: "auto" }, card.terms.join(" · ")),
    card.records.length && h("details", { class: "records" },
      h("summary", {}, `Merged from ${card.records.length} records`),
      h("ul", {}, card.records.map((one) => record(one, onSplit)))),
  ];
}

function otherStage({ id, stage, decision, full_text: outcome }) {
  const isForward = stage === "abstract" && (outcome || decision?.label === 1);
  return isForward && h("p", { class: "onward" }, assessed(outcome), h("a", { href: articleLink(id, "full_text") }, "Open its full text"));
}

function record({ id, title, authors, journal, date, volume, issue, pages, doi, sources }, onSplit) {
  const place = [volume + (issue && `(${issue})`), pages].filter(Boolean).join(":");
  return h("li", {},
    h("span", { dir: "auto" }, title || "(No title)",
      h("small", {}, [authors[0], journal, date, place, doi, sources.join(", "), id].filter(Boolean).join(" · "))),
    h("button", { "aria-label": `Split off ${id}`, onclick: () => onSplit(id) }, "Split off"),
  );
}

export function opinion({ reviewer, label, labels, note, maybe, reason: why, labelled_at: time }, stage) {
  const failed = Object.keys(labels).filter((name) => labels[name] === 0);
  const day = new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });
  return h("li", {},
    stage === "full_text" ? assessed(label ? "included" : why === "not retrieved" ? "not_retrieved" : "excluded") : verdict(label, maybe),
    h("span", {}, reviewer && h("b", { dir: "auto" }, reviewer), h("span", { class: "muted" }, ` ${day}`),
      failed.length && ` · Not met: ${failed.map(spoken).join(", ")}`,
      stage === "full_text" && why !== "not retrieved" && why && ` · ${why}`,
      note && h("q", { dir: "auto" }, note)),
  );
}

export function why({ why: scored, withheld }, criteria, blind) {
  const title = h("h2", {}, "Why this score");
  if (blind) return [title, muted("Hidden, for blind screening.")];
  if (withheld) return [title, muted(WITHHELD[withheld])];
  if (!scored.reasons.length) {
    return [title, muted("Nothing speaks for or against this article yet. The model learns from each decision, and fastest from relevant articles: if you know one, find it under Collection.")];
  }
  const several = Object.keys(criteria).length > 1;
  const reasons = scored.reasons.map((one) => reason(one, several));
  const more = reasons.splice(REASONS_SHOWN);
  return [
    title,
    h("p", { class: "score" }, h("b", {}, percent(scored.probability)), ` likely relevant, by model ${scored.model}`),
    scored.provisional && muted("A rough guess, until a few relevant and a few irrelevant articles are decided."),
    h("ul", { class: "reasons" }, reasons),
    more.length && h("details", {}, h("summary", {}, `${more.length} weaker`), h("ul", { class: "reasons" }, more)),
  ];
}

/** Lines that start with a dash are a list, and a line that ends in a colon is a heading. */
export function guidelines(task) {
  const blocks = `${task.description}\n\n${task.guidelines}`.trim().match(/(?:^[-*] .*(?:\n[ \t]+.*)*\n?)+|(?:^(?![-*] ).+\n?)+/gm);
  const drawn = blocks?.map((block) => {
    const text = block.trim();
    if (/^[-*] /.test(text)) return h("ul", {}, text.split(/^[-*] /m).slice(1).map((item) => h("li", {}, item)));
    return /^.{1,40}:$/.test(text) ? h("h3", {}, text.slice(0, -1)) : h("p", {}, text);
  });
  const criteria = Object.entries(task.criteria).filter(([, description]) => description);
  const meanings = criteria.map(([name, description]) => h("li", {}, h("b", {}, spoken(name)), `: ${description}`));
  const hint = !task.guidelines && !criteria.length && muted("What a task file says under “guidelines” appears here.");
  return [h("h2", {}, "Guidelines"), drawn, meanings.length && h("ul", {}, meanings), hint];
}

function decisions({ decision, opinions, stage, in_conflict: inConflict }) {
  const drawn = (one) => opinion(one, stage);
  if (inConflict) {
    const advice = h("li", {}, pill("Conflict", "warn"), "Your decision here settles it for the team.");
    return h("ul", { class: "opinions" }, opinions.map(drawn), advice);
  }
  if (decision?.label == null) return null;
  const others = opinions.filter((one) => one.reviewer !== decision.reviewer);
  return h("ul", { class: "opinions" }, [decision, ...others].map(drawn));
}

function marked(spans, blind) {
  return spans.map(({ text, side, lfs, learned }) => {
    if (blind || !side) return text;
    return h("mark", { class: `${side} ${learned ? "learned" : ""}`, title: `${capital(side)}: ${lfs.join(", ")}` }, text);
  });
}

function reason({ lf, criterion, description, weight, words, absent }, several) {
  const side = weight < 0 ? "against" : "for";
  const width = `${Math.min(100, (100 * Math.abs(weight)) / FULL_BAR_LOG_ODDS)}%`;
  return h("li", { title: lf },
    h("span", { class: `weight ${side}`, title: "Log-odds added" }, signed(weight), h("i", { style: { width } })),
    h("span", {}, h("b", { class: side }, `${capital(side)}: `), absent && "Not found: ", description || spoken(lf),
      h("small", { dir: "auto" }, [several && spoken(criterion), words.join(", ")].filter(Boolean).join(": "))),
  );
}
