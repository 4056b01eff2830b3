// Building elements and opening packs. A string only ever becomes a text node.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null) element.setAttribute(name, value);
  }
  for (const child of present(children)) element.append(child);
  return element;
}

const present = (...children) => children.flat(Infinity).filter((c) => c != null && c !== false && c !== "");
const h = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const put = (element, ...children) => element.replaceChildren(...present(children));

const percent = (value) => (value == null ? "–" : `${(100 * value).toFixed(1)}%`);
const points = (value) => `${value < 0 ? "−" : "+"}${Math.abs(100 * value).toFixed(1)}`;
const whole = (value) => value.toLocaleString("en-US");
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 }).format;
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const money = (dollars) => (dollars == null ? "–" : `$${dollars >= 0.1 || !dollars ? dollars.toFixed(2) : dollars.toPrecision(2)}`);
const short = (hash) => h("code", {}, hash.slice(0, 12));
const prose = (text) => text.split("`").map((part, i) => (i % 2 ? h("code", {}, part) : part));

const about = (...text) => h("p", { class: "about" }, text);
const warning = (...text) => h("p", { class: "notes" }, text);
const tag = (text, tone = "") => h("span", { class: `tag ${tone}` }, text);
const row = (...children) => h("div", { class: "row" }, children);
const block = (text) => h("pre", { tabindex: 0 }, text);
const button = (text, onclick, attributes = {}) => h("button", { type: "button", onclick, ...attributes }, text);
const clipped = (text, length) => (text.length > length ? `${text.slice(0, length)}…` : text);
const searchable = (text) => text.normalize("NFKC").toLowerCase();
const searchBox = (name, search) => h("input", { type: "search", dir: "auto", placeholder: name, "aria-label": name, oninput: (event) => search(event.target.value) });
const terms = (pairs) => h("dl", {}, pairs.map(([term, value]) => [h("dt", {}, term), h("dd", {}, value)]));
const scrolling = (name, child, more = "") =>
  h("div", { class: `scroll ${more}`, tabindex: 0, role: "group", "aria-label": name }, child);
const tick = (passed) => (passed == null ? tag("unchecked") : passed ? tag("✓ passed", "good") : tag("✗ failed", "bad"));

/** A heading that starts with "#" marks a column of numbers, and "~" one of running text. */
function table(name, headings, rows, more = "") {
  const kinds = headings.map((text) => ({ "#": "number", "~": "words" })[text[0]]);
  const head = headings.map((text, i) => h("th", { scope: "col", class: kinds[i] }, text.replace(/^[#~]/, "")));
  const body = rows.map((item) =>
    h("tr", { class: item.kind }, (item.cells ?? item).map((cell, i) => h("td", { class: kinds[i] }, cell))));
  return scrolling(name, h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)), more);
}

function meter(share, tone = "") {
  const bar = h("div", { class: "fill", style: { width: `${100 * (share ?? 0)}%` } });
  return h("div", { class: `meter ${tone}` }, h("span", {}, percent(share)), h("div", { class: "track" }, bar));
}

/** Its content is made when it is first opened. */
function folded(summary, make, { open = false, kind = null } = {}) {
  const details = h("details", { class: kind }, h("summary", {}, summary));
  const body = details.appendChild(h("div", {}));
  details.addEventListener("toggle", () => later(body, make), { once: true });
  details.open = open;
  return details;
}

/** Fills `element` once `make` is done, unless a newer call has overtaken it. */
async function later(element, make) {
  const turn = (element.turn = {});
  element.setAttribute("aria-busy", true);
  try {
    const content = await make();
    if (element.turn === turn) put(element, content);
  } catch (error) {
    put(element, warning(`This part could not be shown: ${error.message}`));
    console.error(error);
  }
  if (element.turn === turn) element.removeAttribute("aria-busy");
}

/** Appends `items` to `parent` a page at a time. Returns the button that asks for more. */
function paged(parent, items, make, first, further = first) {
  let shown = 0;
  const more = button("", () => next());
  function next() {
    const size = shown ? further : first;
    parent.append(...items.slice(shown, shown + size).map((item, i) => make(item, shown + i)));
    shown += size;
    more.textContent = `Show more (${whole(items.length - shown)} left)`;
    more.hidden = shown >= items.length;
  }
  next();
  return more;
}

function pagedList(items, make, ...sizes) {
  const holder = h("div", {});
  return [holder, paged(holder, items, make, ...sizes)];
}

function choice(name, options, onchange, kind = null) {
  const select = h("select", { class: kind, "aria-label": name, onchange: () => onchange(select.value) });
  const offer = (items) => put(select, items.map(([value, text]) => h("option", { value }, text)));
  offer(options);
  return { select, offer, element: h("label", {}, h("span", { class: "muted small" }, `${name} `), select) };
}

const OPEN_PACKS = 24;
const packs = new Map();

/** Resolves to null where the report was built without that pack. */
function unpack(name) {
  if (!packs.has(name)) {
    if (packs.size >= OPEN_PACKS) packs.delete(packs.keys().next().value);
    packs.set(name, inflate(document.getElementById(`pack-${name}`)?.textContent));
  }
  return packs.get(name);
}

async function inflate(base64) {
  if (!base64) return null;
  const text = atob(base64);
  const bytes = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}
