// The chain of commits and decisions, and one batch's tree of candidates.

const NODE = { width: 208, height: 70, across: 256, down: 82 };
const DECISIONS = { approve: "Approval", rollback: "Rollback", edit: "Hand edit" };
const STATES = { out: "bad", failed: "bad" };

const stateTag = (batch, candidate) => (candidate.name === batch.verdict.winner
  ? tag(candidate.parent ? "committed" : "stays", "won") : candidate.parent && tag(candidate.state, STATES[candidate.state]));
const batchWarnings = (batch) => [
  batch.stale && warning("This batch is stale: it grew from a harness that has since been replaced. It counts towards no score."),
  batch.verdict.failed && warning("The judge failed on this batch, so the incumbent stayed."),
];

/** A picker of the batch, and what `view` makes of it. It starts at the last edit that was kept. */
function perBatch(run, section, view) {
  const body = h("div", {}), last = run.batches.length - 1;
  const names = run.batches.map((batch) => [batch.batch, `${batch.batch}: ${batch.winner}${batch.stale ? " (stale)" : ""}`]);
  const picker = choice("Batch", names, (batch) => go({ section, batch }));
  const steps = [["← Previous", -1], ["Next →", 1]].map(([text, step]) =>
    button(text, () => go({ section, batch: Math.max(0, Math.min(last, Number(picker.select.value) + step)) })));
  follow(section, (place) => {
    const number = run.batches[place.batch]?.batch ?? run.policies.at(-1)?.batch ?? 0;
    picker.select.value = number;
    steps.forEach((step, i) => step.setAttribute("aria-disabled", number === i * last));
    later(body, async () => view(await run.batch(number), place));
  });
  return [row(picker.element, steps), body];
}

function lineageSection(run) {
  const heading = h("h3", {}, "The candidates of a batch");
  const pick = (batch) => button(`Batch ${batch}`, () => { go({ section: "lineage", batch }); heading.scrollIntoView(); }, { class: "link" });
  const decided = (after) => run.decisions.filter((decision) => Math.min(decision.after, run.batches.length) === after).map((decision) => ({
    kind: "decision",
    cells: [DECISIONS[decision.kind], short(decision.harness), decision.by === "judge" ? "by the judge" : "by a person",
      ["In place of ", short(decision.replaces), `, at ${decision.time}. ${decision.note}`]],
  }));
  const committed = (batch) => [
    pick(batch.batch), batch.incoming === batch.committed ? h("span", { class: "muted" }, "no change") : short(batch.committed),
    Object.entries(batch.proposals).map(([state, count]) => [tag(`${count} ${state}`, STATES[state]), " "]),
    [batch.stale && [tag("stale", "warn"), " "], batch.judge_failed && [tag("judge failed", "bad"), " "], prose(batch.reason)],
  ];
  const events = [...run.batches.flatMap((batch) => [...decided(batch.batch), committed(batch)]), ...decided(run.batches.length)];
  return [
    about("From the seed, ", short(run.seed_harness), ", to the harness in service, ", short(run.in_service), `, over ${run.batches.length === 1 ? "1 batch" : `${whole(run.batches.length)} batches`}.`,
      run.waiting && [" A newer one, ", short(run.waiting), ", waits for approval."]),
    table("Commits and decisions", ["Event", "Harness", "Proposals", "~Why"], events, "tall"),
    heading, perBatch(run, "lineage", (batch, place) => treeView(run, batch, place.candidate)),
  ];
}

