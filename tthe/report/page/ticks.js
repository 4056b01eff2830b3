// The blind sheet of `tthe label`, on the page. The ticks stay in this browser until downloaded.

const CHOICES = { A: "A is better", B: "B is better", both: "Both are right", neither: "Neither is right" };
const ticks = new Map();

/** A browser may refuse storage to a local file. The ticks then last until the page is closed. */
function remembered(key, better) {
  if (better) ticks.set(key, better);
  try {
    if (better) localStorage.setItem(`tthe-tick-${key}`, better);
    return ticks.get(key) ?? localStorage.getItem(`tthe-tick-${key}`);
  } catch {
    return ticks.get(key);
  }
}

async function ticksView(run, _, { title, tools }) {
  const { sheet, command } = await run.changes();
  const ticked = () => sheet.filter(({ key }) => Object.hasOwn(CHOICES, remembered(key)));
  function download() {
    if (!ticked().length) return;
    const lines = ["key,better", ...ticked().map(({ key }) => `${key},${remembered(key)}`), ""];
    h("a", { href: URL.createObjectURL(new Blob([lines.join("\r\n")], { type: "text/csv" })), download: "ticks.csv" }).click();
  }
  const save = button("", download, { class: "primary" });
  function count() {
    save.textContent = `Download ${ticked().length} of ${sheet.length}`;
    save.setAttribute("aria-disabled", !ticked().length);
  }
  const option = ({ key }, [value, text]) => h("label", { class: "chip" },
    h("input", { type: "radio", name: key, value, checked: remembered(key) === value ? "" : null, onchange: () => count(remembered(key, value)) }), text);
  const side = (task, letter) => h("div", { class: "side" }, h("h3", {}, `Answer ${letter}`), answerBlock(task[`answer ${letter}`]),
    task[`result ${letter}`] && [h("h4", {}, "Result"), block(task[`result ${letter}`])]);
  const card = (task, i) => h("div", { class: "panel change", role: "group", "aria-label": `Task ${i + 1}` },
    h("p", { class: "prompt", dir: "auto" }, task.task), h("div", { class: "pair" }, side(task, "A"), side(task, "B")),
    row(Object.entries(CHOICES).map((entry) => option(task, entry))));
  put(title, "Ticks");
  put(tools, save);
  count();
  return [
    about("Which answer is better? These tasks tell the most about the gain. A and B are in random order. Work from the top down, and stop when you like. Then download the file, and correct the judge's estimate with it:"),
    h("pre", { class: "command" }, command), sheet.map(card),
  ];
}
