"""Draft queries, mend them against the schema and the data, and keep the one that best fits the question."""
import difflib, re, time

SYSTEM = "Answer the question with one short SQLite query. Select only what is asked. Join only when needed."
DEMO = """author(author_id, name, city, age)
book(book_id, title, genre, price, author_id)
shop(shop_id, address, book_id)"""
JOIN = "FROM author JOIN book ON book.author_id = author.author_id"
NEGATION = r"\b(not|no|never|without|neither|except|other than)\b|n't"
TOP = r"\b(most|least|fewest|(?!interest|request|contest|guest|west)\w{3,}est|best|top)\b"
TALLY = "number of|many|most|fewest|than|least|used in|used by"
SHOTS = [  # cue in the question, made-up question, its query
    (NEGATION, "Which authors have no book? Give their names.",
     "SELECT name FROM author WHERE author_id NOT IN (SELECT author_id FROM book)"),
    (r"\bboth\b", "Which cities have both authors over 60 and authors under 25?",
     "SELECT city FROM author WHERE age > 60 INTERSECT SELECT city FROM author WHERE age < 25"),
    (r"(than|above|below) (the )?(average|any|all|min|max)", "Which titles cost more than the average?",
     "SELECT title FROM book WHERE price > (SELECT AVG(price) FROM book)"),
    (r"at least|at most|(more|less|fewer) than|or more", "Name the authors with at least 3 books.",
     f"SELECT author.name {JOIN} GROUP BY author.author_id HAVING COUNT(*) >= 3"),
    (r"most|fewest|least|est number", "Give the name and age of the author with the most books.",
     f"SELECT author.name, author.age {JOIN} GROUP BY author.author_id ORDER BY COUNT(*) DESC LIMIT 1"),
    (r"common|popular|frequent", "Most common genre?", "SELECT genre FROM book GROUP BY genre ORDER BY COUNT(*) DESC LIMIT 1"),
    (TOP, "Give the name and city of the youngest author.", "SELECT name, city FROM author ORDER BY age ASC LIMIT 1"),
    (r"\b(each|per|every)\b", "How many books are in each genre? List the genre and the count.",
     "SELECT genre, COUNT(*) FROM book GROUP BY genre"),
    (r"(number of|how many) (different|distinct|unique)", "How many different genres are there?",
     "SELECT COUNT(DISTINCT genre) FROM book"),
    (r"contain|substring|letter|includ|the word", "Which titles contain the word 'sea'?",
     "SELECT title FROM book WHERE title LIKE '%sea%'"),
    (r"\b(how many|count|numbers? of)\b", "How many authors are older than 40?", "SELECT COUNT(*) FROM author WHERE age > 40"),
    (r"", "List the titles of books by Ann Lee.", f"SELECT book.title {JOIN} WHERE author.name = 'Ann Lee'"),
    (r"", "Give the title and price of poetry books.", "SELECT title, price FROM book WHERE genre = 'Poetry'"),
]
AGGREGATES = {"avg": "average|mean", "max": "max|largest|highest|greatest|biggest|oldest|latest|longest|most",
              "min": "min|smallest|lowest|youngest|earliest|shortest|least", "sum": "total|sum|how many|how much",
              "count": "how many|count|number"}
STOP = set("the a an of in on and or for to is are was all by with that what which how many as at be it no not "
           "has have do did name show list most than more from each".split())
KEYWORDS = set("select from where group by order having limit and or not in like between is null as asc desc "
               "distinct on join left inner outer case when then else end exists".split())
STRING = r"'(?:[^']|'')*'"
AGG = r"\b(count|sum|avg|min|max)\s*\("
NUMBER = r"(?<![\w.])\d+(?:\.\d+)?(?!\w)"


def has(pattern, text):
    return re.search(pattern, text, re.I | re.S)


def words(text):
    found = re.findall(r"[a-z]+|\d+", re.sub(r"([a-z])([A-Z])", r"\1 \2", text).lower())
    return [re.sub(r"(?<=\w\w)s$", "", re.sub(r"ies$", "y", w)) for w in found]


def lit(value):
    return "'" + value.replace("'", "''") + "'"


def ident(name):
    return name if re.fullmatch(r"[A-Za-z_]\w*", name) and name.lower() not in KEYWORDS else f"`{name}`"


