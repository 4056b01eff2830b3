// Each candidate on each task, and the judge's rulings.

const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

function matrixSection(run) {
  const gold = run.graded ? " The percentage and the colour are the grade against gold." : " ✓ and ✗ are right and wrong against gold, which the judge never saw.";
  return [
    about("Within a row, equal letters are equal outcomes. The number is the judge's belief in that outcome, where it ruled.",
      run.scored_tasks ? gold : " Blue marks an outcome that differs from the incumbent's.", " Choose a cell to see its trace; arrow keys move between cells."),
    perBatch(run, "matrix", (batch) => [batchWarnings(batch), matrixView(run, batch), rulingsView(run, batch)]),
  ];
}

function matrixView(run, batch) {
  const candidates = batch.columns.map((name) => findCandidate(batch, name)), body = h("tbody", { onkeydown: moveFocus });
  const taskRow = (task, i) => h("tr", {},
    h("th", { scope: "row", title: task.prompt.slice(0, 600) }, h("strong", {}, task.task_id), " ", task.fault && [tag("broken gold", "warn"), " "], h("bdi", {}, task.prompt.slice(0, 160))),
    batch.columns.map((name, j) => h("td", {}, cellLink(run, batch, task, name, i + j === 0))));
  const more = paged(body, batch.tasks, taskRow, 50);
  const total = (name, values) => values.some((value) => value != null) && h("tr", {}, h("th", { scope: "row" }, name), values.map((value) => h("td", {}, value ?? "–")));
  const scores = batch.columns.map((name, i) => candidates[i]?.score ?? (name === "seed" ? run.batches[batch.batch].scores.seed : null));
  const head = batch.columns.map((name, i) => h("th", { scope: "col" }, candidates[i] && (name === batch.verdict.winner || candidates[i].state === "out") && stateTag(batch, candidates[i]), name));
  const foot = [total("Judge's sum of beliefs", candidates.map((candidate) => candidate?.standing?.toFixed(2))), total("Score against gold", scores.map((score) => (score == null ? null : percent(score))))];
  return [h("div", { class: "scroll" }, h("table", { class: "matrix" }, h("thead", {}, h("tr", {}, h("th", { scope: "col" }, "Task"), head)), body, h("tfoot", {}, foot))), more];
}

function cellLink(run, batch, task, name, first) {
  const { outcome, belief, score, status } = task.cells[name];
  const { incumbent } = task.cells, hasMoved = outcome ? outcome !== incumbent.outcome : task.cells[name].answer !== incumbent.answer;
  const mark = score == null ? null : run.graded ? `${Math.round(100 * score)}%` : score ? "✓" : "✗";
  const said = present(`${name} on task ${task.task_id}`, status !== "ok" && status, outcome && `outcome ${outcome}`, belief != null && `belief ${belief.toFixed(2)}`, score != null && scoreWords(score)).join(", ");
  const shown = present(outcome && h("strong", {}, outcome), belief?.toFixed(2), mark).flatMap((part) => [part, " "]);
  return traceLink(shown.length ? shown : status, batch.batch, task.task_id, name,
    { class: `cell ${scoreTone(score) || (hasMoved ? "moved" : "")}`, title: said, "aria-label": said, tabindex: first ? 0 : -1 });
}

function moveFocus(event) {
  const step = ARROWS[event.key], cell = event.target.closest("td"), body = event.currentTarget;
  const next = step && cell && body.rows[cell.parentNode.sectionRowIndex + step[0]]?.cells[cell.cellIndex + step[1]]?.querySelector("a");
  if (!next) return;
  event.preventDefault();
  body.querySelector('[tabindex="0"]').tabIndex = -1;
  next.tabIndex = 0;
  next.focus();
}

function rulingsView(run, batch) {
  const { verdict } = batch, { recheck } = verdict;
  const list = (rulings) => pagedList(rulings, (ruling, i) => rulingView(run, batch, ruling, i), 10);
  const solveLink = (solve) => recordLink(run.place(batch.batch), solve.trace,
    `${solve.harness === findCandidate(batch, recheck.challenger).harness ? recheck.challenger : "incumbent"} on ${solve.task_id}`);
  return [
    h("h3", {}, "The judge's evidence"), h("p", {}, prose(verdict.reason), verdict.tied.length > 0 && ` Level at the top: ${verdict.tied.join(", ")}.`),
    verdict.transcript && row(recordLink(run.place(batch.batch), verdict.transcript, "The judge's conversation")),
    verdict.comparisons.length > 0 && table("Challengers", ["Challenger", "#Tasks", "#Disputed", "#Lead", "#Noise", "#Price of cost and length", "Accepted"],
      verdict.comparisons.map((item) => [item.name, item.tasks, item.disputed, ...[item.lead, item.noise, item.price].map((value) => value.toFixed(2)), item.accepted ? "yes" : "no"])),
    list(verdict.rulings),
    recheck && [
      h("h3", {}, `Recheck of ${recheck.challenger} on ${counted(recheck.task_ids.length, "earlier task")} `, tick(recheck.passed)),
      recheck.rulings.length ? list(recheck.rulings) : about("There was nothing new to rule on."),
      folded("The recheck's traces", () => row(recheck.solves.map(solveLink))),
    ],
  ];
}

function rulingView(run, batch, ruling, position) {
  const task = findTask(batch, ruling.task_id);
  const prompt = run.index.find(([, id]) => id === ruling.task_id)?.[2].slice(0, 300);
  const option = (item) => {
    const { score, shown } = Object.values(task?.cells ?? {}).find((cell) => cell.answer === item.answer && cell.outcome) ?? {};
    return h("div", { class: "option" }, h("div", {}, h("strong", {}, task?.letters[item.outcome]), ` ${item.belief.toFixed(2)} `, scoreTag(score)),
      h("div", { class: "pair" }, h("div", {}, answerBlock(item.answer)), shown && h("div", {}, block(shown))));
  };
  const summary = [h("strong", {}, `Task ${ruling.task_id} `), ruling.failure && tag(`judge failed: ${ruling.failure}`, "bad"), h("bdi", { class: "muted small" }, prompt)];
  return folded(summary, () => [
    h("p", {}, ruling.reason), !ruling.failure && ruling.beliefs.toSorted((a, b) => b.belief - a.belief).map(option),
    row(ruling.transcripts.map((key, i) => recordLink(run.place(batch.batch), key, i ? "Asked again, in reverse order" : "The judge's conversation"))),
  ], { open: position < 2, kind: "panel policy" });
}