function treeView(run, batch, name) {
  const detail = h("div", { class: "panel" }), winners = new Set([batch.verdict.winner]);
  for (const { name, parents } of batch.candidates.toReversed()) if (winners.has(name)) parents.forEach((parent) => winners.add(parent));
  // A candidate stands one column after its last parent, below the others of that column.
  const spots = new Map(), heights = [];
  for (const { name, parents } of batch.candidates) {
    const column = Math.max(-1, ...parents.map((parent) => spots.get(parent)?.[0] ?? -1)) + 1;
    spots.set(name, [column, (heights[column] = (heights[column] ?? 0) + 1) - 1]);
  }
  const branches = Math.max(...heights), rounds = heights.length - 1;
  const place = ({ name }) => [spots.get(name)[0] * NODE.across, (spots.get(name)[1] + (branches - heights[spots.get(name)[0]]) / 2) * NODE.down];
  const size = { width: rounds * NODE.across + NODE.width, height: branches * NODE.down };
  const edges = batch.candidates.flatMap((candidate) => candidate.parents.map((parent) => [findCandidate(batch, parent), candidate])).map(([parent, candidate]) => {
    const [[x1, y1], [x2, y2]] = [parent, candidate].map(place);
    const [start, bend, middle] = [x1 + NODE.width, (NODE.across - NODE.width) / 2, NODE.height / 2];
    // An edge that skips a column passes below it.
    const below = y2 + (NODE.height + NODE.down) / 2;
    const curve = (x, from, to) => `C${x + bend} ${from} ${x + bend} ${to} ${x + 2 * bend} ${to}`;
    const path = x2 - x1 > NODE.across
      ? `${curve(start, y1 + middle, below)}H${x2 - 2 * bend}${curve(x2 - 2 * bend, below, y2 + middle)}` : curve(start, y1 + middle, y2 + middle);
    return svg("path", { class: `edge ${winners.has(candidate.name) ? "won" : ""}`, d: `M${start} ${y1 + middle}${path}` });
  });
  function select(chosen) {
    nodes.forEach((node, i) => node.setAttribute("aria-pressed", batch.candidates[i] === chosen));
    put(detail, candidateView(run, batch, chosen));
  }
  function choose(chosen) {
    // The address changes, and the tree stays as it is, so that it keeps the focus.
    asked.lineage = { batch: `${batch.batch}`, candidate: chosen.name };
    go({ section: "lineage", ...asked.lineage });
    select(chosen);
  }
  const nodes = batch.candidates.map((candidate) => {
    const [left, top] = place(candidate), style = { left: `${left}px`, top: `${top}px`, width: `${NODE.width}px`, height: `${NODE.height}px` };
    const kind = `node ${candidate.state} ${candidate.name === batch.verdict.winner ? "won" : ""}`;
    return button(nodeLines(batch, candidate), () => choose(candidate), { class: kind, style });
  });
  select(findCandidate(batch, name) ?? findCandidate(batch, batch.verdict.winner));
  const tree = h("div", { class: "tree", style: { width: `${size.width}px`, height: `${size.height}px` } }, svg("svg", { ...size, "aria-hidden": true }, edges), nodes);
  return [batchWarnings(batch), h("div", { class: "scroll" }, tree), detail];
}

function nodeLines(batch, candidate) {
  const edit = [candidate.stance || "the incoming harness", candidate.diff && `+${candidate.added} −${candidate.removed}`];
  const result = [candidate.standing != null && `beliefs ${candidate.standing.toFixed(2)}`, candidate.score != null && `score ${percent(candidate.score)}`];
  return [h("div", {}, h("strong", {}, candidate.name), " ", stateTag(batch, candidate)), h("span", {}, present(edit).join(" · ")),
    h("span", {}, present(result).join(" · ") || (candidate.state === "out" ? "gate " : "") + candidate.reason.split(":")[0])];
}

function candidateView(run, batch, candidate) {
  const failures = candidate.gates.filter((gate) => !gate.passed && gate.detail);
  return [
    h("h3", {}, `${batch.batch}/${candidate.name} `, candidate.harness && short(candidate.harness), " ", stateTag(batch, candidate)),
    candidate.reason && warning(candidate.state === "failed" ? `The proposer submitted nothing: ${candidate.reason}` : candidate.reason),
    candidate.parent ? cardView(candidate) : about("The harness that this batch started from. Choose a proposal above to see its card, gates and diff."),
    candidate.gates.length > 0 && row(h("span", { class: "muted small" }, "Gates"),
      candidate.gates.map((gate) => tag(`${gate.passed ? "✓" : "✗"} ${gate.name}`, gate.passed ? "good" : "bad"))),
    !candidate.reason && failures.map((gate) => h("p", { class: "muted small" }, `${gate.name}: ${gate.detail}`)),
    foldedDiff(candidate, true),
    candidate.harness && folded("Source", () => block(batch.sources[candidate.harness])),
    row(candidate.transcript && recordLink(run.place(batch.batch), candidate.transcript, "The proposer's conversation"),
      candidate.prompted_by != null && traceLink(`The trace that prompted it (task ${candidate.prompted_by})`, batch.batch, candidate.prompted_by, candidate.parent)),
  ];
}
