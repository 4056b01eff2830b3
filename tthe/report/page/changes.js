// The answers that changed, and one of them with both of its traces.

const PREFERENCES = {
  after: ["Judge prefers the new", "good"], before: ["Judge prefers the old", "bad"],
  neither: ["Judge prefers neither", ""], unruled: ["Not ruled on", "warn"],
};
const FILTERS = {
  all: ["All", () => true],
  ...Object.fromEntries(Object.entries(PREFERENCES).map(([key, [text]]) => [key, [text, (change) => change.preferred === key]])),
  won: ["Better by labels", ({ before, after }) => after.score > before.score],
  lost: ["Worse by labels", ({ before, after }) => after.score < before.score],
};
const BASES = {
  unseen: "Neither harness had learned from these tasks.",
  prequential: "That answered each task as it then was, before learning from it: the prequential comparison.",
  seen: "The evolved harness learned from these very tasks, which flatters it.",
};
const SIDES = { before: "Before", after: "After" };

const preferenceTag = (change) => tag(...PREFERENCES[change.preferred]);
const changeTexts = (change) => [change.task_id, change.prompt, change.before.answer, change.after.answer, change.reason];

async function changesSection(run) {
  const { changes, sheet } = await run.changes(), found = run.comparison;
  if (found.before === found.after) return about("The harness has not changed, so no answer has.");
  if (!changes.length) return about(`No answer changed on ${counted(found.tasks, "task")}. An answer in other words that has the same result counts as unchanged.`);
  const ticking = sheet.length > 0 && !found.scores && viewLink("Tick them yourself, blind", { view: "ticks" }, { class: "button aside" });
  return [
    about(`Before is the original harness, and after the evolved one. ${BASES[found.basis]}`),
    filteredList("changes", changes, FILTERS, changeTexts, changeCard, ticking),
  ];
}

function changeCard(change) {
  const side = (name) => h("div", { class: change.preferred === name ? "side preferred" : "side" },
    h("div", { class: "caption" }, SIDES[name], " ", statusTag(change[name]), " ", scoreTag(change[name].score)),
    change[name].answer ? h("pre", {}, clipped(change[name].answer, 300)) : h("p", { class: "muted small" }, "No answer."));
  return h("article", { class: "panel change" },
    h("div", { class: "head" }, h("p", { dir: "auto" }, clipped(change.prompt, 280)), preferenceTag(change)),
    h("div", { class: "pair" }, Object.keys(SIDES).map(side)),
    h("div", { class: "head" }, h("p", { class: "muted small", dir: "auto" }, clipped(change.reason, 240)),
      viewLink(["Both traces of ", h("bdi", {}, clipped(change.task_id, 24)), " →"], { view: "change", task: change.task_id }, { class: "open" })));
}

async function changeView(run, place, { title, tools }) {
  const { changes } = await run.changes(), change = changes.find((item) => item.task_id === place.task);
  put(title, "Task ", h("bdi", {}, place.task));
  if (!change) return about("This report has no such changed answer.");
  const others = matching(changes, FILTERS, changeTexts, place), at = others.indexOf(change);
  const step = (text, name, other) => button(text, () => other && go({ ...place, task: other.task_id }), { "aria-label": name, "aria-disabled": !other });
  if (at >= 0) put(tools, step("‹", "Previous", others[at - 1]), h("span", { class: "muted small" }, `${at + 1} of ${whole(others.length)}`), step("›", "Next", others[at + 1]));
  const columns = (make) => Promise.all(Object.keys(SIDES).map(async (name) => h("div", { class: `side ${name}` }, await make(name, change[name]))));
  return [
    h("p", { class: "prompt", dir: "auto", tabindex: 0 }, change.prompt), fieldsView(change),
    h("div", { class: "panel ruling" }, preferenceTag(change), change.reason && h("p", { dir: "auto" }, change.reason),
      change.transcripts.slice(0, 1).map((key) => recordLink(change.texts, key, "The judge's conversation"))),
    h("div", { class: "pair" }, await columns((name, side) => [
      h("h3", {}, `${SIDES[name]} `, statusTag(side), " ", side.belief != null && tag(`judge: ${Math.round(100 * side.belief)}% likely right`, "won"), " ", scoreTag(side.score)),
      answerBlock(side.answer), side.shown && [h("h4", {}, "Result"), block(side.shown)]])),
    h("div", { class: "pair" }, await columns(async (name, side) => [
      h("h3", {}, `Trace ${name} `, h("span", { class: "muted small" }, `${counted(side.calls, "model call")}, ${counted(side.tokens, "token")}`)),
      await stepsView(change.texts, side.trace)])),
  ];
}