class Database:
    def __init__(self, ctx, question):
        self.words = words(re.sub(r"(?i)(^|[.?,] +|please |and )(show|list|return|find|give)\b", " ", question))
        self.q, self.cols, self.values, self.keys, self.names = question, {}, {}, [], {}
        for part in re.split(r"(?i)CREATE TABLE\s+(?:IF NOT EXISTS\s+)?", ctx.schema())[1:]:
            name = part.split("(")[0].strip().strip("\"`[]'")
            table, result = name.lower(), ctx.sql(f"SELECT * FROM `{name}`", max_rows=10000)
            result = ctx.sql(f"SELECT * FROM `{name}` LIMIT 0") if result.error else result
            self.cols[table] = [c.lower() for c in result.columns]
            for i, col in enumerate(self.cols[table]):
                self.names[col] = result.columns[i]
                self.values[table, col] = {r[i].strip().lower(): r[i] for r in result.rows if isinstance(r[i], str)}
            plain = re.sub(r"[\"`\[\]']", "", part.lower())
            for a, other, b in re.findall(r"foreign key\s*\((\w+)\)\s*references\s+(\w+)\s*\((\w+)\)", plain):
                self.keys.append((table, a, other, b))
        self.keys = [k for k in self.keys if k[2] in self.cols]
        nouns = re.findall(rf"(?:{TALLY}) (?:\d+ |one |two |three )?(?=(\w+)\b(?! id| type| name))", question.lower())
        self.counted = [t for n in nouns for t in self.cols if words(t) == words(n)]  # whose rows are counted
        self.mentions = {}  # stored text that the question names -> the columns holding it
        for place, values in self.values.items():
            for low, value in values.items():
                if len(low) > 1 and low in question.lower() and low not in STOP and has("[a-z]", low):
                    found = has(rf"(?<!\w){re.escape(low)}(?=s?\b|\W|$)", question)
                    schema_word = any(set(words(low)) <= set(words(n)) for n in [*self.names.values(), *self.cols])
                    if found and (not schema_word or found[0] != low):
                        self.mentions.setdefault(low, []).append(place)
        self.mentions = {v: p for v, p in self.mentions.items() if not any(v != w and v in w for w in self.mentions)}

    def fit(self, name):
        """The share of a name's words that the question uses."""
        parts = [w for w in words(self.names.get(name, name)) if w not in ("of", "in", "ref")] or [name]
        return sum(any(w == x or min(len(w), len(x)) > 3 and (w[:4] == x[:4] or x in w) for x in self.words)
                   for w in parts) / len(parts)

    def named(self, table):
        """Whether the question speaks of a table, in words that no other table accounts for."""
        taken = {w for t in self.cols if self.fit(t) == 1 for w in words(t)} | STOP
        return self.fit(table) == 1 or any(self.fit(w) for w in words(table) if w not in taken)

    def path(self, joined, goal):
        queue, seen = [(t, []) for t in joined], set(joined)
        for table, steps in queue:
            if table == goal:
                return steps
            for a, x, b, y in self.keys:
                for here, there in ((a, b), (b, a)):
                    if here == table and there not in seen:
                        seen.add(there)
                        queue.append((there, steps + [(there, f"{a}.{x} = {b}.{y}")]))

    def describe(self, narrow):
        score = {t: 2 * self.fit(t) * self.named(t) + sum(self.fit(c) == 1 for c in cs) * .5
                 + sum(any(p[0] == t for p in ps) for ps in self.mentions.values()) for t, cs in self.cols.items()}
        tables = sorted(score, key=score.get, reverse=True)
        if narrow:
            kept = tables[:1]
            for table in tables[1:3]:
                if score[table] >= 1:
                    kept += [t for t, _ in self.path(kept, table) or []] or [table] * (table not in kept)
            tables = kept
        lines = [f"{t}({', '.join(ident(self.names[c]) for c in self.cols[t])})" for t in reversed(tables)]
        lines += [f"{a}.{x} refers to {b}.{y}" for a, x, b, y in self.keys if a in tables and b in tables and x != y]
        for low, places in list(self.mentions.items())[:4]:
            t, c = max(places, key=lambda p: score[p[0]] + self.fit(p[1]))
            lines.append(f"Value: {t}.{ident(c)} = {lit(self.values[t, c][low])}")
        return "\n".join(lines)


