// Regret and coverage, signals, and cost.

const ROLES = { solver: "the harnesses' own calls", signal: "round trips", proposer: "edits to the harness", judge: "reviews and rulings", grader: "scoring against labels" };

function regretSection(run) {
  const found = run.diagnosis;
  if (!found) return about("Regret and coverage need scores, and there are none.");
  const unsolved = row(), ids = found.unsolved ?? [], batchOf = new Map(run.index?.map(([number, id]) => [id, number]));
  const more = paged(unsolved, ids, (id) => traceLink(id, batchOf.get(id), id, null, { class: "button" }), 40);
  const figures = (item) => [...[item.committed, item.oracle_final, item.oracle_rounds, item.oracle_tasks].map(percent), (100 * item.regret).toFixed(1)];
  return [
    about(`Selection regret is ${(100 * found.regret).toFixed(1)} points: what choosing each batch's best candidate, with gold in hand, would have added. `,
      ids.length > 0 && `No candidate solved ${whole(ids.length)} of the ${counted(found.tasks, "task")}, and no judge could have helped there.`),
    table("Oracles", ["Choice", "~Score on the batch that made the choice"], [
      ["The judge's commit", meter(found.committed, "transductive")],
      ["Best of the final candidates", meter(found.oracle_final, "seed")],
      ["Best candidate of any round", meter(found.oracle_rounds, "seed")],
      ["Best answer to each task (coverage)", meter(found.oracle_tasks, "seed")],
    ]),
    folded("Per batch", () => table("Regret per batch", ["Batch", "#Committed", "#Best final", "#Best of any round", "#Coverage", "#Regret, points"],
      run.batches.filter((batch) => batch.diagnosis).map((batch) => [batch.batch, ...figures(batch.diagnosis)]), "tall")),
    ids.length > 0 && [h("h3", {}, "Tasks that no candidate solved"), unsolved, more],
  ];
}

function signalsSection(run) {
  const counts = () => table("Signal results", ["Signal", "#Passed", "#Failed", "#Unchecked"],
    run.signal_counts.map((signal) => [signal.name, ...[signal.passed, signal.failed, signal.unchecked].map(whole)]));
  if (!run.signal_counts.length) return [about("No signal was recorded."), calibrationView(run.diagnosis)];
  if (!run.diagnosis) return [about("Without scores, a signal's reliability is unknown. This is how often each one passed an answer."), counts()];
  return [
    about("Precision is the share of passed answers that are right. Recall is the share of right answers that passed. A signal that rejects the gold answer itself misleads proposers and judge. Each distinct answer counts once."),
    table("Signal reliability", ["Signal", "#Answers", "Precision", "Recall", "Rejects gold"],
      run.diagnosis.signals.map((signal) => [signal.name, whole(signal.answers), meter(signal.precision), meter(signal.recall), meter(signal.rejects_gold, "transductive")])),
    folded("How often each passed", counts), calibrationView(run.diagnosis),
  ];
}

function calibrationView(found) {
  if (found?.brier == null) return null;
  const bins = found.calibration, most = Math.max(...bins.map((bin) => bin.answers));
  const plot = chart("The judge's mean belief against the mean score. The table has the figures.", (width) => {
    const right = Math.min(width - 16, 420), x = scale(0, 1, 56, right), y = scale(0, 1, 210, 14);
    return [256, [
      scoreAxis(y, 44, right), QUARTERS.map((tick) => words(x(tick), 232, tick)), words(x(0.5), 250, "belief"), line(x(0), y(0), x(1), y(1), "rule"),
      bins.map((bin) => datum("", `${counted(bin.answers, "answer")}: belief ${bin.belief.toFixed(2)}, score ${percent(bin.score)}`,
        marker("round", x(bin.belief), y(bin.score), 0.8 + Math.sqrt(bin.answers / most)))),
    ]];
  });
  return [
    h("h3", {}, "Calibration of the judge's beliefs"),
    about(`Answers that a calibrated judge believes at 0.8 score 80%, on the dashed line. Its Brier score is ${found.brier.toFixed(3)}: 0 is perfect, and always saying 0.5 gives 0.25 at most.`),
    h("div", { class: "pair" }, plot, table("Calibration", ["Belief", "#Answers", "#Mean belief", "#Mean score"],
      bins.map((bin) => [`${bin.low.toFixed(1)} to ${bin.high.toFixed(1)}`, whole(bin.answers), bin.belief.toFixed(2), percent(bin.score)]))),
  ];
}

function costSection({ cost, paid, study }) {
  const all = study ? study.paid : paid;
  const name = (spend) => [h("strong", {}, spend.name), " ", h("span", { class: "muted" }, ROLES[spend.name])];
  function spendTable(title, roles, total, totalName, asides = []) {
    const priced = roles.some((spend) => spend.dollars != null);
    const cells = (spend, text, share) => [text, ...(priced ? [money(spend.dollars)] : []), whole(spend.tokens), share, ...[spend.calls, spend.input, spend.cached, spend.output].map(whole)];
    return table(title, ["~Role", ...(priced ? ["#Dollars"] : []), "#Tokens", "Share of tokens", "#Calls", "#Input", "#Cached input", "#Output"], [
      ...roles.filter((spend) => spend.calls).map((spend) => cells(spend, name(spend), meter(spend.tokens / (total.tokens || 1)))),
      { kind: "total", cells: cells(total, totalName) },
      ...asides.filter(([spend]) => spend.calls).map(([spend, text]) => ({ kind: "aside", cells: cells(spend, text) })),
    ]);
  }
  const used = () => [
    about("A reply counts once, whichever experiment paid for it."),
    spendTable("Cost per role", cost.roles, cost.evolution, "All of evolution", [[cost.seed, "The original harness alone, to compare"], [cost.stale, "Spent besides, on stale batches"]]),
  ];
  return [
    all ? [
      about(`All that ${study ? "the whole study" : "this experiment"} has paid for, with unfinished batches, comparisons and grading. Replies that were already in the store cost nothing.`),
      spendTable("Paid per role", all.roles, all.total, study ? "The whole study" : "All that was paid"),
      folded(`What ${study ? "this run's" : "the"} committed batches used`, used),
    ] : used(),
    (all?.total ?? cost.evolution).dollars == null && h("p", { class: "muted small" }, prose("A model has no known price. Set its `prices` to see dollars.")),
  ];
}
