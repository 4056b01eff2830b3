// Each view has an address: "#section?name=value". With `view`, a dialog lies over the section.

const OF_A_VIEW = ["view", "in", "task", "of", "texts", "key"];

/** What each section was last asked to show, and how it shows that. */
const asked = {}, followers = {};
let chosenRun = null;

function here() {
  const [section, query] = location.hash.slice(1).split("?");
  return { section, ...Object.fromEntries(new URLSearchParams(query)) };
}

function address({ section, ...rest }) {
  const query = new URLSearchParams(Object.entries({ run: chosenRun, ...rest }).filter(([, value]) => value != null && value !== ""));
  return `#${section}${query.size ? "?" : ""}${query}`;
}

const withoutView = (place) => Object.fromEntries(Object.entries(place).filter(([name]) => !OF_A_VIEW.includes(name)));

/** Goes there without scrolling. Only a view that is `opened` adds a step for Back. */
function go(place, opened = false) {
  if (opened) history.pushState({ opened }, "", address(place));
  else history.replaceState(history.state ?? {}, "", address(place));
  return route();
}

/** A real link, so that it can be copied, or opened in another tab. */
function viewLink(text, view, attributes = {}) {
  const section = () => element.closest("section")?.id ?? here().section;
  const place = () => ({ ...asked[section()], section: section(), ...view });
  const aim = () => element.setAttribute("href", address(place()));
  function onclick(event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(place(), true);
  }
  const element = h("a", { href: "#", onclick, onpointerenter: aim, onpointerdown: aim, onfocus: aim, ...attributes }, text);
  return element;
}

const back = () => (history.state?.opened ? history.back() : go(withoutView(here())));

/** `show` is called with the section's part of the address, now and whenever that changes. */
function follow(section, show) {
  followers[section] = show;
  show(asked[section] ?? {});
}

function tellSection(place) {
  const { section, run, ...own } = withoutView(place), known = JSON.stringify(asked[section] ?? {});
  asked[section] = own;
  if (known !== JSON.stringify(own)) followers[section]?.(own);
}

/** Parts above a section are filled in and charts are drawn after it exists, which moves it. */
async function scrollToSection(id) {
  const frame = () => new Promise(requestAnimationFrame);
  for (let calm = 0; calm < 4; calm = document.querySelector("[aria-busy]") ? 0 : calm + 1) await frame();
  document.getElementById(id)?.scrollIntoView();
}
