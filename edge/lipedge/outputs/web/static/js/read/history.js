// The earlier lines, under the large one.

import { markedText, timeOf } from "../captions.js";
import { device, link } from "../device.js";
import { byId, fill, icon, make, quoted, words } from "../dom.js";
import { attempt } from "../notices.js";
import { isVoice } from "../settings.js";
import { transcript } from "../transcript.js";
import { negativesName } from "../wording.js";
import { openCorrection } from "./correct.js";
import { onStage, sayByHand } from "./stage.js";

function row({ line, voice, named }) {
  const { text, correction, correctable, profile } = line;
  const lesson = correction && ["Taught as ", words(quoted(correction.text ?? negativesName()))];
  const unsure = line.asks ? words(`Asked about ${quoted(line.best)}`) : "Not sure";
  const parts = [
    make(
      "span.texts",
      {},
      make(`span.words.${text ? "" : "unsure"}`, {}, text ? markedText(line) : unsure),
      lesson && make("span.lesson.small", {}, ...lesson),
    ),
    named && make("span.tag", {}, words(profile)),
    timeOf(line),
  ];
  const meant = correction ? correction.text : text;
  const correctIt = { onclick: () => openCorrection(line), "aria-label": "Correct it" };
  return make(
    "li.with-tools",
    {},
    voice && meant
      ? make("button.line", { onclick: () => sayByHand(meant) }, icon("speak"), ...parts)
      : make("div.line", {}, ...parts),
    correctable && make("button.button.round.quiet", correctIt, icon("edit")),
  );
}

onStage((staged) => {
  const lines = transcript.lines.filter(({ id }) => id !== staged).reverse();
  const look = { voice: isVoice(), named: device.books.length > 1 };
  const rows = lines.map((line) => ({ line, ...look }));
  fill(byId("history"), rows, row);
  byId("earlier").hidden = !transcript.lines.length;
  byId("history").hidden = !lines.length;
});
byId("clear").onclick = () => attempt(() => link.request("clear_history"));