def mend(db, query, rejoin):
    """Hide strings and subqueries behind placeholders, and mend each plain SELECT on its own."""
    held, both = [], has(r"\b(both|and also|as well as)\b", db.q) and not has(r"\b(or|between)\b", db.q)
    query = re.sub(r"(?i)\bunion( all)?\b", "INTERSECT", query) if both else query

    def hold(text):
        held.append(text)
        return f"\x00{len(held) - 1}\x00"

    def quoted(m):
        text = m[0][1:-1]
        if m[0][0] == "'":
            return hold(m[0])
        if text.lower() in db.names or text.lower() in db.cols or m[0][0] == "`":
            return text if ident(text) == text else hold(ident(text))
        return hold(lit(text) if has(r"(=|<|>|like|,|\()\s*$", query[:m.start()]) else m[0])

    def block(text):
        while m := has(r"\(\s*select\b", text):
            depth = 0
            for end in range(m.start(), len(text)):
                depth += (text[end] == "(") - (text[end] == ")")
                if not depth:
                    break
            text = text[:m.start()] + hold(f"({block(text[m.start() + 1:end])})") + text[end + 1:]
        return " ".join(core(p.strip()) for p in re.split(r"(?i)\b(union all|union|intersect|except)\b", text))

    def core(text):
        if not (m := has(r"^select (.*?) from (.*?)((?: (?:where|group by|order by|having|limit)\b.*)?)$", text)):
            return text
        head, source, tail = relink(db, *m.groups(), held) if rejoin else m.groups()
        for count, label in re.findall(r"(?i)(count\([^()]*\)) as (\w+)", head):
            tail = re.sub(rf"(?i)(order by|having) {label}\b", lambda m: f"{m[1]} {count}", tail)
        two = has(r"^ where (\S+) ?([<>=]+) ?(\S+) (and|or) \1 ?([<>=]+) ?(\S+)$", tail)
        if two and not has(AGG, head) and (both or two[4].lower() == "and" and two[2] == two[5] == "="):
            return " INTERSECT ".join(f"SELECT {head} FROM {source} WHERE {two[1]}{two[i]}{two[i+1]}" for i in (2, 5))
        items = re.split(r",(?![^(]*\))", re.sub(r"(?i)^distinct ", "", head))
        plain = [re.sub(r"(?i) as \S+", "", i).strip() for i in items if not has(AGG + r"|\*", i)]
        by_count = has(r"order by count\(|having", tail) or has(AGG, head) and has(r"\b(each|per)\b", db.q)
        if plain and by_count and not has("group by", tail):
            tail = re.sub(r"(?i)(?= having| order by| limit|$)", lambda _: " GROUP BY " + ", ".join(plain), tail, count=1)
        if len(items) > 1 and not has(r"order by \d|group by \d", tail):
            head = ("DISTINCT " if has("^distinct ", head) else "") + ", ".join(arrange(db, items, tail))
        return f"SELECT {head} FROM {source}{tail}"

    text = block(" ".join(re.sub(STRING + r'|"[^"]*"|`[^`]*`', quoted, query).split()))
    while "\x00" in text:
        text = re.sub(r"\x00(\d+)\x00", lambda m: held[int(m[1])], text)

    def stored(m):
        low = m[3][1:-1].replace("''", "'").strip().lower()
        found = [vs[low] for (_, c), vs in db.values.items() if c == m[1].lower() and low in vs]
        return m[1] + m[2] + lit(found[0]) if found and m[3] not in map(lit, found) else m[0]
    return re.sub(rf"(\w+)(\s*(?:=|!=|<>)\s*)({STRING})", stored, text)


