// Shows an article’s full text, and attaches PDFs. A page comes as a picture, so nothing in a PDF can run.

import { browser, download, request, send, state, tab } from "./api.js";
import { $, counted, fill, h, muted, onSubmit, problem } from "./dom.js";

const MAX_PDF_BYTES = 100_000_000;
const loaders = new WeakMap();
const nearby = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((one) => one.isIntersecting)) {
    nearby.unobserve(target);
    loaders.get(target)();
  }
}, { rootMargin: "1000px" });

/** `reload` shows the article again once its PDF has changed. */
export function fullText(card, reload) {
  nearby.disconnect();
  const [result, body] = [h("div", { role: "status" }), h("div", { class: "leaves" })];
  const attempt = (action) => () => action().catch((error) => fill(result, problem(`Not done: ${error.message}.`)));
  const picker = h("input", { type: "file", accept: ".pdf", hidden: "", id: "own-pdf", onchange: async ({ target }) => {
    fill(result, muted("Reading the file…"));
    const { problem: trouble } = await attach(target.files[0], { id: card.id });
    if (trouble) fill(result, problem(`${target.files[0].name} was not attached: ${trouble}.`));
    else reload();
    target.value = "";
  } });
  const button = (text, onclick) => h("button", { onclick }, text);
  const draw = () => {
    const asText = !card.pdf || (browser.fullText === "text" && card.sections.length);
    toggle.textContent = asText ? "Show the pages" : "Show as text";
    fill(body, asText ? card.sections.map(section) : Array.from({ length: card.pdf.pages }, (_, at) => page(card, at + 1)));
  };
  const toggle = button("", () => draw((browser.fullText = browser.fullText === "text" ? "" : "text")));
  draw();
  return h("section", { class: "full-text", "aria-label": "Full text" },
    h("div", { class: "toolbar" },
      h("h2", { dir: "auto" }, card.pdf ? `${card.pdf.name} · ${counted(card.pdf.pages, "page")}` : "No PDF yet"),
      card.pdf && card.sections.length && toggle,
      card.pdf && button("Download", attempt(() => download("pdf", { id: card.id }, card.pdf.name))),
      button(card.pdf ? "Replace" : "Attach its PDF", () => picker.click()),
      card.pdf && button("Remove", attempt(() => send("pdf/remove", { id: card.id }).then(reload))),
      picker),
    result,
    body);
}

const section = ([name, text]) => h("div", { class: "abstract" }, name && h("h2", {}, name), h("p", { dir: "auto" }, text));

function page(card, number) {
  const canvas = h("canvas", { role: "img", "aria-label": `Page ${number}`, width: 1000, height: 1400 });
  loaders.set(canvas, async () => {
    try {
      const picture = await createImageBitmap(await (await request(`pdf/pages/${number}`, { reviewer: tab.reviewer, id: card.id })).blob());
      Object.assign(canvas, { width: picture.width, height: picture.height }).getContext("2d").drawImage(picture, 0, 0);
      canvas.dataset.drawn = "";
    } catch (error) {
      canvas.replaceWith(problem(`Page ${number} cannot be shown: ${error.message}.`));
    }
  });
  nearby.observe(canvas);
  return canvas;
}

async function attach(file, query = {}) {
  if (file.size > MAX_PDF_BYTES) return { problem: `it is larger than ${MAX_PDF_BYTES / 1e6} MB, which is the limit` };
  try {
    return await (await request("pdf", { reviewer: tab.reviewer, name: file.name, ...query }, { method: "POST", body: file })).json();
  } catch (error) {
    return { problem: error.message };
  }
}

onSubmit($("attach-dialog"), async (form) => {
  const inFolder = [...form.elements.folder.files].filter(({ name }) => /^[^.].*\.pdf$/i.test(name));
  const [files, lines] = [[...form.elements.files.files, ...inFolder], []];
  let attached = 0;
  for (const [at, file] of files.entries()) {
    fill($("attach-result"), muted(`Reading ${at + 1} of ${files.length}…`), lines);
    const { problem: trouble, has_text: hasText } = await attach(file);
    attached += !trouble;
    if (trouble) lines.push(problem(`${file.name} was not attached: ${trouble}.`));
    else if (!hasText) lines.push(muted(`${file.name} has no text to search, as in a scan.`));
  }
  const hint = attached < files.length && muted("To attach one by hand, open its article’s full text.");
  fill($("attach-result"), h("p", {}, h("b", {}, `Attached ${attached} of ${counted(files.length, "PDF")}.`)), lines, hint);
  form.reset();
  $("attach-dialog").dispatchEvent(new Event("attached"));
  state.refresh();
});

$("attach-button").addEventListener("click", () => $("attach-dialog").showModal());
