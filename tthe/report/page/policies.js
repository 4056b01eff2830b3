// The edits between the seed and the final harness.

const findCandidate = (batch, name) => batch.candidates.find((candidate) => candidate.name === name);
const cardView = (candidate) => terms(candidate.card_parts.map(([heading, text]) => [heading || "Card", text]));

/** The words of `text` that `other` does not start or end with. Prompts are often one long line. */
function marked(text, other) {
  const [own, others] = [text, other].map((line) => line.slice(1).split(/(?<=[\s"'])|(?=["'])/));
  let start = 0, end = 0;
  while (start < own.length && own[start] === others[start]) start++;
  while (end < Math.min(own.length, others.length) - start && own.at(-1 - end) === others.at(-1 - end)) end++;
  if (start + end < 3) return text;
  return [text[0], ...own.slice(0, start), h("mark", {}, own.slice(start, own.length - end).join("")), ...own.slice(own.length - end)];
}

function diffView(diff) {
  const kinds = { "+": "added", "-": "removed", "@": "hunk" }, lines = diff.split("\n").filter((text) => !/^--- [0-9a-f]{12}(\/|$)/.test(text));
  const signs = (at) => [-1, 0, 1, 2].map((step) => lines[at + step]?.[0] ?? " ").join("");
  const isSwap = (at) => /^[^-]-\+[^+]$/.test(signs(at));
  return h("pre", { class: "diff", tabindex: 0 }, lines.map((text, at) => {
    const heading = /^\+\+\+ [0-9a-f]{12}(?:\/(.*))?$/.exec(text), other = isSwap(at) ? lines[at + 1] : isSwap(at - 1) && lines[at - 1];
    if (heading) return h("span", { class: "file" }, heading[1] ?? "harness.py");
    return h("span", { class: kinds[text[0]] }, other ? marked(text, other) : text);
  }));
}

const foldedDiff = (candidate, open) => candidate.diff &&
  folded(`Diff from ${candidate.parent}: +${candidate.added} −${candidate.removed} lines`, () => diffView(candidate.diff), { open });

function policiesSection(run) {
  if (run.final_harness === run.seed_harness) return [about("Nothing: the final harness is the original one."), folded("Its source", () => block(run.sources[run.seed_harness]))];
  const list = (policies) => pagedList(policies, (policy) => policyView(run, policy), 10);
  const isGone = (policy) => policy.added > 0 && policy.kept === 0, gone = run.policies.filter(isGone);
  const { seed_lines, lines, files, notes, examples } = run.learned;
  return [
    about("The final harness, ", short(run.final_harness), `, has ${counted(run.policies.length, "edit")} since the original. It has ${counted(lines, "line")}`,
      files.length > 1 && ` in ${files.length} files`, `, and the original ${whole(seed_lines)}. `,
      run.decisions.some(({ kind }) => kind === "edit") && "It was also edited by hand, and what came before that shows only in the diff. ", examples > 0 && `It carries ${counted(examples, "example")} from the casebook. `,
      run.policies.length > 0 && "Each edit is in the words of the model that proposed it."),
    list(run.policies.filter((policy) => !isGone(policy))),
    gone.length > 0 && folded(`${counted(gone.length, "earlier edit")} that later ones rewrote or removed`, () => list(gone)),
    notes && [h("h3", {}, "Its notes"), block(notes)],
    run.diff && [h("h3", {}, "From the original to the final harness"), diffView(run.diff)],
    folded("Source of the final harness", () => block(run.sources[run.final_harness])),
    folded("Source of the original harness", () => block(run.sources[run.seed_harness])),
  ];
}

function policyView(run, policy) {
  const facts = `From batch ${policy.batch}` + (policy.kept === policy.added ? ", and still in force." : `. Lines still in force: ${policy.kept} of ${policy.added}.`);
  const summary = [h("strong", {}, `${run.policies.indexOf(policy) + 1}. ${policy.change.split(/(?<=[.!?])\s+(?=[A-Z])/)[0].slice(0, 240) || "An edit with no card"}`), h("span", { class: "muted small" }, facts)];
  return folded(summary, async () => {
    const batch = await run.batch(policy.batch), candidate = findCandidate(batch, policy.candidate);
    return [cardView(candidate), promptingTrace(run, batch, candidate), foldedDiff(candidate, false)];
  }, { kind: "panel policy" });
}

function promptingTrace(run, batch, candidate) {
  if (candidate.prompted_by == null) return h("p", { class: "muted small" }, "The proposer named no task that prompted this edit.");
  const task = findTask(batch, candidate.prompted_by);
  const side = (when, name) => batch.columns.includes(name) && h("div", {},
    row(h("span", { class: "small" }, `${when}: ${name}`), scoreTag(task.cells[name].score), traceLink("Open the trace", batch.batch, task.task_id, name)),
    answerBlock(task.cells[name].answer));
  return [
    h("h4", {}, `Prompted by task ${task.task_id}`), h("p", { dir: "auto" }, clipped(task.prompt, 400)),
    h("div", { class: "pair" }, side("Before", candidate.parent), side("After", candidate.name)),
  ];
}
