// Scores per batch, and each arm's score against its tokens.

const KINDS = ["seed", "prequential", "transductive"];
const MEANINGS = {
  seed: "The original harness, on every batch.",
  prequential: "Each batch's incoming harness, which had not seen it. That of the first batch is the seed.",
  transductive: "The harness committed on each batch, which was chosen on that batch: the paper's figure.",
};
const NO_SCORES = "There are no scores, so nothing here measures accuracy.";

const bounded = (found) => (found ? `${percent(found.mean)} (${percent(found.low)} to ${percent(found.high)})` : "–");
const gained = (found) => (found ? `${points(found.mean)} (${points(found.low)} to ${points(found.high)})` : "–");

function scoresSection(run) {
  if (!run.scored_tasks) return about(`${run.method} ${NO_SCORES}`);
  const { batches, overall } = run.intervals;
  const cells = (name, { scores, gains }) =>
    [name, scores.seed?.tasks ?? 0, ...[...KINDS, "adjudicated"].map((kind) => bounded(scores[kind])), gained(gains.prequential)];
  return [
    about(run.method, " One run cannot show how much runs vary: ", prose("`tthe study` repeats it.")),
    run.feedback > 0 && warning(`This run had a person's feedback on ${counted(run.feedback, "case")}, so its scores are not those of evolution without labels.`),
    h("div", { class: "figures" }, KINDS.map((kind) => h("div", { class: `figure ${kind}` }, h("div", { class: "name" }, kind), h("div", { class: "value" }, percent(overall.scores[kind]?.mean)), h("div", { class: "meaning" }, MEANINGS[kind])))),
    h("p", { class: "about small" }, "Bars are 90% intervals. Each batch has other tasks, so compare within a batch."), legend(KINDS),
    chart("Seed, prequential and transductive score of each batch. The table below has the figures.", (width) => drawScores(batches, width)),
    folded("The figures, with the adjudicated score and the paired gain", () =>
      table("Scores per batch", ["Batch", "#Tasks", "#Seed", "#Prequential", "#Transductive", "#Adjudicated", "#Prequential less seed"],
        [{ kind: "total", cells: cells("All", overall) }, ...batches.map((batch, i) => cells(i, batch))], "tall")),
    run.parts?.seed && [h("h3", {}, "Scores per field"), table("Scores per field", ["Field", ...KINDS.map((kind) => `#${kind[0].toUpperCase()}${kind.slice(1)}`)],
      Object.keys(run.parts.seed).map((name) => [name, ...KINDS.map((kind) => percent(run.parts[kind]?.[name]))]))],
    run.served_score != null && h("p", {}, prose(`The answers that \`tthe watch\` served scored ${percent(run.served_score)}.`)),
  ];
}

function drawScores(batches, width) {
  const left = 44, slot = (width - left) / batches.length;
  const x = (batch) => left + slot * (batch + 0.5);
  // Where three marks no longer fit side by side, each score gets a panel of its own.
  const together = slot >= 44, bottom = together ? 235 : 3 * 130;
  const every = Math.max(1, roundTicks(batches.length, Math.max(2, width / 70))[1]);
  const marks = batches.map((_, i) => i % every === 0 && words(x(i), bottom + 22, slot >= 70 ? `batch ${i}` : i));
  if (slot < 70) marks.push(words((left + width) / 2, bottom + 40, "batch"));
  if (together) marks.push(batches.slice(1).map((_, i) => line(x(i + 0.5), 14, x(i + 0.5), bottom, "grid")));
  KINDS.forEach((kind, k) => {
    const y = together ? scale(0, 1, bottom, 14) : scale(0, 1, 130 * (k + 1), 130 * k + 32);
    const shift = together ? (k - 1) * Math.min(64, slot / 4) : 0;
    const found = batches.map((batch, i) => ({ at: x(i) + shift, i, ...batch.scores[kind] })).filter((item) => item.mean != null);
    if (!together) marks.push(scoreAxis(y, left, width, [0, 0.5, 1]), datum(kind, kind, words(left, y(1) - 8, `${kind} (the line is the mean so far)`, "start", "label"), meanSoFar(found, y)));
    else if (k === 0) marks.push(scoreAxis(y, left, width));
    marks.push(found.map((item) =>
      datum(kind, `Batch ${item.i}, ${kind}: ${bounded(item)}`,
        line(item.at, y(item.low), item.at, y(item.high), "whisker"), marker(kind, item.at, y(item.mean), together ? 1.15 : 0.7),
        slot >= 220 && words(item.at + 10, y(item.mean) + 4, `${Math.round(100 * item.mean)}%`, "start", "value"))));
  });
  return [bottom + (slot < 70 ? 46 : 30), marks];
}

function meanSoFar(found, y) {
  let total = 0, tasks = 0;
  const places = found.map((item) => `${item.at},${y((total += item.mean * item.tasks) / (tasks += item.tasks))}`);
  return svg("polyline", { class: "trend", points: places.join(" ") });
}

