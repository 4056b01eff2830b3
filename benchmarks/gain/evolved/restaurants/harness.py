"""Fill a field only on evidence in the text. The solver invents values, so it is only asked for a missing name."""

import difflib
import json
import re
from collections import Counter, defaultdict

FUNCTION = set("""a an it its it's this that there there's they their they're if in on at by near nearby next close
for with without and but or not no non is are has have of to from you your we our i as so although though while when
where what which despite however also yes just located situated found come try visit check go looking called named
serving serves offering offers providing provides rated welcome want need enjoy unfortunately sorry be do don't
along beside besides another here here's bring take eat get find head stop avoid like consider based set""".split())
GENERIC = FUNCTION | set("""the pub restaurant coffee shop food foods fast chinese english british french indian
italian japanese cuisine city centre center river riverside area price prices priced pricing range customer customers
rating ratings family families kid kids child children friendly adult adults only cheap high highly low moderate
moderately average expensive inexpensive less more than star stars out one three five great good town""".split())
NEAR = (r"\b(?:near\w*|close|closely|next|beside|adjacent|opposite|by|far|across|around|behind|neighbou?r\w*|vicinity"
        r"|proximity|alongside|outside|(?:north|south|east|west|distance|front) (?:of|to|from)"
        r"|(?:away|corner|street|road|walk|throw|steps|minutes) from)"
        r"(?:[ ,]+(?:to|by|of|from|the|a|door|famous|popular|local|well.known|restaurant|located|(?:river\w*|city cent\w+) and))* *$")
WORD = r"[A-ZÀ-Ý][\w'’]*"
TYPES = {"coffee shop": r"coffee|\bcaf[eé]\b", "pub": r"pubs?\b|public house", "restaurant": r"\brest[aeu]+r[aeu]+nt"}
AREAS = {"riverside": r"river\w*|water(?:front|side)",
         "city centre": r"cent(?:re|er)|central(?:ly)?|downtown|(?:heart|middle) of (?:the )?(?:city|town)"}
FOODS = {"Chinese": "chinese", "French": "french", "Indian": "indian", "Italian": "italian", "Japanese": "japanese",
         "English": "english|british", "Fast food": "fast ?foods?"}
DISHES = {"Japanese": "sushi", "Italian": "pasta|pizzas?|spaghetti", "Fast food": "burgers|fries|fast",
          "Indian": "curry|curries"}
LEVELS = {
    "high": r"(?:above|over|higher than|more than|better than) (?:the )?average|high(?:ly|er|est)?|top|upper|premium",
    "low": r"(?:below|under|lower than|less than) (?:the )?average|low(?:ly|er|est)?|poor(?:ly)?|bad(?:ly)?|terrible",
    "average": r"average(?:ly)?|moderat\w+|modest(?:ly)?|medium|mid(?:dle)?|mediocre|decent(?:ly)?|fair(?:ly)?|reasonabl[ey]",
    "good": r"excellent(?:ly)?|great|good|well|outstanding|perfect|positive|rave|best|amazing|fantastic"}
PRICE = r"(?:pric\w+|cost\w*|budget)"
RATING = r"(?:rat(?:ings?|ed|es?)|review\w*|rank\w*|satisfaction|scor\w+|feedback|recommended|regarded|approval)"
FILL = r"(?: (?:customers?'?s?|consumer|service|overall|user|level|ranged?|end|in|on|the|star|food|quality|of))*"
KIDS = r"\b(?:famil(?:y|ies)|kid(?:s|d\w+)?|child(?:ren)?s?|toddlers|all ages|youngsters|little ones|minors)(?:friendly)?\b"
NOT = r"\b(?:not|no|non|none|never|nor|neither|cannot|without|unsuitable|unfriendly|anti|isnt|doesnt)\b|n't\b"
PRICE_WORDS = {
    "moderate": r"mid(?:range|priced?)|(?:moderately|averagely) expensive|competitive(?:ly)?|well priced",
    "high": r"expensive|pric[ei]*y|pricier|costly|up ?(?:scale|market)|over ?priced|luxur\w+|posh|steep"
            r"|(?:costs?|pay|spend|charges?) (?:a (?:bit|little) )?(?:more|a lot)",
    "cheap": r"affordabl[ey]|budget|bargain|economical\w*|(?:good|great) value|value for money|break the bank"
             r"|(?:costs?|pay|spend|charges?) (?:less|(?:very )?little)"}
SPELLINGS = "japanese italian chinese english restaurant riverside children friendly moderate average customer".split()
BARRED = (r"(?: friendly)?(?: (?:are|is|at|here|there|to|along|would|will|should|really|\w+ly|@)\b)*\W*"
          r"(?:(?:not|aren't|isn't|won't)(?: be| \w+ly)?(?: allow| welc| permit| friend| recomm| advis| accept| cater"
          r"| encour| admit| suit|\.)|unfriendly|free\b|prohibited|banned|unwelcome|discouraged|no[.,]|home\b)")


