// The recorder's guide to framing and light. A point is ticked while the picture meets it.

import { byId, fill, icon, make } from "../dom.js";
import { onSight } from "../watch.js";

// Each point, and the hints that say it is not met.
const POINTS = [
  ["Keep the camera still, level with your face.", ["turned_away"]],
  ["Show your whole face, within arm's length.", ["too_far", "covered", "out_of_view", "no_mouth"]],
  ["Face the light, with no window behind you.", ["too_dark"]],
];
const MARKS = {
  met: ["check", "Good: "],
  unmet: ["warn", "Not yet: "],
  unknown: ["dot", ""],
};

function point([text, verdict]) {
  const [name, spoken] = MARKS[verdict];
  return make(`li.${verdict}`, {}, icon(name), make("span.unseen", {}, spoken), text);
}

onSight(({ hints, mouth }) => {
  const points = POINTS.map(([text, faults]) => {
    if (hints.some(({ name }) => faults.includes(name))) return [text, "unmet"];
    return [text, mouth ? "met" : "unknown"];
  });
  fill(byId("guide"), points, point);
});
