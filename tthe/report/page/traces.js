// The trace viewer, and the dialog that shows a trace or a conversation from anywhere on the page.

const MATCHES_SHOWN = 200;

const scoreTone = (score) => (score == null ? "" : score === 1 ? "good" : score === 0 ? "bad" : "warn");
const scoreWords = (score) => (score === 1 ? "✓ right" : score === 0 ? "✗ wrong" : `scored ${percent(score)}`);
const scoreTag = (score) => score != null && tag(scoreWords(score), scoreTone(score));
const findTask = (batch, id) => batch.tasks.find((task) => task.task_id === id);
const answerBlock = (answer) => (answer ? block(answer) : h("p", { class: "muted" }, "No answer."));

function openDialog(title, make) {
  const dialog = document.getElementById("viewer"), body = h("div", {});
  put(dialog, h("div", { class: "title" }, h("h2", { id: "viewer-title" }, title), button("Close", () => dialog.close())), body);
  if (!dialog.open) dialog.showModal();
  later(body, make);
}

function openTrace(run, number, id, name) {
  openDialog(`Task ${id}, batch ${number}`, async () => taskView(run, await run.batch(number), id, name));
}

const recordLink = (run, number, key, title) => link(title, () => openDialog(title, () => stepsView(run, number, key)));

/** A task, with a choice of whose trace to see. */
function taskView(run, batch, id, name = batch.verdict.winner) {
  const task = findTask(batch, id), body = h("div", {});
  const show = (chosen) => later(body, () => cellView(run, batch.batch, task.cells[chosen]));
  const names = batch.columns.map((key) => [key, key === batch.verdict.winner ? `${key} (committed)` : key]);
  const picker = choice("Candidate", names, show);
  show((picker.select.value = name));
  return [
    h("h4", {}, "Task"), block(task.prompt),
    task.fields !== "{}" && folded("Fields", () => block(JSON.stringify(JSON.parse(task.fields), null, 1))),
    task.gold != null && folded("Gold label", () => block(task.gold)),
    task.fault && warning(`Left out of every score: ${task.fault}`),
    row(picker.element), body,
  ];
}

async function cellView(run, number, cell) {
  return [
    row(tag(`status ${cell.status}`, cell.status === "ok" ? "" : "bad"), tag(counted(cell.tokens, "token")), cell.outcome && tag(`outcome ${cell.outcome}`),
      cell.belief != null && tag(`judge's belief ${cell.belief.toFixed(2)}`, "won"), scoreTag(cell.score)),
    h("div", { class: "pair" }, h("div", {}, h("h4", {}, "Answer"), answerBlock(cell.answer)), cell.shown && h("div", {}, h("h4", {}, "Outcome"), block(cell.shown))),
    cell.signals.length > 0 && table("Signals", ["Signal", "Result", "~Detail"], cell.signals.map((signal) => [signal.name, tick(signal.passed), signal.detail])),
    h("h4", {}, "Steps"), await stepsView(run, number, cell.trace),
  ];
}

async function stepsView(run, number, key) {
  const texts = await run.texts(number);
  if (!texts) return about(prose("This report was built without these steps. `tthe show --task` prints any trace."));
  const { problem, steps } = texts.records[key];
  if (problem) return warning(problem);
  if (!steps.length) return about("It called no model and no tool.");
  const text = (numbers) => numbers.map((n) => texts.paragraphs[n]).join("\n\n");
  const step = ([kind, title, parts], i) => folded(
    [h("strong", {}, `${i + 1}. ${title}`), h("span", { class: "muted" }, text(parts[0]?.[1] ?? []).slice(0, 160))],
    () => terms(parts.map(([label, numbers]) => [label, block(text(numbers))])),
    { open: kind === "model" || kind === "failure" || i === steps.length - 1, kind: `step ${kind}` });
  return pagedList(steps, step, 30);
}

function tracesSection(run) {
  const body = h("div", { class: "panel" }), count = h("span", { class: "muted small", role: "status" });
  const show = (position) => later(body, async () => {
    if (position === "") return about("No task matches.");
    const [number, id] = run.index[position];
    return taskView(run, await run.batch(number), id);
  });
  const picker = choice("Task", [], show, "wide");
  function search(query) {
    const wanted = query.trim().toLowerCase();
    const found = run.index.map(([number, id, prompt], i) => ({ i, id: id.toLowerCase(), text: `${id} (batch ${number}): ${prompt}` }))
      .filter((item) => item.text.toLowerCase().includes(wanted))
      .sort((a, b) => (b.id === wanted) - (a.id === wanted));
    picker.offer(found.slice(0, MATCHES_SHOWN).map((item) => [item.i, item.text.slice(0, 110)]));
    count.textContent = (found.length > MATCHES_SHOWN ? `first ${MATCHES_SHOWN} of ` : "") + counted(found.length, "task");
    show(picker.select.value);
  }
  search("");
  const box = h("input", { type: "search", placeholder: "Find a task by id or words", "aria-label": "Find a task", oninput: () => search(box.value) });
  return [about("Every prompt, reply and tool call of each candidate on each task."), row(box, picker.element, count), body];
}
