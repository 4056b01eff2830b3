"""The solver invents fields, so each field must be backed by words in the text."""

import difflib
import json
import re

NEAR = (r"\b(?:near\w*|close|next|by|beside|opposite|adjacent|from|around|behind|outside|"
        r"neighbou?r\w*|vicinity|proximity|distance)(?: (?:to|of|by))?(?: (?:the|an?))?[ ,]*$")
PLAIN = set("""a an the there it its this that they their we you your i if in on at by for with near
nearby close next located situated is are has have and but or not no non yes although though while
when where what with despite come try visit check looking want need serving serves offering providing
rated rating ratings customer customers price prices priced range cheap high highly low moderate
moderately average expensive family families kid kids child children friendly adult adults city
centre center riverside river area english british chinese french indian italian japanese fast food
coffee shop pub restaurant cuisine one three five star stars to of as however also unfortunately
here another along just right eat enjoy find welcome called named bring take go head less more
great good for""".split())
WORD = r"[A-ZÀ-Ý][^\W\d_]*"
FOODS = {"Chinese": "chinese", "French": "french", "Indian": "indian|curry",
         "Italian": "italian|pasta|pizza", "Japanese": "japanese|sushi",
         "English": "english|british", "Fast food": "fast ?food|burger|food (?:is |served )?fast|fast(?! service)\\b"}
KIDS = r"(?:famil(?:y|ies)|kid\w*|child\w*|young\w*|youths?|minors|toddlers?|little ones)"
RATING = r"\b(?:rat(?:ed|ings?|es?)|review\w*|rank\w*|satisfaction|scor\w+|stars?|regarded|recommended)\b"
PRICE = r"\b(?:pric\w+|cost\w*|budget)\b"
LEVELS = {"high": r"high\w*|above average|more than average|upper|premium|top",
          "low": r"low\w*|below average|less than average",
          "average": r"average\w*|moderat\w*|medium|mid\w*|reasonabl\w|fair(?:ly)?|decent\w*"}
PRAISE = {"high": "excellent|great|good|well|best|outstanding|perfect|positive",
          "5 out of 5": "fantastic|amazing|rave|superb", "low": r"poor\w*|bad\w*|terrible|awful|negative"}
LINK = (r"(?: (?:is|are|of|a|an|the|in|it|as|at|range[sd]?|being|very|quite|rather|fairly|pretty|"
        r"on|that|which|within|has|been|only|somewhat|slightly))*? ")


def places(text, records):
    """Name and landmark: stored names first, then runs of capitalised words."""
    known = {r[key]: key for r in records for key in ("name", "near") if r.get(key)}
    spans = []
    for value in sorted(known, key=len, reverse=True):
        core = re.sub(r"^The ", "", value)
        for m in re.finditer(rf"\b(?:the )?{re.escape(core)}\b", text, re.I):
            if not any(m.start() < b and a < m.end() for a, b, _ in spans):
                spans.append((m.start(), m.end(), value))
    for m in re.finditer(rf"\b{WORD}(?: (?:of )?{WORD})*", mask(text, spans)):
        words = list(re.finditer(r"\S+", m[0]))
        real = [i for i, w in enumerate(words) if w[0].lower() not in PLAIN]
        if not real:
            continue
        i, j = real[0], real[-1]
        i -= i > 0 and words[i - 1][0] == "The"
        if words[-1][0] == "Cuisine":
            j = len(words) - 1
        a, b = m.start() + words[i].start(), m.start() + words[j].end()
        if any(x <= a < y for x, y, _ in spans):
            continue
        tail = re.match(rf" by {WORD}(?: {WORD})*", text[b:])
        if tail and re.search(NEAR, text[:a].lower()):  # a landmark of the form "X by Y"
            b += tail.end()
        full = [k for k in known if k.startswith(text[a:b] + " ") and text[a:b] != "Café"]  # shortened, else misspelt
        full = full if len(full) == 1 else difflib.get_close_matches(text[a:b], known, 1, 0.87)
        spans.append((a, b, full[0] if full else text[a:b]))
    names, nears = [], []
    for a, b, value in sorted(spans):
        before = text[:a].lower()
        cued = re.search(NEAR, before)
        if known.get(value) == "near" or (cued and value not in known):
            nears.append((value not in known, a, value))
        else:
            opener = " " not in value and re.search(r"(^|[.!?] )$", before)
            named = re.search(r"(called|named) $", before) or re.match(r",? (is|has|serves|offers)\b", text[b:])
            names.append((value not in known, bool(cued), bool(opener and not named), a, value))
    found = {key: min(c)[-1] for key, c in (("name", names), ("near", nears)) if c}
    rest = mask(text, [s for s in spans if s[2] in found.values()])
    return {key: article(value, key, records) for key, value in found.items()}, rest


def article(value, key, records):
    """Keep "The" as most stored records do; some names are known to stand without it."""
    core = re.sub(r"^The ", "", value)
    if core == "Green Man" or (key == "near" and len(core.split()) >= 3):
        return core
    return max([value, core, "The " + core], key=[r.get(key) for r in records].count)


def mask(text, spans):
    for a, b, _ in spans:
        text = text[:a] + "#" * (b - a) + text[b:]
    return text


def first(patterns, text):
    return next((value for value, p in patterns.items() if re.search(rf"\b(?:{p})", text)), None)


