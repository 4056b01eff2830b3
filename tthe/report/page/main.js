// Puts the sections on the page.

const SECTIONS = {
  scores: scoresSection, policies: policiesSection, lineage: lineageSection, matrix: matrixSection,
  regret: regretSection, signals: signalsSection, cost: costSection, traces: tracesSection,
};

const bodyOf = (id) => document.querySelector(`#${id} > .body`);

async function showRun(number, study) {
  const run = {
    ...(await unpack(`run-${number}`)),
    batch: (batch) => unpack(`batch-${number}-${batch}`),
    texts: (batch) => unpack(`texts-${number}-${batch}`),
    watchers: [],
    choose: (batch) => run.watchers.forEach((watch) => watch(batch)),
  };
  const sections = study ? SECTIONS : { ...SECTIONS, arms: runArms };
  for (const [id, make] of Object.entries(sections)) {
    later(bodyOf(id), () => (run.batches.length ? make(run) : about("No batch is committed yet.")));
  }
  run.choose(run.policies.at(-1)?.batch ?? 0);
  return [
    h("p", { class: "setup" }, run.setup.map((item) => h("span", {}, item))), h("p", { class: "lead" }, run.conclusion.headline),
    run.conclusion.notes.length > 0 && h("ul", { class: "notes" }, run.conclusion.notes.map((note) => h("li", {}, prose(note)))),
  ];
}

async function start() {
  const { runs, study } = await unpack("report"), lead = h("div", {});
  if (!study) return showRun(0, null);
  const show = (number) => later(lead, () => showRun(number, study));
  put(bodyOf("arms"), studyArms(study));
  put(bodyOf("run"), about("Everything below is about the run chosen here."), row(choice("Run", runs.map((name, i) => [i, name]), show).element), lead);
  return show(0);
}

document.getElementById("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
});

await start();
document.body.dataset.ready = true;
