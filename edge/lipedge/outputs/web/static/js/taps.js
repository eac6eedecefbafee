// Sees that a tap reaches the control that it was meant for.

const DOUBLE_MS = 500;
const NEAR = 40; // pixels
// Two quick taps on one of these are meant: they select a word, or switch on and off again.
const REPEATABLE = "label, input, textarea, select, summary, .hold";

let last = null;

// The second tap of a double tap is ignored. The first has usually changed what is under the finger.
function isSecondTap({ timeStamp, clientX: x, clientY: y, target }) {
  if (!last || timeStamp - last.time > DOUBLE_MS) return false;
  const sameControl = last.control?.contains(target);
  return !sameControl && Math.hypot(x - last.x, y - last.y) < NEAR;
}

function ignore(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

let ignoring = false; // from the press of a second tap until its click

addEventListener("pointerdown", (event) => (ignoring = isSecondTap(event)) && ignore(event), {
  capture: true,
});
addEventListener(
  "click",
  (event) => {
    const { detail, timeStamp: time, clientX: x, clientY: y, target } = event;
    if (detail === 0) return; // a key, or a screen reader
    if (ignoring) ignore(event);
    else last = { time, x, y, control: target.closest(REPEATABLE) };
    ignoring = false;
  },
  { capture: true },
);

const LONGEST_TAP_MS = 2000;
const CLICK_MS = 100; // from lifting a finger to its click, if it gives one

let held = null; // while a button is being tapped: the actions that wait

/** Do `action` now, or when the tap under way has ended. It might move or replace the button. */
export function outsideTaps(action) {
  if (held) held.push(action);
  else action();
}

function releaseIn(ms) {
  const actions = held;
  setTimeout(() => {
    if (!actions || held !== actions) return;
    held = null;
    for (const action of actions) action();
  }, ms);
}

function beginTap({ target, button, isPrimary }) {
  const control = target.closest("button:enabled:not(.hold), a, label");
  if (held || !control || button !== 0 || !isPrimary) return;
  held = [];
  releaseIn(LONGEST_TAP_MS);
}

addEventListener("pointerdown", beginTap, { capture: true });
addEventListener("pointerup", () => releaseIn(CLICK_MS));
for (const end of ["click", "pointercancel"]) addEventListener(end, () => releaseIn(0));

// An Enter key that is still held would press the button that its first press moved the focus to.
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