function runArms(run) {
  const { seed, prequential } = run.intervals.overall.scores;
  const arm = (name, found, spend) => ({ ...found, name, kind: name, score: found?.mean, tokens: spend.tokens });
  const arms = [arm("seed", seed, run.cost.seed), arm("evolved", prequential, run.cost.evolution)];
  const ratio = arms[0].tokens > 0 && `Evolution used ${(arms[1].tokens / arms[0].tokens).toFixed(1)} times the seed harness's tokens, proposers and judge included. `;
  return [
    about(ratio, seed ? prose("A single run has no control, so it cannot say whether sampling the seed harness as often would do as well. `tthe study` adds that.") : NO_SCORES),
    armsChart(arms),
  ];
}

function studyArms(study, tasks) {
  const verdicts = { better: "good", worse: "bad", "cannot tell yet": "warn" };
  const scored = study.arms.some((arm) => arm.score != null);
  return [
    about(scored ? "Evolving arms are scored prequentially. Bars are 90% intervals, and tokens are summed over the finished runs. Compare arms by their paired differences below, not by whether bars overlap." : NO_SCORES),
    armsChart(study.arms),
    table("Arms", ["Arm", "~What it is", "#Score", "#Transductive", "#Tasks", "#N", "#Tokens", "#Runs done"], study.arms.map((arm) => [
      h("strong", { class: "whole" }, arm.name), arm.description, bounded(arm.score == null ? null : { ...arm, mean: arm.score }), percent(arm.transductive),
      arm.tasks || tasks, arm.draws?.toFixed(1) ?? "–", whole(arm.tokens), `${arm.runs.filter((run) => run.finished).length} of ${arm.runs.length}`])),
    study.differences.length > 0 && [
      h("h3", {}, "Paired differences, in points"),
      table("Paired differences", ["Arm", "Against", "#Difference", "~90% interval, and zero", "Verdict"], study.differences.map((item) =>
        [item.arm, item.baseline, gained(item), differenceChart(item, study.differences), tag(item.verdict ?? "no verdict", verdicts[item.verdict])])),
    ],
  ];
}

function differenceChart(item, all) {
  const reach = Math.max(0.01, ...all.flatMap((other) => [-other.low, other.high]));
  const x = scale(-reach, reach, 8, 232);
  return svg("svg", { width: 240, height: 16, "aria-hidden": true }, line(8, 9, 232, 9, "grid"), line(x(0), 0, x(0), 18, "rule"),
    line(x(item.low), 9, x(item.high), 9, "whisker"), marker("round", x(item.mean), 9));
}

function armsChart(all) {
  const arms = all.filter((arm) => arm.score != null);
  const said = arms.map((arm) => `${arm.name}: ${bounded({ ...arm, mean: arm.score })} for ${whole(arm.tokens)} tokens`);
  return arms.length > 0 && chart(said.join("; "), (width) => {
    const left = 44, right = width - 20, bottom = 250;
    const ticks = roundTicks(Math.max(10, ...arms.map((arm) => arm.tokens)), Math.max(3, width / 130));
    const x = scale(0, ticks.at(-1), left + 14, right), y = scale(0, 1, bottom, 18);
    const places = placeLabels(arms.map((arm) => ({ x: x(arm.tokens), y: y(arm.score), width: 8 * arm.name.length })), width, bottom);
    return [bottom + 46, [
      scoreAxis(y, left, right), ticks.map((tick) => words(x(tick), bottom + 22, compact(tick))), words((left + right) / 2, bottom + 40, "tokens"),
      arms.map((arm, i) => datum(arm.kind, said[i], line(x(arm.tokens), y(arm.low), x(arm.tokens), y(arm.high), "whisker"), marker(arm.kind, x(arm.tokens), y(arm.score), 1.25))),
      arms.map((arm, i) => datum(arm.kind, said[i], words(places[i].x + places[i].width / 2, places[i].y + 4, arm.name, "middle", "label"))),
    ]];
  });
}

/** Each label goes to the nearest place beside its point that no other label or point takes. */
function placeLabels(labels, width, bottom) {
  const taken = labels.map(({ x, y }) => ({ x: x - 6, y, width: 12 }));
  const isFree = (box) => box.x >= 44 && box.x + box.width <= width && box.y > 4 && box.y < bottom + 4 &&
    taken.every((other) => Math.abs(other.y - box.y) >= 15 || box.x > other.x + other.width || other.x > box.x + box.width);
  return labels.map((label) => {
    const boxes = [0, -16, 16, -32, 32, -48, 48, -64, 64].flatMap((shift) =>
      [label.x + 11, label.x - 11 - label.width].map((x) => ({ x, y: label.y + shift, width: label.width })));
    taken.push(boxes.find(isFree) ?? boxes[0]);
    return taken.at(-1);
  });
}
