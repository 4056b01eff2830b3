// The casebook: what the judge believes of each task.

const CASE_FILTERS = {
  all: ["All", () => true],
  upheld: ["Right at first", (item) => item.upheld],
  mended: ["Better answer found", (item) => !item.upheld && item.is_settled],
  open: ["No sure answer", (item) => !item.is_settled],
  feedback: ["With feedback", (item) => item.feedback],
};

async function casebookSection(run) {
  const { cases } = await run.cases();
  if (!cases.length) return about("There is no casebook: this run reviewed no answer.");
  const texts = (item) => [item.task_id, item.prompt, item.reason, item.feedback, ...item.beliefs.map(({ answer }) => answer)];
  return [
    about("The judge reviews each answer, and may write a better one. Its rulings show what to fix, and the sure ones can serve the harness as examples. They are a model's opinions."),
    filteredList("casebook", cases, CASE_FILTERS, texts, caseCard),
  ];
}

function caseCard(item) {
  const [text, tone] = item.upheld ? [CASE_FILTERS.upheld[0], "good"] : item.is_settled ? [CASE_FILTERS.mended[0], "won"] : [CASE_FILTERS.open[0], "warn"];
  const option = ({ answer, belief, shown, from_owner }, i) => h("div", { class: "option" },
    h("div", { class: "small" }, `${Math.round(100 * belief)}% likely right `, from_owner && tag("by feedback", "won"), !i && item.by_judge && tag("the judge's own")),
    h("div", { class: "pair" }, h("div", {}, answerBlock(answer)), shown && h("div", {}, block(shown))));
  return folded([h("bdi", {}, clipped(item.prompt, 160)), " ", tag(text, tone)], () => [
    item.prompt.length > 160 && h("p", { class: "prompt" }, item.prompt), h("p", { dir: "auto" }, item.reason),
    item.feedback && warning("Feedback: ", h("bdi", {}, item.feedback)), item.beliefs.map(option),
    row(traceLink(["The traces of ", h("bdi", {}, item.task_id)], item.batch, item.task_id, "incumbent")),
  ], { kind: "panel policy" });
}
