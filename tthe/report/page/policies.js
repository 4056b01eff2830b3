// The edits between the seed and the final harness.

const OPEN_POLICIES = 3;

const findCandidate = (batch, name) => batch.candidates.find((candidate) => candidate.name === name);
const cardView = (candidate) => terms(candidate.card_parts.map(([heading, text]) => [heading || "Card", text]));

function diffView(diff) {
  const kinds = { "+": "added", "-": "removed", "@": "hunk" };
  return h("pre", { class: "diff", tabindex: 0 }, diff.split("\n").slice(2).map((text) => h("span", { class: kinds[text[0]] }, text)));
}

const foldedDiff = (candidate, open) => candidate.diff &&
  folded(`Diff from ${candidate.parent}: +${candidate.added} −${candidate.removed} lines`, () => diffView(candidate.diff), { open });

function policiesSection(run) {
  const list = (policies) => pagedList(policies, (policy, i) => policyView(run, policy, i < OPEN_POLICIES), 10);
  const isGone = (policy) => policy.added > 0 && policy.kept === 0, gone = run.policies.filter(isGone);
  const same = run.final_harness === run.seed_harness;
  const untested = run.policies.at(-1)?.batch === run.batches.findLast((batch) => !batch.stale)?.batch;
  return [
    about(same ? "Nothing: the final harness is the seed harness."
      : ["The final harness, ", short(run.final_harness), `, has ${counted(run.policies.length, "recorded edit")} since the seed. Each card is its proposer's own account, written before the edit was run.`,
        untested && " It was committed on the latest batch, so the prequential score does not cover it yet."]),
    list(run.policies.filter((policy) => !isGone(policy))),
    gone.length > 0 && folded(`${counted(gone.length, "earlier edit")} whose lines were all rewritten or removed later`, () => list(gone)),
    folded("Source of the final harness", () => block(run.sources[run.final_harness])),
    !same && folded("Source of the seed harness", () => block(run.sources[run.seed_harness])),
  ];
}

function policyView(run, policy, open) {
  const facts = `Batch ${policy.batch}, ${policy.candidate}, stance ${policy.stance}. ` +
    (policy.added ? `The final harness keeps ${policy.kept} of the ${counted(policy.added, "line")} that it added.` : "It added no line.");
  const summary = [h("strong", {}, `${run.policies.indexOf(policy) + 1}. ${policy.change.split(/(?<=[.!?])\s+(?=[A-Z])/)[0].slice(0, 240) || "An edit with no card"}`), h("span", { class: "muted small" }, facts)];
  return folded(summary, async () => {
    const batch = await run.batch(policy.batch), candidate = findCandidate(batch, policy.candidate);
    return [cardView(candidate), promptingTrace(run, batch, candidate), foldedDiff(candidate, false)];
  }, { open, kind: "panel policy" });
}

function promptingTrace(run, batch, candidate) {
  if (candidate.prompted_by == null) return h("p", { class: "muted small" }, "The proposer named no task that prompted this edit.");
  const task = findTask(batch, candidate.prompted_by);
  const side = (when, name) => batch.columns.includes(name) && h("div", {},
    row(h("span", { class: "small" }, `${when}: ${name}`), scoreTag(task.cells[name].score), link("Open the trace", () => openTrace(run, batch.batch, task.task_id, name))),
    answerBlock(task.cells[name].answer));
  return [
    h("h4", {}, `Prompted by task ${task.task_id}`), h("p", {}, task.prompt.length > 400 ? `${task.prompt.slice(0, 400)}…` : task.prompt),
    h("div", { class: "pair" }, side("Before", candidate.parent), side("After", candidate.name)),
  ];
}
