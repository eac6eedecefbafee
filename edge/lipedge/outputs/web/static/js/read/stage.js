// What has just been said, large. It can be repeated, and shown full screen.

import { announce } from "../announce.js";
import { markedText, questionText, timeOf, unsureTitle } from "../captions.js";
import { device, link } from "../device.js";
import { byId, fill, icon, make, words } from "../dom.js";
import { fitText } from "../fit.js";
import { attempt, complain } from "../notices.js";
import { isVoice, onSetting, settings } from "../settings.js";
import { goTo, keepOnTop, openSheet, topSheet } from "../sheets.js";
import { transcript } from "../transcript.js";
import { onView } from "../views.js";
import { speak } from "../voice.js";
import { negativesName, whyUnsure } from "../wording.js";
import { correct, openCorrection } from "./correct.js";
import { answer, openQuestion, questionParts } from "./question.js";
import { welcome, welcomeNeeded } from "./welcome.js";

const FRESH_MS = 15000; // After this, the large line is dimmed and says when it was said.
const LATEST_MS = 6000; // that a line is shown at the top, if the stage is out of sight
const SETTLING_MS = 400; // A tap this soon after a question comes or goes was aimed at something else.
const LEAST_ROOM = 48; // pixels, for the large text
const VOICE_ROOM = 0.22; // of the screen's height, so that the phrases to tap stay in sight

const stage = byId("stage");
const large = byId("large");
const latest = byId("latest");
const dock = document.querySelector(".dock");
const raiseLatest = keepOnTop(latest);
const listeners = [];

let partial = null;
// Only what this page saw being said is shown large: a line's `id`, a text that was `tapped`, or
// both, for a line's guess. A tapped text may lie `over` a question that is still open.
let staged = null;
let inSight = true;
let asking = { id: undefined, timer: 0 };

/** `listener` gets the id of the line that is on the stage, if there is one. */
export function onStage(listener) {
  listeners.push(listener);
}

/** Speech only: the device sends no event for it. */
export function sayAloud(text) {
  const onDevice = device.status.loudspeaker && !settings.speak;
  return attempt(() => (onDevice ? link.request("speak", { text }) : speak(text)));
}

function putOnStage(what) {
  staged = { ...what, at: Date.now(), seen: false };
  render();
  for (const ms of [LATEST_MS, FRESH_MS]) setTimeout(render, ms + 50);
}

/**
 * Say and show a text that was tapped or typed, or confirm it if it is being asked about. `id` is
 * the line whose guess it is.
 */
export function sayByHand(text, id) {
  const question = openQuestion();
  if (question?.choices.includes(text)) return answer(question, true, text);
  putOnStage({ id, tapped: text, profile: device.book?.profile, over: question?.id });
  sayAloud(text);
}

function guess(line, { text, confidence, phrase }) {
  const share = `${Math.round(100 * confidence)}%`;
  const figure = confidence >= 0.005 && make("span.small", { "data-for": "commands" }, share);
  const onclick = () => sayByHand(text, line.id);
  const row = make("button.button.guess", { onclick }, icon("speak"), words(text), figure);
  row.style.setProperty("--share", share);
  const teach = { "aria-label": `Teach “${text}”`, onclick: () => correct(line, phrase) };
  const teachable = line.correctable && phrase !== null;
  return make("li.with-tools", {}, row, teachable && make("button.link.small", teach, "Teach"));
}

function unsureLine(line) {
  const guesses = line.guesses.map((each) => guess(line, each));
  return [
    make("p.said.unsure", {}, unsureTitle(line)),
    make("p.why.soft.small", {}, whyUnsure(line)),
    guesses.length &&
      make("ol.options", { "aria-label": "Guesses. Tap one to speak it" }, ...guesses),
  ];
}

