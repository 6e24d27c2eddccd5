// Found against read, the stopping test, held-out quality and the LF table.

import { get, oneAtATime, state } from "./api.js";
import { $, capital, counted, empty, fill, h, muted, number, panel, percent, problem, signed, spoken, svg, table, withheld } from "./dom.js";

const SAMPLES = { audit: "The audit sample", held_out: "Held-out decisions" };
const FIGURES = { auc: "AUC", average_precision: "Average precision", sensitivity: "Sensitivity", specificity: "Specificity", precision: "Precision" };
const compared = new Set();
let progress = null;
let unblinded = false;

export function show() {
  if (unblinded) progress = null;
  unblinded = false;
  if (!progress) fill($("progress"), muted("Counting…"));
  load();
}

export const update = (changed) => changed && load();

const load = oneAtATime(async () => {
  try {
    progress = await get("progress", { unblinded });
    draw();
  } catch (error) {
    progress = null;
    fill($("progress"), withheld(error, () => load((unblinded = true))));
  }
});

function draw() {
  if (!progress || $("progress").hidden) return;
  const { curve, stopping, status, evaluation } = progress;
  const figure = (value, text) => h("li", { class: "panel" }, h("b", {}, value), text);
  const plot = h("div", {});
  fill(
    $("progress"),
    h("ul", { class: "figures" },
      figure(number(status.articles), status.duplicates ? `articles, and ${counted(status.duplicates, "duplicate")}` : "articles"),
      figure(number(stopping.read), "read"),
      figure(number(stopping.found), "found relevant"),
      figure(`≈ ${number(Math.round(stopping.expected_remaining))}`, "more expected by the model")),
    h("div", { class: "columns" },
      panel("Found against read", stopping.read ? plot : muted("The curve starts with your first decision. It rises with each relevant article, and flattens when few are left.")),
      panel("May you stop?", advice(stopping))),
    panel("What the verdicts rest on", verdicts(status.criteria)),
    panel("Quality on decisions that the model has not seen", evaluation.samples.map(sample)),
    panel("Labeling functions", lfTable(status)),
  );
  if (stopping.read) fill(plot, chart(curve, stopping, plot.clientWidth));
}

function advice({ may_stop: mayStop, read, recall_target: recall, verdict, details, caveats }) {
  if (!read) return muted(`Once you have read some, a test tells when you have found ${percent(recall)} of the relevant articles.`);
  return [
    h("p", { class: "score" }, h("b", {}, mayStop ? "Yes" : "Not yet")),
    [verdict, ...details].map((sentence) => h("p", {}, sentence)),
    caveats.map((sentence) => muted(sentence)),
  ];
}

function verdicts(criteria) {
  const all = Object.entries(criteria);
  return all.map(([name, one]) => h("p", {}, all.length > 1 && h("b", {}, `${spoken(name)}: `), one.verdicts));
}

function chart(curve, { read, found, unread, expected_remaining: expected }, width) {
  const [height, left, right, top, bottom] = [250, 44, 16, 12, 42];
  const ticks = (most) => {
    const size = 10 ** Math.floor(Math.log10(Math.max(most, 4) / 4));
    const step = size * [1, 2, 5, 10].find((factor) => most / (size * factor) <= 5);
    return Array.from({ length: Math.max(Math.ceil(most / step), 1) + 1 }, (_, at) => at * step);
  };
  const byChance = (read * (found + expected)) / (read + unread);
  const [across, up] = [ticks(read), ticks(Math.max(found, byChance))];
  const x = (value) => left + ((width - left - right) * value) / across.at(-1);
  const y = (value) => height - bottom - ((height - top - bottom) * value) / up.at(-1);
  const label = `${number(found)} relevant found after ${number(read)} read`;
  return [
    svg("svg", { class: "chart", width, height, role: "img", "aria-label": label },
      up.map((value) => [
        svg("path", { class: "grid", d: `M${left} ${y(value)}H${width - right}` }),
        svg("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, number(value)),
      ]),
      across.map((value) => svg("text", { x: x(value), y: height - bottom + 18, "text-anchor": "middle" }, number(value))),
      svg("text", { x: (left + width - right) / 2, y: height - 4, "text-anchor": "middle" }, "Articles read"),
      svg("path", { class: "chance", d: `M${x(0)} ${y(0)}L${x(read)} ${y(byChance)}` }),
      svg("polyline", { class: "found", points: curve.map(([one, other]) => `${x(one)},${y(other)}`).join(" ") }),
      svg("circle", { cx: x(read), cy: y(found), r: 4 })),
    h("p", { class: "legend muted" }, h("i", { class: "found" }), "Found", h("i", { class: "chance" }), "Expected in a random order"),
  ];
}

function sample({ kind, meaning, labels, relevant, drawn, enough, methods }) {
  const counts = `${number(labels)}${drawn === undefined ? "" : ` of ${number(drawn)}`} decided, ${number(relevant)} relevant`;
  const title = h("h3", {}, SAMPLES[kind] ?? kind, h("span", { class: "muted" }, ` · ${counts}`));
  if (!labels) {
    const waiting = drawn ? "Its articles are mixed into the review." : "It is drawn at random as articles arrive.";
    return [title, muted("No figures yet. ", kind === "audit" ? waiting : "A task may keep a share of its decisions out of training, to measure the model on.")];
  }
  if (!enough) return [title, muted("No figures yet: they need a few more decisions of both kinds.")];
  const cell = (one) => (one ? [one.value.toFixed(2), h("small", {}, `${one.low.toFixed(2)}–${one.high.toFixed(2)}`)] : "–");
  const rows = methods.map((method) => [method.name, ...Object.keys(FIGURES).map((key) => cell(method[key]))]);
  const toggle = () => {
    if (!compared.delete(kind)) compared.add(kind);
    draw();
  };
  const compare = h("button", { class: "quiet", "data-key": kind, "aria-expanded": compared.has(kind), onclick: toggle }, "Compare with other methods");
  const figures = table(SAMPLES[kind], ["Method", ...Object.values(FIGURES)], compared.has(kind) ? rows : rows.slice(0, 1));
  return [title, muted(meaning, " Intervals are 95%."), figures, compare];
}

function lfTable({ lfs }) {
  const share = (value) => (value === null ? "–" : percent(value));
  const several = Object.keys(state.overview?.task.criteria ?? {}).length > 1;
  const working = lfs.filter((lf) => lf.looked);
  const rows = working.map((lf) => [
    [lf.name, several && h("small", {}, ` ${lf.criterion}`)],
    share(lf.coverage),
    share(lf.overlaps),
    share(lf.conflicts),
    share(lf.estimated_accuracy),
    lf.labelled ? [share(lf.observed_accuracy), h("small", {}, `of ${number(lf.labelled)}`)] : "–",
    lf.polarity.includes(1) ? signed(lf.weight_for) : "–",
    lf.polarity.includes(0) ? signed(lf.weight_against) : "–",
  ]);
  const idle = lfs.filter((lf) => !lf.looked).map((lf) => lf.name);
  const headings = ["Name", "Coverage", "Overlaps", "Conflicts", "Estimated accuracy", "Observed accuracy", "Weight for", "Weight against"];
  return [
    rows.length && muted("Estimated accuracy is for the whole collection. Observed accuracy is on the articles decided, which are seldom typical."),
    rows.length && table("Labeling functions", headings, rows),
    idle.length && muted(`Not trained yet, or with nothing to look at: ${idle.join(", ")}.`),
  ];
}

addEventListener("resize", draw);
