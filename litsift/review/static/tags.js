// The tags of the article that is shown.

import { send, state } from "./api.js";
import { $, fill, h, onSubmit, problem } from "./dom.js";

let card = null;

export function showTags(shown) {
  card = shown;
  $("tags").hidden = !card;
  fill($("tag-list"), card?.tags.map((name) =>
    h("li", {}, h("button", { class: "pill", dir: "auto", "aria-label": `Remove the tag ${name}`, onclick: () => change(name, true) }, `${name} ×`))));
}

export const beginTag = () => $("tag-form").elements.tag.focus();

async function change(name, remove) {
  const own = card;
  try {
    await send("tags", { id: own.id, name, remove });
  } catch (error) {
    return $("tag-list").append(h("li", {}, problem(`Not changed: ${error.message}.`)));
  }
  own.tags = [...own.tags.filter((one) => one.toLowerCase() !== name.toLowerCase()), ...(remove ? [] : [name])];
  showTags(card);
  state.refresh();
}

onSubmit($("tag-form"), async ({ elements: { tag } }) => {
  const name = tag.value.trim();
  tag.value = "";
  tag.blur();
  await change(name, false);
});
$("tag-form").addEventListener("keydown", ({ key, target }) => key === "Escape" && target.blur());
