// Records takes: after a countdown and until the lips are still, or while a button is held.
// The device keeps the time and saves the take. This only asks for one, and shows how it goes.

import { bookRequest, device, link, PAGE_ID, phraseById } from "../device.js";
import { byId } from "../dom.js";
import { onHold } from "../hold.js";
import { asSentence, toast } from "../notices.js";
import { onSetting, settings } from "../settings.js";
import { openSheet } from "../sheets.js";
import { onSight } from "../watch.js";

export const TAKES_WANTED = 3;

const SAVED_MS = 700;
const NEXT_PHRASE_MS = 1200; // to read the next phrase before its countdown

const sheet = byId("recorder");

let queue = []; // what to record, as `openRecorder` describes it, each with the `goal` of takes
let at = 0;
let run = null; // the AbortController of the takes under way
let saved = false; // whether to show that a take has just been saved
let failure = "";
let sight = { obstacle: "", blocked: false };

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const takesOf = (id) => (id === null ? device.book?.negatives : phraseById(id)?.takes)?.length ?? 0;
const isComplete = ({ id, goal }) => takesOf(id) >= goal;
const isTalk = ({ id, oppositeOf }) => id === null && !oppositeOf;

/** What the user is to say, or null if that is up to them. */
function textOf({ id, oppositeOf }) {
  return (oppositeOf ? phraseById(oppositeOf)?.opposite : phraseById(id)?.text) ?? null;
}

function titleOf(item) {
  if (isTalk(item)) return "Not a command";
  return textOf(item) ?? `The opposite of “${phraseById(item.oppositeOf)?.text ?? ""}”`;
}

function progressOf(item) {
  const place = queue.length > 1 ? `Phrase ${at + 1} of ${queue.length} · ` : "";
  if (item.oppositeOf) return "It is kept as “not a command”, so that it is never obeyed.";
  if (isTalk(item) || isComplete(item)) return `${place}${takesOf(item.id)} recorded`;
  return `${place}Take ${takesOf(item.id) + 1}${item.isNew ? ` of ${item.goal}` : ""}`;
}

function cueOf(item) {
  const take = run && device.status.take?.page === PAGE_ID ? device.status.take : null;
  if (!take) return saved ? ["saved", "Saved"] : ["idle", ""];
  if (take.phase === "waiting") return ["waiting", "Waiting to see your mouth"];
  if (take.phase === "countdown") return ["counting", `${take.count}`];
  return ["recording", isTalk(item) ? "Talk now" : "Say it now"];
}

function render() {
  const item = queue[at];
  if (!item) return;
  const hold = settings.recording === "hold";
  const how = isTalk(item)
    ? "Talk as you would to someone beside you."
    : "Start and end with your lips closed and still.";
  const offline =
    device.state === "offline" && `${sight.obstacle} Do not rehearse until it is back.`;
  const problem = offline || (sight.blocked ? sight.obstacle : failure || sight.obstacle);
  const [phase, cue] = cueOf(item);
  // In the demo, the drawn speaker takes the cue.
  if (device.status.demo && phase === "recording" && sheet.dataset.phase !== phase) {
    link.request("say", { text: textOf(item) ?? "" }).catch(() => {});
  }
  sheet.dataset.phase = phase;
  if (byId("cue").textContent !== cue) byId("cue").textContent = cue;
  byId("recorder-title").textContent = titleOf(item);
  byId("recorder-count").textContent = progressOf(item);
  byId("recorder-hint").textContent = problem || how;
  byId("recorder-hint").classList.toggle("urgent", Boolean(problem));
  byId("record-hold").hidden = !hold;
  byId("record-start").hidden = hold;
  byId("record-start").textContent = run ? "Stop" : "Start";
  byId("record-start").disabled = byId("record-hold").disabled = sight.blocked;
  byId("record-next").hidden = at === queue.length - 1;
}

/** Resolves when the take has been saved. */
async function recordTake(held, signal) {
  const item = queue[at];
  const until = isTalk(item) ? "time" : "still"; // Talk need not end in stillness.
  const plan = held ? { countdown: null, until: "told" } : { until };
  saved = false;
  render();
  await bookRequest("record_take", { phrase: item.id, ...plan });
  signal.throwIfAborted();
  saved = true;
  render();
}

async function countTakes(signal) {
  for (;;) {
    await recordTake(false, signal);
    await sleep(SAVED_MS);
    signal.throwIfAborted();
    if (!isComplete(queue[at])) continue;
    if (at === queue.length - 1) return sheet.close();
    [at, saved] = [at + 1, false];
    render();
    await sleep(NEXT_PHRASE_MS);
    signal.throwIfAborted();
  }
}

async function holdTake(signal) {
  await recordTake(true, signal);
  if (isComplete(queue[at]) && at < queue.length - 1) at++;
}

async function start(takes) {
  const { signal } = (run = new AbortController());
  failure = "";
  try {
    await takes(signal);
  } catch (error) {
    if (!signal.aborted) failure = asSentence(error.message);
  }
  if (!signal.aborted) run = null;
  render();
}

function stop() {
  // If this cannot be sent, the device has dropped the take along with the connection.
  if (run) link.request("cancel_take").catch(() => {});
  run?.abort();
  [run, saved] = [null, false];
  holding.letGo();
  render();
}

const holding = onHold(byId("record-hold"), {
  start: () => run || start(holdTake),
  end: () => run && link.request("end_take", { at_rest: !isTalk(queue[at]) }).catch(() => {}),
});

// People rehearse while the sheet is open, and that must not open the car's window.
const rehearse = () => link.request("rehearse", { on: sheet.open }).catch(() => {});

/** Lips show a phrase and its opposite much alike, so one example of that is worth having. */
function offerOpposite() {
  const [{ id, isNew }] = queue;
  const { opposite, command } = phraseById(id) ?? {};
  const known = device.book?.phrases.some(({ text }) => text.toLowerCase() === opposite);
  if (queue.length > 1 || !isNew || !isComplete(queue[0]) || !opposite || !command || known) return;
  const record = () => openRecorder([{ id: null, oppositeOf: id }]);
  toast(`Record “${opposite}” too, so that it is not obeyed?`, record, "Record it");
}

/**
 * Each item has a phrase's `id`, or null for "not a command". `more` is how many takes to add; by
 * default, as many as it lacks. `oppositeOf` is the phrase whose opposite is to be said.
 */
export function openRecorder(items) {
  queue = items.map((item) => {
    const had = takesOf(item.id);
    const isNew = item.id !== null && !item.more && had < TAKES_WANTED;
    return { ...item, isNew, goal: isNew ? TAKES_WANTED : had + (item.more ?? 1) };
  });
  [at, failure, saved] = [0, "", false];
  render();
  openSheet("recorder");
  rehearse();
}

byId("record-start").onclick = () => (run ? stop() : start(countTakes));
byId("record-next").onclick = () => {
  [at, failure] = [at + 1, ""];
  stop();
};
sheet.addEventListener("close", () => {
  if (sheet.open) return; // It has been opened again since.
  stop();
  rehearse();
  offerOpposite();
});
document.addEventListener("visibilitychange", () => sheet.close());
onSetting((name) => name === "recording" && stop());
onSight((now) => {
  if (now.obstacle && now.obstacle !== sight.obstacle) failure = ""; // the newest problem is shown
  sight = now;
  if (now.blocked && run) stop();
  render();
});
link.on("books", render);
link.on("open", rehearse);