function sureLine(line) {
  const values = Object.entries((!isVoice() && line.slots) || {}).map(
    ([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  const texts = [device.books.length > 1 && line.profile, ...values].filter(Boolean);
  const tags = texts.map((text) => make("span.tag", {}, words(text)));
  return [make("p.said", {}, markedText(line)), tags.length && make("p.tags", {}, ...tags)];
}

const forCommands = (text) => make("span", { "data-for": "commands" }, text);

const tappedLine = (text) => [
  make("p.said", {}, words(text)),
  make("p.soft.small", { "data-for": "commands" }, "Spoken only. No command was sent."),
];

/** A correction is a lesson. It must never look like a command that was given. */
function correctedLine({ text, correction }) {
  const read = text ? ["It was read as “", words(text), "”."] : [forCommands("No command was sent.")];
  return [
    make("p.said.taught", {}, words(correction.text ?? negativesName())),
    make("p.soft.small", {}, "Taught. ", ...read),
  ];
}

function tools(text, line, correctLabel) {
  const tool = (name, label, onclick) =>
    make(`button.button.${name}`, { onclick }, icon(name), make("span", {}, label));
  const onclick = () => openCorrection(line);
  return make(
    "div.tools",
    {},
    text && tool("speak", "Repeat", () => sayAloud(text)),
    text && tool("expand", "Full screen", showLarge),
    line?.correctable && make("button.link.small", { onclick }, correctLabel),
  );
}

function content({ question, partial, line, tapped, old, idle }) {
  if (question) return questionParts(question);
  if (partial) return [make("p.said.partial", {}, words(partial), "\u00a0…")];
  if (idle) return welcome(idle);
  const time = old && make("p.soft.small", {}, "Said at ", timeOf({ time: old }));
  if (line?.correction) {
    return [time, ...correctedLine(line), tools(line.correction.text, line, "Change it")];
  }
  if (tapped) return [time, ...tappedLine(tapped), tools(tapped, line, "Teach it")];
  if (line.text) return [time, ...sureLine(line), tools(line.text, line, "Wrong? Correct it")];
  return [time, ...unsureLine(line), tools(null, line, "Something else")];
}

function showLarge() {
  large.prepend(stage);
  openSheet("large");
  render();
}

/** The large text must end above the dock while the page is scrolled to its top. */
function fit() {
  const said = stage.querySelector(".said");
  if (!said?.offsetParent) return;
  if (large.open) return fitText(said, () => stage.scrollHeight > stage.clientHeight);
  const top = stage.getBoundingClientRect().top + scrollY;
  const above = said.offsetTop - said.parentElement.firstChild.offsetTop;
  const room = innerHeight - dock.offsetHeight - top - above - 32;
  const most = isVoice() ? Math.min(room, VOICE_ROOM * innerHeight * settings.size) : room;
  fitText(said, () => said.offsetHeight > Math.max(most, LEAST_ROOM));
}

/** While the stage is scrolled away or covered, a question or a new line is shown at the top. */
function showLatest(question, text) {
  const onclick = () => {
    goTo("read");
    scrollTo(0, 0);
  };
  const build = () =>
    question
      ? make("div.card", {}, ...questionParts(question))
      : make("button.button", { onclick }, words(text));
  fill(latest, question || text ? [question || text] : [], build);
  latest.hidden = !question && !text;
  raiseLatest();
}

function answersAreUnderDock() {
  const answers = !large.open && stage.querySelector(".answers");
  return answers && answers.getBoundingClientRect().bottom > dock.getBoundingClientRect().top;
}

function settleAround(question) {
  if (question?.id === asking.id) return;
  const settle = (on) => document.body.classList.toggle("settling", on);
  clearTimeout(asking.timer);
  asking = { id: question?.id, timer: setTimeout(settle, SETTLING_MS, false) };
  settle(true);
}

function render() {
  if (staged?.tapped && !staged.id && staged.profile !== device.book?.profile) staged = null;
  const newest = transcript.lines.at(-1);
  const line = staged && newest?.id === staged.id ? newest : null;
  const tapped = (line || !staged?.id) && staged?.tapped;
  const shown = Boolean(line || tapped);
  const old = shown && Date.now() - staged.at > FRESH_MS && new Date(staged.at).toISOString();
  const question = openQuestion()?.id !== staged?.over ? openQuestion() : null;
  const idle = !shown && welcomeNeeded();
  const now = question ? { question } : { partial, line, tapped, old, idle, voice: isVoice() };
  fill(stage, [now], () => make(`div.${now.old ? "old" : ""}`, {}, ...content(now)));
  const covered = topSheet() && !large.open;
  if (shown && (inSight || Date.now() - staged.at > LATEST_MS)) staged.seen = true;
  const news = shown && !staged.seen && !covered && (tapped || line.text);
  const askAtTop = Boolean(question && (!inSight || covered || answersAreUnderDock()));
  stage.classList.toggle("asked-at-top", askAtTop);
  showLatest(askAtTop && question, news);
  settleAround(question);
  for (const listener of listeners) listener(partial ? null : line?.id);
  fit();
}

function setPartial(text) {
  if (text === partial) return;
  partial = text;
  render();
}

transcript.onChange((fresh) => {
  if (!fresh) return render();
  partial = null;
  putOnStage({ id: fresh.id });
  const question = openQuestion()?.id === fresh.id && openQuestion();
  announce(fresh.text ?? (question ? questionText(question) : `Not sure. ${whyUnsure(fresh)}`));
  const text = fresh.text ?? (question.addressed && questionText(question));
  if (text && settings.speak) speak(text).catch(({ message }) => complain(message));
});
transcript.onClear((names) => {
  if (names.includes(staged?.profile)) staged = null;
});
link.on("partial", ({ best }) => setPartial(best));
link.on("state", ({ state }) => state !== "speaking" && setPartial(null));
link.on("close", () => {
  partial = null;
  if (staged?.id) staged = null;
  render();
});
link.on("status", render);
onView(render);
onSetting(fit);
large.addEventListener("close", () => {
  byId("stage-home").append(stage);
  render();
});
document.addEventListener("visibilitychange", render);
addEventListener("resize", render);
const layout = new ResizeObserver(() => requestAnimationFrame(render));
for (const part of [byId("side"), dock]) layout.observe(part);
new IntersectionObserver(
  (changes) => {
    const { isIntersecting, boundingClientRect: box } = changes.at(-1);
    inSight = isIntersecting && box.top > -box.height / 5;
    render();
  },
  { threshold: [0, 0.2, 0.4, 0.6, 0.8, 1] },
).observe(stage);
render();