def arrange(db, items, tail):
    """Put the selected columns in the order of the question, and drop a count that only ranks."""
    items = [i.strip() for i in items]
    if has("limit|having", tail) and not has(r"how many|(and|,) (the |its |their )?(\w+ )?(number|count)\b", db.q):
        for item in [i for i in items[1:] if has(r"^count\(", i)]:
            if not (alias := has(r" as (\w+)", item)) or not has(rf"\b{alias[1]}\b", tail):
                items.remove(item)
    spare = {"number", "code"} & set(db.words) - set(words(" ".join(items))) - ({"number"} if db.counted else set())
    if not spare and not has(r"\b(ids?|identifiers?)\b|_id", db.q):
        items = [i for i in items if not has(r"^[\w.]*_id$", i)] or items
    if has("group by", tail) and has(r"^how many[^.?]*\b(each|per)\b[^.?]*[.?]?$", db.q):
        return sorted(items, key=lambda i: bool(has(AGG, i)))
    if cut := has(r"^(.{20,}?)\b(in \w+ (\w+ )?order|sorted|ordered)\b[^.?]*[.?]?$", db.q):  # drop a mere sort key
        items = [i for i in items if i not in tail or set(words(i.split(".")[-1])) & set(words(cut[1])) - STOP
                 or i == items[0]]
    spots = []
    for item in items:
        agg, name = has(AGG, item), re.sub(r"(?i) as .*|\w+\.", "", item)
        keys = words(db.names.get(name.lower(), name))
        found = has(rf"\b({AGGREGATES[agg[1].lower()] if agg else re.escape(' '.join(keys))})", " ".join(db.words))
        if not found and not agg and keys:
            found = has(rf"\b{keys[-1]}\b", " ".join(db.words))
        spots.append(found.start() if found else None)
    if None in spots or len(set(spots)) < len(spots) or has(r"\b(each|per)\b|[.?] \w", db.q):
        return items
    return [item for _, item in sorted(zip(spots, items))]


def relink(db, head, source, tail, held):
    """Give each column the table that holds it, and rebuild the joins from the foreign keys."""
    pairs = re.findall(r"(?:^|join |, ?)(\w+)(?: as)?(?: (?!on\b|join\b|inner\b|left\b)(\w+))?", source.lower())
    listed = [t for t, _ in pairs if t in db.cols]
    if "\x00" in source or len(set(listed)) < len(listed) or has("left ", source) and has("is null", tail):
        return head, source, tail
    aliases = {**{t: t for t in db.cols}, **{a: t for t, a in pairs if a and t in db.cols}}
    labels, needed = re.findall(r" as (\w+)", head.lower()), []

    def column(m):
        prefix, name, table = m[1], m[3].lower(), aliases.get((m[2] or "").lower())
        if prefix or name in KEYWORDS or not m[2] and name in labels and name not in db.names:
            return m[0]
        if name[0] == "\x00":
            name = held[int(name[1:-1])].strip("`").lower()
            if name not in db.names:
                return m[0]
        if name not in db.names:
            pool = [(t, c) for t in ([table] if table else listed) + list(db.cols) for c in db.cols[t]]
            like = lambda p: max(difflib.SequenceMatcher(None, name, n).ratio() for n in (p[1], "_".join(p)))
            best = max(pool, key=lambda p: like(p) + .1 * (p[0] == table) + .3 * p[1].endswith("_" + name))
            if like(best) < .8 and not best[1].endswith("_" + name):
                return m[0]
            table, name = best
        owners = [t for t in db.cols if name in db.cols[t]]
        value = re.match(r"\s*(?:=|!=|<>)\s*\x00(\d+)\x00", m.string[m.end():])
        places = db.mentions.get(held[int(value[1])][1:-1].strip().lower(), []) if value else []
        if places and (table, name) not in places and (table or all(c != name for _, c in places)):
            table, name = max(places, key=lambda p: (p[1] == name, p[0] in listed, db.fit(p[1])))
        elif table not in owners:
            owners = [t for t in owners if has(rf"\b{re.escape(name)}s? of (the |all )?{t}s?\b", db.q)] or owners
            table = min(owners, key=lambda t: (t not in listed, len(db.path(listed, t) or []), -db.fit(t)))
        needed.append(table)
        return f"{ident(table)}.{ident(db.names[name])}"

    pattern = r"(?i)(\bas )?(?<![\w\x00])(?:([a-z_]\w*)\.)?([a-z_]\w*\b|\x00\d+\x00)(?!\s*[(.])"
    new_head, new_tail = re.sub(pattern, column, head), re.sub(pattern, column, tail)
    needed += [t for t in listed if db.named(t)]
    if len(set(needed)) == 1 and has(r"count\(\*", head + tail) and has(r"group by \S*(id|name)\b", tail):
        needed += listed[:2]
    if has(r"count\(", tail) or has(r"count\(", head) and len(db.counted) == 1:
        needed += db.counted[-1:]
    if not (needed := needed or listed):
        return head, source, tail
    joined, new_source = needed[:1], ident(needed[0])
    for table in needed:
        if (steps := db.path(joined, table)) is None:
            return head, source, tail
        for there, condition in steps:
            joined.append(there)
            pair = {s.split(".")[0] for s in condition.split(" = ")}
            for a, x, b, y in db.keys:  # of several keys between two tables, keep the one that was written
                if {a, b} == pair and has(rf"\b{x}\b", source):
                    condition = f"{a}.{x} = {b}.{y}"
            new_source += f" JOIN {ident(there)} ON {condition}"
    return new_head, new_source, new_tail


