// Puts the sections on the page, and shows what the address asks for.

const SECTIONS = {
  changes: changesSection, policies: policiesSection, casebook: casebookSection, cost: costSection,
  scores: scoresSection, arms: runArms, lineage: lineageSection, matrix: matrixSection,
  regret: regretSection, signals: signalsSection, traces: tracesSection,
};
const VIEWS = { change: changeView, ticks: ticksView, trace: traceView, record: recordView };

const bodyOf = (id) => document.querySelector(`#${id} > .body`);
const dialog = document.getElementById("viewer"), lead = h("div", {});
const { runs, study } = await unpack("report");
const runPicker = choice("Run", runs.map((name) => [name, name]), (run) => go({ section: "run", run }));
let shown = { name: null, run: null };

async function openRun(number) {
  const run = {
    ...(await unpack(`run-${number}`)), study,
    place: (batch) => `${number}-${batch}`,
    batch: (batch) => unpack(`batch-${number}-${batch}`),
    changes: () => unpack(`changes-${number}`),
    cases: () => unpack(`cases-${number}`),
  };
  for (const [id, make] of Object.entries(SECTIONS)) {
    const isEmpty = !run.batches.length && id !== "cost";
    if (bodyOf(id) && !(study && id === "arms")) later(bodyOf(id), () => (isEmpty ? about("No batch is committed yet.") : make(run)));
  }
  const { headline, sentences, notes } = run.conclusion;
  put(lead, h("p", { class: "lead" }, h("strong", {}, headline), " ", sentences.join(" ")),
    notes.length > 0 && h("ul", { class: "notes" }, notes.map((note) => h("li", {}, prose(note)))));
  return run;
}

async function route() {
  const place = here(), name = runs.includes(place.run) ? place.run : shown.name ?? runs[0];
  tellSection(place);
  if (name !== shown.name) shown = { name, run: openRun(runs.indexOf(name)) };
  if (study) chosenRun = runPicker.select.value = name;
  if (place.section) history.replaceState(history.state ?? {}, "", address(place));
  showView(await shown.run, here());
}

function showView(run, place) {
  const make = Object.hasOwn(VIEWS, place.view ?? "") && run.index && VIEWS[place.view];
  if (!make) return dialog.close();
  const title = h("h2", { id: "viewer-title" }), tools = h("div", { class: "tools" }), body = h("div", { class: "view" });
  put(dialog, h("div", { class: "title" }, button("← Back", back), title, tools), body);
  if (dialog.open) dialog.querySelector("button").focus();
  else dialog.showModal();
  later(body, () => make(run, place, { title, tools }));
}

dialog.addEventListener("cancel", (event) => { event.preventDefault(); back(); });
dialog.addEventListener("click", (event) => event.target === dialog && back());
// An entry with no state is new: its address was typed, pasted or linked to.
addEventListener("popstate", async ({ state }) => {
  await route();
  if (!state && here().section) scrollToSection(here().section);
});
document.getElementById("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
});

if (study) {
  put(bodyOf("arms"), studyArms(study, (await unpack("run-0")).tasks));
  put(bodyOf("run"), about("Everything below is about the run chosen here."), row(runPicker.element), lead);
}
await route();
await scrollToSection(here().section);
document.body.dataset.ready = true;
