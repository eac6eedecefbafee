// The teaching view: the phrase book, with its search and its groups.

import { device } from "../device.js";
import { byId, fill, icon, make, matches, setText, words } from "../dom.js";
import { GroupChips } from "../groups.js";
import { isVoice } from "../settings.js";
import { currentView, onView } from "../views.js";
import { negativesName } from "../wording.js";
import { openAdd } from "./add.js";
import { showAdvice } from "./advice.js";
import { openEditor } from "./edit.js";
import { forecastLine, onReview, refreshReview } from "./review.js";
import {
  lacksTakes,
  missingLabel,
  recordButton,
  recordMissing,
  reviewed,
  takeButtons,
  takeCount,
} from "./takes.js";

const MANY = 6; // From this many phrases on, there is a search.

const search = byId("search");
const groups = new GroupChips(byId("groups"), () => render((search.value = "")));

function notesOn({ id, command, needed, intent, contexts, learnt }) {
  const wakes = id === device.book.wake;
  const part = isVoice() ? "not said on its own" : "part of a pattern";
  return [
    learnt.length && `${learnt.length} learnt`,
    wakes ? "wake phrase" : !needed ? "not in use" : !command && part,
    ...(isVoice() ? [] : [intent, contexts.length && `only in ${contexts.join(", ")}`]),
  ].filter(Boolean);
}

function row(phrase) {
  const { id, text, notes, forecast, voice } = phrase;
  const edit = { "aria-label": "Edit", onclick: () => openEditor(id) };
  const count = make(`span.${lacksTakes(phrase) || !phrase.needed ? "" : "enough"}`, {}, takeCount(phrase));
  return make(
    "li.phrase",
    {},
    make(
      "div.texts",
      {},
      make("h3", {}, words(text)),
      make("p.soft.small", {}, count, ...notes.map((note) => ` · ${note}`)),
      forecast && (!voice || forecast.confused_with.length) && forecastLine(forecast),
    ),
    make("button.button.round.quiet", edit, icon("edit")),
    recordButton(phrase),
  );
}

function negativesCard(negatives) {
  const how = "Optional: talk, smile or chew, so that it learns to ignore that.";
  return make(
    "div.card.stack",
    {},
    make("div", {}, make("h3", {}, negatives.name), make("p.soft.small", {}, how)),
    make("div.row.spread", {}, takeButtons(negatives), recordButton(negatives)),
  );
}

function render() {
  if (currentView() !== "teach") return;
  const { phrases, negatives } = device.book;
  search.hidden = phrases.length < MANY;
  const query = search.hidden ? "" : search.value.trim();
  if (query) groups.open = null; // A search looks in every group.
  const listed = groups
    .show(phrases)
    .filter((phrase) => matches(query, phrase.text, phrase.group, phrase.intent));
  const rows = listed.map((each) => ({ ...reviewed(each), notes: notesOn(each), voice: isVoice() }));
  fill(byId("phrases"), rows, row);
  const none = query ? "No phrase matches." : "Two or three words are easier to read than one.";
  setText(byId("no-phrase"), !listed.length && none);
  byId("open-add").classList.toggle("primary", !phrases.length);
  setText(byId("record-missing"), missingLabel(listed, "phrase"));
  byId("record-missing").onclick = () => recordMissing(listed);
  showAdvice(!query);
  const talk = { ...reviewed({ id: null, text: null, takes: negatives }), name: negativesName() };
  fill(byId("negatives"), phrases.length && !query ? [talk] : [], negativesCard);
  refreshReview();
}

search.oninput = render;
byId("open-add").onclick = () => openAdd(groups.open);
byId("recorder").addEventListener("close", render);
byId("settings").addEventListener("close", render);
onView(render);
onReview(render);