def level(text, noun, other, levels):
    """The level word that is attached to `noun`, and not to `other`."""
    filler = r"(?: (?:customers?|consumer|end|range[d]?|level|quality|food|service|in|on))* "
    for shape in ("{w}" + filler + "{n}", "{n}" + LINK + "{w}(?!" + filler + "{o})",
                  "{w}" + filler + "{o}(?: range)? and(?: customer)? {n}",
                  r"{n}(?: (?!and|but|with|{o})\w+){{1,4}}? {w}(?!" + filler + "{o})"):
        hits = [(m.start(), m.end(), value) for value, words in levels.items()
                if (m := re.search(shape.format(w=rf"\b(?:{words})\b", n=noun, o=other), text))]
        if hits:
            return min(hits)[2]


def price(t):
    t = t.replace("twenty five", "25").replace("twenty", "20").replace("thirty", "30")
    amount = first({"£20-25": r"20(?: ?pounds)?(?: to| and)? £?25",
                    "less than £20": r"(?:less|under|below|lower|up to)\D{0,12}20|20\D{0,12}(?:less|under)",
                    "more than £30": r"30\b"}, t)
    worded = {"low": "cheap", "average": "moderate", "high": "high"}.get(level(t, PRICE, RATING, LEVELS))
    return amount or worded or first({
        "moderate": r"mid range|not too expensive|moderately expensive",
        "high": r"not cheap", "cheap": r"cheap|inexpensive|affordabl|budget|not expensive"}, t) or first(
        {"high": r"expensive|pricey|costly|high end|up ?(?:scale|market)|costs? more|over ?priced",
         "£20-25": r"2[05]\b", "cheap": r"(?:well|good|great) (?:pric|value)|costs? less|bargain"}, t)


def rating(t):
    t = re.sub(r"\b(one|three|five)\b", lambda m: {"one": "1", "three": "3", "five": "5"}[m[1]], t)
    m = (re.search(r"\b([135])(?: stars?)? ?(?:out of|of|/|out) ?(?:a possible )?5\b", t)
         or re.search(r"\b([135]) ?(?:star|(?:customer )?rat)", t) or re.search(RATING + LINK + r"([135])\b", t))
    if m:
        return f"{m[1]} out of 5"
    bare = price(t) != "moderate" and re.search(r"\ban average(?:,| (?:pub|restaurant|coffee|family|cheap))", t)
    return level(t, RATING, PRICE, LEVELS) or level(t, RATING, PRICE, PRAISE) or (
        "average" if bare else first({"high": "high profile|acclaimed"}, t))


def family(t):
    gap = r"(?: (?!(?:and|but|yet|though|although|however|far|only|expensive|cheap|rated)\b)\w+){0,10}? "
    if re.search(rf"(?:\b(?:not|no|non|none|never|cannot|nor|without|isnt|doesnt)|n't){gap}{KIDS}|\bnon{KIDS}"
                 rf"|{KIDS}(?: friendly)?(?: (?:are|is))? (?:not (?:allow|welcom|permit|friend)|aren't|unfriendly|free|no\b)"
                 rf"|(?:unfriendly|unsuitable) \w+ {KIDS}|{KIDS} at home", t):
        return "no"
    if re.search(rf"\b{KIDS}|all ages", t):
        return "yes"
    return first({"no": r"adult|grown ?ups|(?:not|non|isn't) friendly|unfriendly",
                  "yes": r"(?<!budget )(?<!wallet )(?<!price )(?<!staff is )friendly(?! (?:staff|service|pric))"}, t)


def stated(text):
    """The closed fields, from text in which the names are masked."""
    t = re.sub(r"[\s\-–]+", " ", text.lower().replace("’", "'"))
    t = re.sub(r"\b(?:outskirts|edge|outside)(?: of)?(?: the)? city\b(?! ?cent)", "#", t)
    return {
        "eatType": first({"coffee shop": r"coffee|caf[eé]\b", "pub": "pub(?!li)|public house", "restaurant": "rest[aeu]+r"}, t),
        "food": first(FOODS, t),
        "priceRange": price(t),
        "familyFriendly": family(t),
        "customer rating": rating(t),
        "area": first({"riverside": "riverside", "city centre": r"city(?:'s)? ?cent|cent(?:er|re)\b|downtown"}, t)
        or first({"riverside": "river|waterfront", "city centre": r"city\b"}, t),
    }


def solve(task, ctx):
    text = " ".join(task.prompt.split())
    examples = ctx.examples(300)
    records = [json.loads(e.answer) if isinstance(e.answer, str) else e.answer for e in examples]
    record, rest = places(text, records)
    record.update(stated(rest))
    if "name" not in record:
        turns = []
        for e, r in list(zip(examples, records))[:4]:
            turns += [{"role": "user", "content": e.prompt}, {"role": "assistant", "content": r.get("name") or "none"}]
        name = ctx.llm(turns + [{"role": "user", "content": text}], max_tokens=12, temperature=0,
                       system="Reply with the name of the place described.").strip(' ."\n')
        if name.lower() in rest.lower() and set(name.lower().split()) - PLAIN:
            record["name"] = name
    return json.dumps({k: v for k, v in record.items() if v}, ensure_ascii=False)
