// Records a list of phrases in rounds, one take of each in a round. A take follows a countdown and
// ends when the lips are still, or lasts while a button is held. The device keeps the time and
// saves the take. This only asks for one, and shows how it goes.

import "./guide.js";
import { camera, startCamera } from "../camera/camera.js";
import { selfView } from "../camera/card.js";
import { bookRequest, device, link, PAGE_ID, phraseById } from "../device.js";
import { byId, counted, quoted, sameWords } from "../dom.js";
import { onHold } from "../hold.js";
import { asSentence, attempt, hideToast, toast } from "../notices.js";
import { onSetting, settings } from "../settings.js";
import { goTo, openSheet } from "../sheets.js";
import { onSight } from "../watch.js";
import { negativesName } from "../wording.js";
import { edit } from "./changes.js";

export const TAKES_WANTED = 3;

const TRIES = 3; // in a row. Then it stops, as the speaker may have left or be talking to someone.
const FAILURE_MS = 2000; // to read why a take failed
const BREAK_MS = 4000; // between two rounds

const sheet = byId("recorder");

let items = []; // as `openRecorder` describes them
let steps = []; // each with its `item`, its `round` and, once it is recorded, its `take`
let at = 0;
let run = null; // the AbortController of the takes under way
let resting = false; // between two rounds
let failure = "";
let sight = { obstacle: "", blocked: false };

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const takesOf = ({ id }) => phraseById(id)?.takes.length ?? 0;
const isTalk = ({ id, oppositeOf }) => id === null && !oppositeOf;
const recorded = () => steps.filter(({ take }) => take);
const isUsable = () => items.length > 1 && recorded().length > 0 && items.every(takesOf);

/** What the user is to say, or null if that is up to them. */
function textOf({ id, oppositeOf, wording }) {
  return wording ?? (oppositeOf ? phraseById(oppositeOf)?.opposite : phraseById(id)?.text) ?? null;
}

function titleOf(item) {
  if (resting) return "Ready to use";
  if (isTalk(item)) return negativesName();
  return textOf(item) ?? `The opposite of “${phraseById(item.oppositeOf)?.text ?? ""}”`;
}

function showPlace({ item, round }) {
  const rounds = steps.at(-1).round;
  const peers = items.length > 1 ? steps.filter((step) => step.round === round) : steps;
  const place = peers.indexOf(steps[at]);
  const text =
    items.length > 1
      ? `Phrase ${place + 1} of ${peers.length}${rounds > 1 ? ` · Round ${round} of ${rounds}` : ""}`
      : `Recording ${rounds > 1 ? `${round} of ${rounds}` : takesOf(item) + 1}`;
  byId("recorder-count").textContent = item.id === null ? "It learns to ignore this." : text;
  Object.assign(byId("recorder-progress"), { max: peers.length, value: place });
  byId("recorder-progress").hidden = steps.length < 2;
}

function cueOf(item) {
  const take = run && device.status.take?.page === PAGE_ID ? device.status.take : null;
  if (resting) return ["resting", "Take a breath"];
  if (!take) return ["idle", ""];
  if (take.phase === "waiting") return ["waiting", "Waiting to see your mouth"];
  if (take.phase === "countdown") return ["counting", `${take.count}`];
  return ["recording", isTalk(item) ? "Talk now" : "Say it now"];
}

function adviceFor(item) {
  if (resting) return "Another round follows. It makes mistakes rarer.";
  if (isTalk(item)) return "Talk as you would to someone beside you.";
  const last = steps[at - 1];
  if (last?.take) return `Saved ${quoted(textOf(last.item))}.`;
  return "Mouth it as you usually will. Start and end with your lips closed.";
}

function render() {
  if (!steps[at]) return;
  const { item } = steps[at];
  const hold = settings.recording === "hold";
  const offline =
    device.state === "offline" && `${sight.obstacle} Do not rehearse until it is back.`;
  const problem = offline || (sight.blocked ? sight.obstacle : failure || sight.obstacle);
  const needsCamera = device.status.browser_camera && sight.blocked && !offline && !camera.stream;
  const [phase, cue] = cueOf(item);
  // In the demo, the drawn speaker takes the cue.
  if (device.status.demo && phase === "recording" && sheet.dataset.phase !== phase) {
    link.request("say", { text: textOf(item) ?? "" }).catch(() => {});
  }
  sheet.dataset.phase = phase;
  sheet.classList.toggle("busy", Boolean(run));
  showPlace(steps[at]);
  const hint = needsCamera ? camera.message || "The camera is off." : problem || adviceFor(item);
  const texts = { cue, "recorder-title": titleOf(item), "recorder-hint": hint };
  for (const [id, text] of Object.entries(texts)) {
    if (byId(id).textContent !== text) byId(id).textContent = text; // or it is announced again
  }
  byId("recorder-hint").classList.toggle("urgent", Boolean(problem));
  byId("recorder-setup").hidden = Boolean(run && !hold) || recorded().length > 0;
  byId("record-camera").hidden = !needsCamera;
  byId("record-hold").hidden = needsCamera || !hold;
  byId("record-start").hidden = needsCamera || hold;
  byId("record-start").textContent = run ? "Stop" : recorded().length ? "Go on" : "Start";
  byId("record-start").disabled = byId("record-hold").disabled = sight.blocked;
  byId("record-redo").hidden = !steps[at - 1]?.take;
  byId("record-skip").hidden = items.length < 2 || needsCamera;
  byId("record-done").hidden = !isUsable();
}

