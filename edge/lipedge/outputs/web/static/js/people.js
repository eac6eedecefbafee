// Profiles: whose are read, and making, renaming, deleting, exporting and importing one.

import { device, link } from "./device.js";
import { byId, fill, icon, make, onSubmit, setText, words } from "./dom.js";
import { asSentence, attempt, hideToast, toast } from "./notices.js";
import { ask, closeSheets, goTo, openSheet } from "./sheets.js";

let shown = null; // the profile whose phrases were last on show
let managed = null; // the profile that the "profile" sheet is about

const active = () => device.books.map((book) => book.profile);
const use = (names) => link.request("use_profiles", { names });

function option({ name, current, only }) {
  const onchange = async ({ target }) => {
    const others = active().filter((other) => other !== name);
    await attempt(() => use(target.checked ? [...others, name] : others));
    target.checked = active().includes(name);
  };
  const tick = make("input", { type: "checkbox", "aria-label": `Read ${name}`, onchange });
  const onclick = () => attempt(() => use([name]).then(closeSheets));
  const manage = { "aria-label": `Manage ${name}`, onclick: () => openProfile(name) };
  return make(
    "li.with-tools",
    {},
    make("label.tick", { "data-for": "commands" }, Object.assign(tick, { checked: current, disabled: only })),
    make("button.button", { "aria-current": current, onclick }, words(name)),
    make("button.button.round.quiet", manage, icon("edit")),
  );
}

function render() {
  const names = active();
  const problem = device.books.find((book) => book.problem)?.problem;
  byId("open-people").hidden = !names.length;
  byId("person").textContent = names.join(", ");
  setText(byId("problem"), problem && asSentence(problem));
  const options = device.profiles.map((name) => {
    const current = names.includes(name);
    return { name, current, only: current && names.length === 1 };
  });
  fill(byId("people-options"), options, option);
  if (shown !== null && !names.includes(shown)) {
    // Another page may have switched. What is open here was about the last person's takes.
    if (!byId("people").open && !byId("profile").open) closeSheets();
    hideToast();
  }
  shown = device.book?.profile ?? null;
}

function openProfile(name) {
  managed = name;
  byId("profile-title").textContent = byId("rename-profile").elements.name.value = name;
  byId("export-profile").href = `/profile?${new URLSearchParams({ name })}`;
  openSheet("profile");
}

/** Without the file's ending, and the number that a browser gives to a second download. */
function nameIn(file) {
  const stem = file.replace(/\.lipedge(\W.*)?$|\.\w+$/i, "").replace(/ ?\(\d+\)$/, "");
  return stem.replace(/\.(?=\p{L}+$)/u, ". "); // The device would take “Dr.Lee” for a file's name.
}

async function upload(file, name) {
  const response = await fetch(`/profile?${new URLSearchParams({ name })}`, {
    method: "POST",
    body: file,
    referrerPolicy: "same-origin", // Without it, some browsers send "null" as the origin.
  });
  if (!response.ok) throw new Error(await response.text());
  const { name: stored, damaged } = await response.json();
  closeSheets();
  const names = [...new Set(damaged.map((take) => take.name))].join(", ");
  const damage = names && ` Damaged, and left out: ${names}.`;
  toast(`${stored} is imported.${damage}`, () => use([stored]), "Use it");
}

onSubmit(byId("add-person"), ({ name }) =>
  attempt(() => link.request("create_profile", { name }).then(() => goTo("teach"))),
);
onSubmit(byId("rename-profile"), ({ name }) =>
  attempt(() => link.request("rename_profile", { name: managed, to: name }).then(closeSheets)),
);
onSubmit(byId("import-form"), ({ name }) =>
  attempt(() => upload(byId("import-file").files[0], name)),
);
byId("remove-profile").onclick = () =>
  attempt(async () => {
    const answers = [
      ["Delete it", true, "danger"],
      ["Keep it", false],
    ];
    const lost = "Every phrase and recording goes with it. This cannot be undone.";
    if (!(await ask(`Delete ${managed}?`, lost, answers))) return;
    await link.request("delete_profile", { name: managed });
    closeSheets();
  });
byId("choose-import").onclick = () => {
  byId("import-file").value = "";
  byId("import-file").click();
};
byId("import-file").onchange = ({ target: { files } }) => {
  if (!files.length) return;
  byId("import-form").elements.name.value = nameIn(files[0].name);
  openSheet("import");
};
byId("open-people").onclick = () => {
  byId("add-person").reset();
  openSheet("people");
};
link.on("books", render);