def key(name):
    return re.sub(r"^the ", "", " ".join(name.lower().replace("é", "e").split()))


def with_article(name, texts):
    """'The' is part of a name only if writers nearly always use it. Stored answers would echo our own errors."""
    bare = re.sub(r"(?i)^the ", "", name)
    uses = re.findall(rf"(The |THE )?\b(?i:{re.escape(bare)})\b", texts)
    return name if not uses else "The " + bare if sum(map(bool, uses)) > 0.7 * len(uses) else bare


def respell(match):
    close = difflib.get_close_matches(match[0], SPELLINGS, 1, 0.85)
    return close[0] if close and close[0][0] == match[0][0] and not match[0].startswith(close[0]) else match[0]


def known_names(examples):
    """Names in solved tasks: their usual spelling, and how often they fill each field."""
    forms, roles = defaultdict(Counter), defaultdict(Counter)
    for example in examples:
        record = json.loads(example.answer) if isinstance(example.answer, str) else example.answer
        for field in ("name", "near"):
            if (name := record.get(field)) and not set(key(name).split()) <= GENERIC:
                forms[key(name)][name] += 1
                roles[key(name)][field] += 1
    return {k: v.most_common(1)[0][0] for k, v in forms.items()}, roles


def read_names(text, ctx):
    """The name and landmark, and the text with both masked so that their words fill no other field."""
    examples = ctx.examples(2000)
    known, roles = known_names(examples)
    texts = " ".join(" ".join([text] + [example.prompt for example in examples]).split())
    spans, rest = [], text
    for k in sorted(known, key=len, reverse=True):
        for m in re.finditer(r"\b(?:the )?" + re.escape(k).replace("e", "[eé]") + r"\b", rest, re.I):
            spans.append((m.start(), m.end(), known[k]))
            rest = rest[:m.start()] + "@" * len(m[0]) + rest[m.end():]
    for m in re.finditer(rf"\b{WORD}(?: (?:by |& )?(?!The\b){WORD})*", rest):
        words, start = m[0].split(), m.start()
        while words and words[0].lower() in FUNCTION:
            start += len(words.pop(0)) + 1
        if all(w.lower() in GENERIC for w in words):
            continue
        while words[-1].lower() in GENERIC - {"cuisine", "one", "star"}:
            words.pop()
        name = re.sub(r"['’]s?$", "", " ".join(words))
        close = difflib.get_close_matches(key(name), known, 1, 0.82)
        close = close or [k for k in known if k.split()[0] == key(name).split()[0] and set(key(name).split()) < set(k.split())]
        spans.append((start, start + len(name), known[close[0]] if close else name))
    scores = []
    for start, end, name in sorted(spans):
        before, after, role = text[:start].lower(), text[end:].lower(), roles[key(name)]
        near = bool(re.search(NEAR, before)) and not re.search(r"(?:stop|come|drop) by (?:the )?$", before)
        verb = bool(re.match(r"(?: pub| restaurant| coffee shop)?(?:,? (?:is|has|an?|which)\b| \w+s\b)", after))
        called = bool(re.search(r"(?:called|named|name is|name of|known as|try|visit),? (?:the )?$", before))
        weak = " " not in name and not role and not re.match(r",? (?:is|has|pub)\b|, an? ", after) and bool(re.search(r"(?:^|[.!?] )$", before))
        lean = (role["name"] - role["near"]) / (sum(role.values()) + 1)
        scores.append((name, 1 + verb + 4 * called - 3 * near - 1.5 * weak + 3 * lean, 3 * near - 3 * lean))
    record = {}
    if scores:
        record["name"] = max(scores, key=lambda s: s[1])[0]
        others = [s for s in scores if key(s[0]) != key(record["name"]) and s[2] > 0]
        if others:
            record["near"] = max(others, key=lambda s: s[2])[0]
    for start, end, name in spans:
        if key(name) in map(key, record.values()):
            text = text[:start] + "@" * (end - start) + text[end:]
    return {field: with_article(name, texts) for field, name in record.items()}, text


def first(table, text):
    found = [(m.start(), value) for value, words in table.items() if (m := re.search(rf"\b(?:{words})\b", text))]
    return min(found)[1] if found else None