/** Resolves when the take has been saved. */
async function recordTake(held, signal) {
  const step = steps[at];
  const { id, wording } = step.item;
  const until = isTalk(step.item) ? "time" : "still"; // Talk need not end in stillness.
  const plan = held ? { countdown: null, until: "told" } : { until };
  step.take = await bookRequest("record_take", { phrase: wording ? { text: wording } : id, ...plan });
  failure = "";
  if (signal.aborted && steps[at] !== step) return;
  await advance();
}

async function advance() {
  if (at < steps.length - 1) return render(at++);
  if (items[0].wording) return useWording(items[0], recorded());
  if (isUsable()) goTo("read");
  else sheet.close();
}

function useWording({ id, wording }, done) {
  const fields = { phrase: id, takes: done.map(({ take }) => take) };
  return edit("reword_phrase", fields, `It is ${quoted(wording)} from now on.`);
}

async function countTakes(signal) {
  for (let tries = 1; sheet.open && !signal.aborted; ) {
    const { round } = steps[at];
    try {
      await recordTake(false, signal);
      tries = 1;
    } catch (error) {
      if (signal.aborted || steps[at].take || tries++ === TRIES) throw error;
      failure = `${asSentence(error.message)} Once more.`;
      render();
      await sleep(FAILURE_MS);
    }
    if (!signal.aborted && steps[at].round > round && isUsable()) {
      render((resting = true));
      await sleep(BREAK_MS);
      if (!signal.aborted) render((resting = false));
    }
  }
}

async function start(takes) {
  const { signal } = (run = new AbortController());
  failure = "";
  render();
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
  [run, resting] = [null, false];
  holding.letGo();
  render();
}

/** Stop, go to another step, and go on if the countdown was running. */
async function move(go) {
  const wasCounting = run && settings.recording !== "hold";
  stop();
  failure = "";
  await attempt(go);
  if (wasCounting && sheet.open) start(countTakes);
  else render();
}

async function redo() {
  const last = steps[at - 1];
  if (!last.item.wording) await bookRequest("remove_take", { take: last.take });
  last.take = null;
  at = steps.indexOf(last);
}

const holding = onHold(byId("record-hold"), {
  start: () => run || start((signal) => recordTake(true, signal)),
  end: () => run && link.request("end_take", { at_rest: !isTalk(steps[at].item) }).catch(() => {}),
});

// People rehearse while the sheet is open, and that must not open the car's window.
const rehearse = () => link.request("rehearse", { on: sheet.open }).catch(() => {});

/** Say what has come of it, and offer what may follow. */
function conclude() {
  const [item, done] = [items[0], recorded()];
  if (item.wording) {
    if (!done.length || done.length === steps.length) return;
    const use = `Use ${counted(done.length, "new recording")}`;
    return toast("The phrase is as it was.", () => useWording(item, done), use);
  }
  if (items.length > 1) return;
  // Lips show a phrase and its opposite much alike, so one example of that is worth having.
  const { opposite, command } = phraseById(item.id) ?? {};
  const completed = done.at(-1)?.round === TAKES_WANTED;
  const known = opposite && device.book.phrases.some(({ text }) => sameWords(text, opposite));
  if (!completed || !opposite || !command || known) return done.length && toast("Saved.");
  const record = () => openRecorder([{ id: null, oppositeOf: item.id }]);
  toast(`Record ${quoted(opposite)} too, so that it is ignored?`, record, "Record it");
}

/** A phrase that only the shared profile has gets another id when it joins the person's own. */
async function withOwnIds(wanted) {
  const texts = wanted.map(({ id }) => phraseById(id)?.only_shared && phraseById(id).text);
  await bookRequest("add_phrases", { texts: texts.filter(Boolean), group: null });
  const idOf = (text) => device.book.phrases.find((phrase) => phrase.text === text).id;
  return wanted.map((item, at) => (texts[at] ? { ...item, id: idOf(texts[at]) } : item));
}

/**
 * Each item has a phrase's `id`, or null for "not a command". It gets the takes that it lacks, or
 * just one if it lacks none or has `another`. `oppositeOf` is the phrase whose opposite is to be
 * said. With a `wording`, that and a full set of new takes replace the phrase's own at the end.
 */
export function openRecorder(wanted) {
  if (wanted.some(({ id }) => phraseById(id)?.only_shared)) {
    return attempt(() => withOwnIds(wanted).then(openRecorder));
  }
  const roundsOf = (item) => {
    const had = item.wording ? 0 : takesOf(item);
    if (item.id === null || item.another || had >= TAKES_WANTED) return [1];
    return Array.from({ length: TAKES_WANTED - had }, (_, index) => had + index + 1);
  };
  items = wanted;
  steps = items.flatMap((item) => roundsOf(item).map((round) => ({ item, round })));
  steps.sort((a, b) => a.round - b.round);
  [at, failure] = [0, ""];
  hideToast();
  render();
  openSheet("recorder");
  rehearse();
}

byId("recorder-picture").prepend(selfView()); // It shows through while no mouth is seen.
byId("record-camera").onclick = () => startCamera({ takeOver: true });
byId("record-start").onclick = () => (run ? stop() : start(countTakes));
byId("record-redo").onclick = () => move(redo);
byId("record-skip").onclick = () => move(advance);
byId("record-done").onclick = () => goTo("read");
sheet.addEventListener("close", () => {
  if (sheet.open) return; // It has been opened again since.
  stop();
  rehearse();
  conclude();
});
document.addEventListener("visibilitychange", () => sheet.close());
onSetting((name) => name === "recording" && stop());
onSight((now) => {
  if (now.obstacle && now.obstacle !== sight.obstacle) failure = ""; // the newest problem is shown
  sight = now;
  if (now.blocked && run) stop();
  render();
});
camera.onChange(render);
link.on("books", render);
link.on("open", rehearse);
