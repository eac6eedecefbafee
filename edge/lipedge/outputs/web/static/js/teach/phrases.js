// The teaching view: the phrase book, with its search, its groups and its forecast.

import { bookRequest, device } from "../device.js";
import { byId, fill, icon, make, matches, onSubmit, setText, words } from "../dom.js";
import { asSentence, attempt, toast } from "../notices.js";
import { goTo } from "../sheets.js";
import { currentView, onView } from "../views.js";
import { openEditor } from "./edit.js";
import { openRecorder } from "./recorder.js";
import { openReplay } from "./replay.js";
import {
  currentReview,
  forecastLine,
  onReview,
  percent,
  refreshReview,
  warning,
} from "./review.js";
import {
  lacksTakes,
  recordButton,
  recordMissing,
  reviewed,
  takeButtons,
  takeCount,
} from "./takes.js";

const MANY = 6; // From this many phrases on, there is a search, and each takes less room.

let group = null; // the one on show; null for all

export function showGroup(name) {
  group = name;
  byId("search").value = "";
  render();
}

function card(phrase) {
  const { id, text, intent, command, forecast, wakes } = phrase;
  const notes = [wakes && "wake phrase", !command && "part of a pattern", intent].filter(Boolean);
  const edit = { "aria-label": "Edit", onclick: () => openEditor(id) };
  return make(
    "li.card.phrase",
    {},
    make(
      "div.about",
      {},
      make("h3", {}, words(text)),
      make(
        `p.small.${lacksTakes(phrase) ? "soft" : "enough"}`,
        {},
        takeCount(phrase),
        ...notes.map((note) => make("span.soft", {}, ` · ${note}`)),
      ),
    ),
    make("button.button.round.quiet.edit", edit, icon("edit")),
    forecast && forecastLine(forecast),
    takeButtons(phrase),
    recordButton(phrase),
  );
}

function negativesCard(negatives) {
  const how = "Optional: talk, smile or chew, so that it learns to ignore that.";
  return make(
    "li.card.phrase",
    {},
    make("div.about", {}, make("h3", {}, "Not a command"), make("p.soft.small", {}, how)),
    takeButtons(negatives),
    recordButton(negatives),
  );
}

function groupChip({ name, count, current }) {
  const attributes = { "aria-pressed": current, onclick: () => showGroup(name) };
  const parts = [words(name ?? "All"), make("span.count", {}, `${count}`)];
  return make("li", {}, make("button.button.on-page", attributes, ...parts));
}

/** The device names a take by its id. The page numbers each phrase's takes from 1. */
function located(advice) {
  const { phrases, negatives } = device.book;
  const all = [...phrases, { text: null, takes: negatives }];
  const phrase = all.find(({ takes }) => takes.includes(advice.take));
  if (!phrase) return { ...advice, take: null };
  const { take: id } = advice;
  const fault = currentReview().bad_takes[id];
  return { take: { id, text: phrase.text, number: phrase.takes.indexOf(id) + 1, fault } };
}

function badTake(take) {
  const text = `Take ${take.number} of “${take.text ?? "Not a command"}” ${take.fault}.`;
  const replay = make("button.link.small", { onclick: () => openReplay(take) }, "Replay it");
  return make("li", {}, warning(`${text} Delete it, and record another.`), replay);
}

function damagedTake({ id, name }) {
  const onclick = () => attempt(() => bookRequest("remove_take", { take: id }));
  const text = asSentence(`${name} is damaged, and is left out. Record another.`);
  return make("li", {}, warning(text), make("button.link.small", { onclick }, "Delete it"));
}

function advice({ text, phrases, take, damaged }) {
  if (damaged) return damagedTake(damaged);
  if (take) return badTake(take);
  const onclick = () => openRecorder(phrases.map((id) => ({ id, more: 1 })));
  const again = phrases.length && make("button.link.small", { onclick }, "Record again");
  return make("li", {}, warning(text), again);
}

function overview({ forecast, warnings }) {
  const figure = (share, when) =>
    make("p", {}, make("strong", {}, percent(share)), make("span.soft.small", {}, when));
  return make(
    "div",
    {},
    forecast &&
      make(
        "div.figures",
        {},
        make("p.small", {}, "Expected to be obeyed"),
        figure(forecast.now, "now"),
        figure(forecast.another_day, "another day"),
      ),
    warnings.length && make("ul.warnings", {}, ...warnings.map(advice)),
  );
}

function renderGroups(phrases) {
  const names = [...new Set(phrases.map((phrase) => phrase.group).filter(Boolean))].sort();
  if (!names.includes(group)) group = null;
  const count = (name) => phrases.filter((phrase) => !name || phrase.group === name).length;
  const chips = [null, ...names].map((name) => ({
    name,
    count: count(name),
    current: name === group,
  }));
  fill(byId("groups"), chips, groupChip);
  fill(byId("group-names"), names, (value) => make("option", { value }));
  byId("groups").hidden = !names.length;
}

function render() {
  if (currentView() !== "teach") return;
  const { phrases, negatives, damaged } = device.book;
  const { forecast, warnings: ofReview } = currentReview();
  const warnings = [...damaged.map((take) => ({ damaged: take })), ...ofReview.map(located)];
  const many = phrases.length >= MANY;
  const query = many ? byId("search").value.trim() : "";
  renderGroups(phrases);
  // Newest first, so that the one just added lies under the field.
  const listed = phrases
    .filter((phrase) => !group || phrase.group === group)
    .filter((phrase) => matches(query, phrase.text, phrase.group, phrase.intent))
    .reverse();
  const cards = listed.map((each) => ({
    ...reviewed(each),
    wakes: each.text === device.status.wake,
  }));
  fill(byId("phrases"), cards, card);
  byId("phrases").classList.toggle("dense", many);
  byId("search").hidden = !many;
  byId("no-match").hidden = listed.length > 0 || !query;
  const missing = listed.filter(lacksTakes).length;
  setText(byId("record-missing"), missing > 1 && `Record the ${missing} that need takes`);
  byId("record-missing").onclick = () => recordMissing(listed);
  fill(byId("forecast"), [{ forecast, warnings }], overview);
  byId("forecast").hidden = Boolean(query) || (!forecast && !warnings.length);
  const notCommands = reviewed({ id: null, text: null, takes: negatives });
  fill(byId("negatives"), phrases.length && !query ? [notCommands] : [], negativesCard);
  byId("try").hidden = Boolean(query) || phrases.every(lacksTakes);
  byId("advice").hidden = phrases.length >= 3;
  refreshReview();
}

async function add(text) {
  if (/[{}]/.test(text)) {
    await bookRequest("add_pattern", { text });
    goTo("patterns");
  } else {
    const { added, existing } = await bookRequest("add_phrases", { texts: [text], group });
    const [{ id, text: known } = {}] = existing;
    if (added.length) showGroup(group);
    else toast(`You have “${known}” already.`, () => openEditor(id), "Open it");
  }
  byId("add-phrase").reset();
}

onSubmit(byId("add-phrase"), ({ text }) => attempt(() => add(text)));
byId("search").oninput = render;
byId("recorder").addEventListener("close", render);
byId("settings").addEventListener("close", render);
onView(render);
onReview(render);