def read_levels(text):
    """Attach each word of degree to the price or the rating: the noun that follows, else the one before."""
    found, loose = {PRICE: [], RATING: []}, []
    for m in re.finditer(r"\b(?:" + "|".join(f"(?P<{k}>{v})" for k, v in LEVELS.items()) + r")\b", text):
        before, after = re.split(r"[.;!?]", text[:m.start()])[-1], text[m.end():]
        heads = [h for h in found if re.match(rf"{FILL} {h}\b", after)]
        if owners := [h for h in found if re.search(rf"\b{h}(?: range)? (?:is|are|of) $", before) and not found[h]]:
            heads = owners if heads else []
        if heads:
            heads += [h for h in found if re.match(rf"{FILL} \w+(?: range)? and{FILL} {h}(?: range)?(?:[.,]|$)", after)]
        elif re.match(r" (?:end|ranged?|class|scale)\b", after) and m.lastgroup != "good":
            heads = [RATING if re.search(RATING + r"(?: is| in| the)* $", before) else PRICE]
        elif not re.match(r" (?:place|food|quality|as|known|choice|high|low|cheap|expensive|average)\b", after):
            link = r"(?:,? (?!and\b|but\b|with\b)[\w@']+){0,%d}[,:]? $" % (2 if m.lastgroup == "good" else 6)
            last = [(n.start(), h) for h in found for n in re.finditer(rf"\b{h}\b(?={link})", before)]
            heads = [max(last)[1]] if last and not found[max(last)[1]] else []
            if re.search(rf"(?:{PRICE}|{RATING})(?: range)? and{FILL} (?:{PRICE}|{RATING})(?: range)? are", before):
                heads = list(found) if heads else []
        if not heads and m[0] == "moderate":
            heads = [PRICE]
        level = m.lastgroup
        if re.search(r"(?:not|n't)(?: have| a| very| so| the| too| that| rated)* $", before):
            level = {"high": "low", "good": "low"}.get(level, level)
        if not heads and re.fullmatch(r"(?:\w+ )*average|mediocre|poor", m[0]):
            if not re.search(r"\b(?:on|than|than the|than your) $", before) and not re.match(r"(?: of)? £? ?\d", after):
                loose.append(level)
        for head in heads:
            found[head].append(level)
    found[RATING] = found[RATING] or loose  # A bare verdict on the place is its rating.
    return [min(levels, key=lambda v: v == "good", default=None) for levels in found.values()]


def read_price(text, level):
    if re.search(r"\b20(?: pounds)?(?: to| and| ?[,/])? ?£? ?25\b|£ ?2[1-5]\b|\b2[1-5] pounds", text):
        return "£20-25"
    if re.search(r"\b30\b", text):
        return "more than £30"
    if re.search(r"\b20\b", text):
        return "£20-25" if re.search(r"(?:over|more than|above|from|around|about) £? ?20|20 (?:\w+ )?or (?:so|more)", text) else "less than £20"
    if re.search(r"(?:not|n't)(?: very| so| too| that)? cheap", text):
        return "high"
    if re.search(r"\bcheap|inexpensive|(?:not|n't|less)(?: very| so| too| that)? expensive", text):
        return "cheap"
    named = {"high": "high", "low": "cheap", "average": "moderate"}.get(level)
    return named or first(PRICE_WORDS, text) or ("cheap" if level == "good" else None)


def read_family(text):
    if re.search(r"adults? only|only (?:\w+ ){0,2}adults|\bno[nt]? ?(?:family|kid|child)", text):
        return "no"
    for m in re.finditer(KIDS, text):
        before = re.split(r"[.;,!?]|\b(?:but|and|yet|although|though|however|it is|it's)\b", text[:m.start()])[-1]
        before = re.sub(r"(?:not|n't) (?:only|just|miss|(?:too |so |very )?(?:far|cheap|expensive|high\w*|well rated))", "", before)
        if re.search(NOT, " ".join(before.split()[-8:])) or re.match(BARRED, text[m.end():]):
            return "no"
    if re.search(KIDS, text):
        return "yes"
    return "no" if re.search(r"\badults?\b", text) else None


def solve(task, ctx):
    record, text = read_names(" ".join(task.prompt.split()), ctx)
    if not record:
        name = ctx.llm(f"{task.prompt}\n\nWhat is the place called? Give only its name.", max_tokens=12).strip(' ."\n')
        if name and name.lower() in text.lower():
            record["name"] = name
    text = re.sub(r"[\s\-–—]+", " ", re.sub("@+", "@", text.lower().replace("’", "'")))
    for word, digit in {"twenty five": 25, "twenty": 20, "thirty": 30, "one": 1, "three": 3, "five": 5}.items():
        text = re.sub(rf"\b{word}\b", str(digit), text)
    text = re.sub(r"(?<=\d)(?=[a-z])", " ", re.sub(r"(?<=\d)\.00", "", text))
    text = re.sub(r"[a-z]{6,}", respell, text)
    price, rating = read_levels(text)
    stars = (re.search(r"\b([135])(?: stars?)? ?(?:out ?of|out|of|/|on|in) ?(?:a )?5\b", text)
             or re.search(r"\b([135]) ?(?:stars?|(?:customer )?rating)\b", text)
             or re.search(RATING + r"(?: of| is| a| at| as| it|:)* ([135])\b", text))
    record.update({
        "eatType": next((kind for kind, words in TYPES.items() if re.search(words, text)), None),
        "food": first(FOODS, text) or first(DISHES, text),
        "priceRange": read_price(text, price),
        "familyFriendly": read_family(text),
        "customer rating": f"{stars[1]} out of 5" if stars else {"good": "high"}.get(rating, rating),
        "area": first(AREAS, text) or first({"city centre": r"(?<!st )in the city|city area|inner city"}, text)})
    return json.dumps({field: value for field, value in record.items() if value}, ensure_ascii=False)
