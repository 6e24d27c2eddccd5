// What was typed for articles and is not saved, so that neither a look elsewhere nor a reload loses it.

import { tab } from "./api.js";

const KEPT = 200;
const read = () => new Map(JSON.parse(tab.drafts || "[]"));
const write = (drafts) => (tab.drafts = JSON.stringify([...drafts].slice(-KEPT)));
// A settlement is not the settler's own opinion, and has a draft of its own.
const nameOf = (card) => JSON.stringify([tab.reviewer, card.id, card.in_conflict, card.stage]);
const marks = (answers) => JSON.stringify(Object.entries(answers).filter(([, one]) => one !== undefined).sort());

export const draftOf = (card) => read().get(nameOf(card)) ?? { note: card.own_note, answers: { ...card.own_labels } };
export const isEdited = (card, { note, answers }) => note.trim() !== card.own_note || marks(answers) !== marks(card.own_labels);

export function keep(card, draft) {
  const drafts = read();
  drafts.delete(nameOf(card));
  if (draft && isEdited(card, draft)) drafts.set(nameOf(card), draft);
  write(drafts);
}

export function rename(earlier) {
  write([...read()].map(([name, draft]) => {
    const [reviewer, ...rest] = JSON.parse(name);
    return [JSON.stringify([reviewer === earlier ? tab.reviewer : reviewer, ...rest]), draft];
  }));
}
