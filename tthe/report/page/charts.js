// Inline SVG, drawn at the width that it is given so that its text keeps its size.

const SHAPES = {
  seed: "M-4-4h8v8h-8z",
  transductive: "M0-5.5L5.5 0L0 5.5L-5.5 0z",
  ablation: "M0-5.5L5.5 0L0 5.5L-5.5 0z",
  control: "M0-5.5L5.5 4.5h-11z",
  round: "M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0",
};
const QUARTERS = [0, 0.25, 0.5, 0.75, 1];

const scale = (from, to, start, end) => (value) => start + ((value - from) / (to - from)) * (end - start);
const line = (x1, y1, x2, y2, kind) => svg("line", { x1, y1, x2, y2, class: kind });
const words = (x, y, text, anchor = "middle", kind = null) => svg("text", { x, y, "text-anchor": anchor, class: kind }, text);
const marker = (kind, x, y, size = 1) =>
  svg("path", { class: "mark", d: SHAPES[kind] ?? SHAPES.round, transform: `translate(${x} ${y}) scale(${size})` });
const datum = (kind, title, ...marks) => svg("g", { class: kind }, svg("title", {}, title), marks);
const scoreAxis = (y, left, right, ticks = QUARTERS) =>
  ticks.map((tick) => [line(left, y(tick), right, y(tick), "grid"), words(left - 8, y(tick) + 4, `${100 * tick}%`, "end")]);

/** `draw(width)` returns the height and the marks. */
function chart(description, draw) {
  const holder = h("div", { class: "chart" });
  let drawn = 0;
  function redraw() {
    const width = holder.clientWidth;
    if (!width || width === drawn) return;
    const [height, marks] = draw((drawn = width));
    put(holder, svg("svg", { width, height, role: "img", "aria-label": description }, marks));
  }
  // Drawing changes the height, which an observer may not do from within its own call.
  new ResizeObserver(() => requestAnimationFrame(redraw)).observe(holder);
  return holder;
}

function legend(kinds) {
  const swatch = (kind) => svg("svg", { width: 14, height: 14, "aria-hidden": true }, marker(kind, 7, 7));
  return h("div", { class: "legend" }, kinds.map((kind) => h("span", { class: kind }, swatch(kind), kind)));
}

/** About `count` round values from 0 to at least `most`. */
function roundTicks(most, count) {
  const power = 10 ** Math.floor(Math.log10(most / count));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power * count >= most);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, i) => i * step);
}