def recount(db, draft):
    """Keep a draft's columns, and write the ranking or threshold by count that the question spells out."""
    head, noun = has(r"^select\s(.*?)\sfrom\s+(\w+)", draft), re.escape("".join(db.counted[-1:])[:4])
    bound = has(rf"(more than|fewer than|less than|at least|at most) (\d+|one|two|three) {noun}", db.q)
    rank = has(rf"(most|fewest|least|\w+est(?= number))( number of| \w+ used \w+)? {noun}", db.q)
    if not (head and noun and (bound or rank)) or has(NEGATION, db.q) or has(r"\(|\*", head[1].split(",")[0]):
        return draft
    if bound:
        sign = {"more than": ">", "at least": ">=", "at most": "<="}.get(bound[1].lower(), "<")
        tail = f"HAVING COUNT(*) {sign} {dict(one=1, two=2, three=3).get(bound[2].lower(), bound[2])}"
    else:
        tail = f"ORDER BY COUNT(*) {'ASC' if has('few|least|small|low', rank[1]) else 'DESC'} LIMIT 1"
    return mend(db, f"SELECT {head[1]} FROM {head[2]} {tail}", True)


def doubts(db, query, result):
    """Weighted signs that a query does not answer the question."""
    if result.error:
        return {"error": 100}
    q, bare = db.q, re.sub(STRING, "''", query)
    head, body = re.split(r"(?i)\bfrom\b", bare)[0], re.sub(r"(?i)\bon \S+ = \S+|\bas \w+", "", bare)
    used = set(re.findall(r"\w+", body.lower()))
    shown = [c for c in re.findall(r"\w+", re.sub(r"count\(.*?\)|\bas \w+|\w+\.", "", head.lower())) if c in db.names]
    strings = [s[1:-1].strip("% ").lower() for s in re.findall(STRING, query)]
    covered = {w for n in [*db.names, *db.cols] if n in used or ident(n) != n and n in body.lower()
               for w in words(db.names.get(n, n))} | {w for t in db.cols for w in words(t)} | set(words(str(strings)))
    missed = {w for c in db.names if db.fit(c) == 1 for w in words(db.names[c]) if w in db.words} - covered
    tables = set(re.findall(r"(?:from|join)\s+(\w+)", bare.lower())) & set(db.cols)
    numbers, top = set(re.findall(NUMBER, q)), has(TOP, re.sub(r"(?i)at (least|most)", "", q))
    counting = has(r"^(how many|count|(what is|find|show|give|return)( me)? the (total )?number of)", q)
    found = {
        "empty": 2 * all(v in (None, 0, "") for row in result.rows for v in row),
        "value left out": 2 * sum(v not in query.lower() for v in db.mentions),
        "number left out": 1.5 * sum(n not in query and n != "1" for n in numbers),
        "number made up": 1.5 * len(set(re.findall(NUMBER, bare)) - numbers - {"0", "1"})
        * (not has(r"\b(two|three|four|five|six|ten|twice)\b", q)),
        "text made up": sum(s not in q.lower() and s[:4] not in q.lower() for s in strings),
        "column left out": len(missed - {"number", "of", "average", "highest", "lowest", "total", "count"}),
        "extra column": sum(db.fit(c) == 0 and not has("name|title", c) for c in shown) + .5 * (" *" in head),
        "negation": 2 * (bool(has(NEGATION, q)) != bool(has(r"\bnot\b|except|!=|<>|is null|= 0", bare))),
        "no extreme": 2 * bool(top and not has(r"limit|max\(|min\(", bare) and not has("order|sort", q)),
        "stray limit": 1.5 * bool(has("limit", bare) and not top and not has("first|last|max|min|predomin", q)),
        "no count": 2 * bool(counting and not has(r"count\(|sum\(", head) and not any(db.fit(c) for c in shown)),
        "one count wanted": 1.5 * bool(counting and not has(r"each|per\b|every| by | and ", q)
                                       and (len(result.rows) > 1 or len(result.columns) > 1)),
        "stray aggregate": sum(not has(AGGREGATES[a.lower()], q) for a in re.findall("(?i)" + AGG, head)),
        "aggregate left out": sum(bool(has(rf"\b{w}\b", q)) and not has(rf"{a}\s*\(|limit", bare)
                                  for a, w in (("avg", "average"), ("max", "maximum"), ("min", "minimum"))) * 1.5,
        "no groups": bool(has(r"\beach\b", q) and has(AGG, head) and not has("group by", bare)),
        "stray groups": bool(has("group by", bare) and has(AGG, head) and not shown and not has("each|per", q)),
        "loose column": bool(shown and has(r"count\(", head) and not has(r"group by|sum\(|avg\(|max\(|min\(", bare)),
        "table not asked for": .5 * sum(not db.named(t) and not any(p[0] == t for ps in db.mentions.values() for p in ps)
                                        and not any(c in used and db.fit(c) >= .5 for c in db.cols[t])
                                        for t in tables if len(tables) > 1),
        "no threshold": any(has(rf"(than|least|most) \w+ {t[:5]}", q) for t in db.counted) and not has("count", bare),
        "wrong thing counted": any(t not in tables for t in db.counted),
        "wrong thing named": any(has(rf"names? of (the |all )?{t}s?\b", q) and t not in tables for t in db.cols),
        "long": .5 * max(0, bare.lower().count("select") - 2),
        "both": bool(has(r"\bboth\b", q) and not has("intersect|having", bare)),
        "not ranked by count": bool(has(r"most (common|frequent)|fewest|(est|most|least) number of", q)
                                    and not has(r"count\(", bare)),
    }
    return {k: v for k, v in found.items() if v}


