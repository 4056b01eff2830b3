// The trace viewer, and the views of a trace or a conversation.

const MATCHES_SHOWN = 200;

const scoreTone = (score) => (score == null ? "" : score === 1 ? "good" : score === 0 ? "bad" : "warn");
const scoreWords = (score) => (score === 1 ? "✓ right" : score === 0 ? "✗ wrong" : `scored ${percent(score)}`);
const scoreTag = (score) => score != null && tag(scoreWords(score), scoreTone(score));
const findTask = (batch, id) => batch.tasks.find((task) => task.task_id === id);
const answerBlock = (answer) => (answer ? block(answer) : h("p", { class: "muted" }, "No answer."));
const statusTag = ({ status }) => status !== "ok" && tag(status, "bad");
const traceLink = (text, batch, task, of, attributes) => viewLink(text, { view: "trace", in: batch, task, of }, attributes);
const recordLink = (texts, key, text) => viewLink(text, { view: "record", texts, key });

function fieldsView(task) {
  const fields = JSON.parse(task.fields), { messages } = fields;
  const isChat = Array.isArray(messages) && messages.every((turn) => turn?.role && typeof turn.content === "string");
  const turns = isChat ? messages.slice(0, -1).map((turn) => `[${turn.role}] ${turn.content}`) : [];
  if (turns.length) delete fields.messages;
  return [
    turns.length > 0 && folded("Earlier turns", () => block(turns.join("\n"))),
    Object.keys(fields).length > 0 && folded("Fields", () => block(JSON.stringify(fields, null, 1))),
  ];
}

async function traceView(run, place, { title }) {
  put(title, "Task ", h("bdi", {}, place.task), `, batch ${place.in}`);
  const batch = await run.batch(place.in);
  if (!batch || !findTask(batch, place.task)) return about("This report has no such task.");
  return taskView(run, batch, place.task, place.of, (of) => history.replaceState(history.state, "", address({ ...place, of })));
}

function recordView(_, place, { title }) {
  put(title, "Step by step");
  return stepsView(place.texts, place.key);
}

/** A task, with a choice of whose trace to see. */
function taskView(run, batch, id, name, onchoice) {
  const task = findTask(batch, id), body = h("div", {});
  const show = (chosen) => later(body, () => cellView(run.place(batch.batch), task.cells[chosen]));
  const names = batch.columns.map((key) => [key, key === batch.verdict.winner ? `${key} (committed)` : key]);
  const picker = choice("Candidate", names, (chosen) => { show(chosen); onchoice(chosen); });
  show((picker.select.value = batch.columns.includes(name) ? name : batch.verdict.winner));
  return [
    h("p", { class: "prompt", dir: "auto", tabindex: 0 }, task.prompt), fieldsView(task),
    task.gold != null && folded("Gold label", () => block(task.gold)),
    task.fault && warning(`Left out of every score: ${task.fault}`),
    row(picker.element), body,
  ];
}

async function cellView(texts, cell) {
  return [
    row(tag(`status ${cell.status}`, cell.status === "ok" ? "" : "bad"), tag(counted(cell.tokens, "token")), cell.outcome && tag(`outcome ${cell.outcome}`),
      cell.belief != null && tag(`judge's belief ${cell.belief.toFixed(2)}`, "won"), scoreTag(cell.score)),
    h("div", { class: "pair" }, h("div", {}, h("h4", {}, "Answer"), answerBlock(cell.answer)), cell.shown && h("div", {}, h("h4", {}, "Outcome"), block(cell.shown))),
    cell.signals.length > 0 && table("Signals", ["Signal", "Result", "~Detail"], cell.signals.map((signal) => [signal.name, tick(signal.passed), signal.detail])),
    h("h4", {}, "Steps"), await stepsView(texts, cell.trace),
  ];
}

async function stepsView(pack, key) {
  const texts = await unpack(`texts-${pack}`);
  if (!texts) return about(prose("This report was built without these steps. `tthe show --task` prints any trace."));
  const { problem, steps } = texts.records[key] ?? { problem: "This report has no such record." };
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
  const tasks = run.index.map(([batch, id, prompt]) => ({ batch, id, prompt }));
  const ask = (change) => go({ section: "traces", ...asked.traces, ...change });
  const picker = choice("Task", [], (id) => ask({ id }), "wide"), box = searchBox("Find a task by id or words", (words) => ask({ words, id: null }));
  follow("traces", ({ words = "", id, candidate }) => {
    const wanted = searchable(words.trim()), isNamed = (task) => searchable(task.id) === wanted;
    const found = wanted ? tasks.filter((task) => (task.text ??= searchable(`${task.id}\n${task.prompt}`)).includes(wanted)).sort((a, b) => isNamed(b) - isNamed(a)) : tasks;
    const chosen = found.find((task) => task.id === id) ?? found[0], offered = new Set(present(found.slice(0, MATCHES_SHOWN), chosen));
    picker.offer([...offered].map((task) => [task.id, `${task.id} (batch ${task.batch}): ${task.prompt.slice(0, 90)}`]));
    [box.value, picker.select.value] = [words, chosen?.id];
    count.textContent = (found.length > MATCHES_SHOWN ? `first ${MATCHES_SHOWN} of ` : "") + counted(found.length, "task");
    later(body, async () => (chosen ? taskView(run, await run.batch(chosen.batch), chosen.id, candidate, (name) => ask({ candidate: name })) : about("No task matches.")));
  });
  return [about("Every prompt, reply and tool call of each candidate on each task."), row(box, picker.element, count), body];
}
