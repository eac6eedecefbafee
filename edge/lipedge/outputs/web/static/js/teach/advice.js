// The forecast for the whole book in one line, which opens to show what can be improved.

import { device, phraseById } from "../device.js";
import { byId, counted, fill, icon, listed, make, quoted } from "../dom.js";
import { asSentence, attempt } from "../notices.js";
import { negativesName } from "../wording.js";
import { edit } from "./changes.js";
import { openReword } from "./edit.js";
import { openRecorder } from "./recorder.js";
import { openReplay } from "./replay.js";
import { currentReview, forecastText } from "./review.js";

const MOST_NAMED = 4;

/** `actions` are [label, what it does]. */
function advice(text, ...actions) {
  const buttons = actions.map(([label, onclick]) => make("button.link.small", { onclick }, label));
  const warning = make("p.warning", {}, icon("warn"), make("span", {}, text));
  return make("li", {}, warning, make("div.actions", {}, ...buttons));
}

/** The device names a take by its id. The page numbers each phrase's takes from 1. */
function located(id) {
  const { phrases, negatives } = device.book;
  const all = [...phrases, { text: null, takes: negatives }];
  const phrase = all.find(({ takes }) => takes.includes(id));
  const fault = currentReview().bad_takes[id];
  const title = `Recording ${phrase?.takes.indexOf(id) + 1}`;
  return phrase && { id, text: phrase.text, title, fault };
}

function row({ damaged, take, phrases, alike }) {
  if (damaged) {
    const remove = () => attempt(() => edit("remove_take", { take: damaged.id }));
    const text = asSentence(`${damaged.name} is damaged, and is left out. Record another.`);
    return advice(text, ["Delete it", remove]);
  }
  if (take) {
    const name = `${take.title} of ${quoted(take.text ?? negativesName())}`;
    const text = `${name} ${take.fault}. Delete it, and record another.`;
    return advice(text, ["Play it", () => openReplay(take)]);
  }
  const names = phrases.slice(0, MOST_NAMED).map(({ text }) => quoted(text));
  if (phrases.length > MOST_NAMED) names.push(`${phrases.length - MOST_NAMED} more`);
  if (alike) {
    const reword = ({ id, text }) => [`Say ${quoted(text)} differently`, () => openReword(id)];
    const own = phrases.filter(({ shared }) => !shared);
    return advice(`${listed(names)} look alike on the lips.`, ...own.map(reword));
  }
  const again = () => openRecorder(phrases.map(({ id }) => ({ id, another: true })));
  return advice(`${listed(names)} will often be “not sure”.`, ["Record again", again]);
}

export function showAdvice(wanted) {
  const { forecast, warnings } = currentReview();
  const damaged = device.book.damaged.map((take) => ({ damaged: take }));
  const current = warnings
    .map(({ take, phrases, alike }) => {
      if (take !== null) return { take: located(take) };
      return { alike, phrases: phrases.map(phraseById).filter(Boolean) };
    })
    .filter(({ take, phrases, alike }) => take || phrases?.length > Number(alike));
  const rows = [...damaged, ...current];
  fill(byId("warnings"), rows, row);
  const summary = [forecast && forecastText(forecast), rows.length];
  fill(byId("review-summary"), [summary], ([text, count]) =>
    make("span", {}, text, " ", count && make("span.urgent", {}, `${counted(count, "tip")}`)),
  );
  byId("review").hidden = !wanted || (!forecast && !rows.length);
  byId("review").classList.toggle("empty", !rows.length);
  if (damaged.length) byId("review").open = true;
}