def prompt(db, examples, turn):
    shots = [(q, a) for cue, q, a in SHOTS if has(cue, db.q)][:4 if turn % 4 < 2 else 2][::-1]
    pairs = [(f"{DEMO}\n\n" * (i == 0) + f"Question: {q}", a) for i, (q, a) in enumerate(shots)]
    schema = db.describe(narrow=turn % 2 == 0 and turn != 6) + "\n\n"
    if examples and turn % 3 != 1:
        for e in examples[::-1]:
            pairs.append((f"{schema}Question: {e.prompt}", " ".join(e.answer.split())))
            schema = ""
    messages = [{"role": r, "content": c} for pair in pairs for r, c in zip(("user", "assistant"), pair)]
    return messages + [{"role": "user", "content": f"{schema}Question: {db.q}"}]


def solve(task, ctx):
    db = Database(ctx, task.prompt)
    examples = [e for e in ctx.examples(6) if e.similarity > .3 and not ctx.sql(e.answer, max_rows=1).error][:3]
    groups, spent = {}, 0  # result -> [(doubt, turn, query)]
    for turn in range(8):
        if turn == 2:
            reply = ctx.llm(f"{ctx.schema()}\n\nQuestion: {task.prompt}", system=SYSTEM)
        else:
            reply = ctx.llm(prompt(db, examples, turn), system=SYSTEM, temperature=.7 if turn > 2 else None)
        found = has(r"\b(with \w+ as|select)\b.*?(?=;|```|$)", draft := ctx.extract_code(reply).replace("\x00", ""))
        draft, options, start = found[0] if found else draft, [], time.time()
        for query in dict.fromkeys([mend(db, draft, True), mend(db, draft, False), draft, recount(db, draft)]):
            result = ctx.sql(query)
            signs = doubts(db, query, result)
            options.append((sum(signs.values()), len(options), query, result, signs))
            if not signs or time.time() - start > 5:
                break
        doubt, _, query, result, signs = min(options)
        spent += time.time() - start
        groups.setdefault(frozenset(map(repr, result.rows)) if doubt < 100 else None, []).append((doubt, turn, query))
        best = min(groups.values(), key=lambda g: (min(g)[0] - .3 * min(len(g), 4), min(g)[1]))
        if spent > 45 or min(best)[0] == 0 and (len(best) > 1 or turn >= 3) or len(best) > 3 and min(best)[0] <= 1:
            break
    return min(best)[2]
