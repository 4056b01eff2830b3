// A list with filters and a search, both of which are part of the address.

const filterOf = (filters, only) => (Object.hasOwn(filters, only) ? filters[only] : filters.all)[1];

/** `texts(item)` is what the search looks in. */
function matching(items, filters, texts, { only, words = "" }) {
  const wanted = searchable(words.trim());
  return items.filter(filterOf(filters, only)).filter((item) => !wanted || (item.searched ??= searchable(texts(item).join("\n"))).includes(wanted));
}

function filteredList(section, items, filters, texts, card, beside = null) {
  const list = h("div", {}), count = h("span", { class: "muted small", role: "status" });
  const ask = (change) => go({ section, ...asked[section], ...change });
  const box = searchBox("Search tasks and answers", (words) => ask({ words }));
  const chips = Object.entries(filters).map(([key, [text, passes]]) => [key, text, items.filter(passes).length])
    .filter(([, , number]) => number).map(([key, text, number]) =>
      button([text, " ", h("strong", {}, whole(number))], () => ask({ only: key === "all" ? null : key }), { class: "chip", value: key }));
  follow(section, (place) => {
    const found = matching(items, filters, texts, place);
    box.value = place.words ?? "";
    chips.forEach((chip) => chip.setAttribute("aria-pressed", chip.value === (place.only ?? "all")));
    count.textContent = found.length < items.length ? `${whole(found.length)} of ${whole(items.length)}` : "";
    put(list, found.length ? pagedList(found, card, 6, 50) : about("Nothing matches."));
  });
  return [row(chips), row(box, count, beside), list];
}
