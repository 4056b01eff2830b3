"""Read each field off the words that state it. The solver invents fields, so it is only asked
for the name, when no name can be found, and its reply must be a span of the text."""

import difflib
import json
import re
import unicodedata

LANDMARKS = ["Raja Indian Cuisine", "Express by Holiday Inn", "Café Rouge", "Avalon", "Crowne Plaza Hotel",
             "Café Sicilia", "All Bar One", "Rainbow Vegetarian Café"]
SEEN = LANDMARKS + ["The Vaults", "Strada", "The Cricketers", "The Mill", "The Phoenix", "The Plough", "The Wrestlers",
                    "The Waterman", "Blue Spice", "Green Man", "Wildwood", "The Punter"]
FUNCTION = set("""a an the in on at by to of for from with without and or but if it its it's is are there there's
this that they their they're you your you'll we our i i'm he she not no yes near nearby close next located situated
come try visit go check looking serving offering providing rated priced although though while despite however also
when where what which unfortunately sadly here just right along alongside down based set find found enjoy have has
do don't want need welcome one three five called named as another some all-new sorry please bring""".split())
GENERIC = FUNCTION | set("""chinese english british french indian italian japanese fast food foods cuisine pub
restaurant coffee shop cafe city centre center riverside river area family families kid kids child children friendly
non customer customers rating ratings price prices range cheap high highly low moderate moderately average expensive
adult adults only star stars less more than out great good side north south east west central town""".split())
NEAR = (r"\b(?:near(?:by|est)?|close|closeby|next|adjacent|beside|besides|by|opposite|across|behind|around|alongside|"
        r"outside|neighbou?r\w*|proximity|vicinity|distance|far|from|past|(?:north|south|east|west) of)"
        r"(?:[ ,]+(?:to|of|from|by|door|with|the|a|an|famous|popular|local|well.known|restaurant|hotel|pub))*[ ,]*$")
FOODS = {"Chinese": "chinese", "English": "english|british", "French": "french", "Indian": "indian?|curry|curries",
         "Italian": "italian", "Japanese": "japanese|sushi", "Fast food": "fast ?foods?"}
HINTED_FOODS = {"Italian": "pasta|pizzas?|spaghetti", "Fast food": "burgers?|fries|fast|take ?aways?|quick (?:bite|food|meal)s?", "English": "breakfasts?",
                "French": "wines?,? and cheeses?|cheeses?,? and wines?"}
KIDS = r"(?:famil(?:y|ies)|kids?|kidd(?:o|ie)s?|child(?:ren)?s?|young ones|youngsters|minors|all ages|little ones)"
NOT = r"(?:not|non|no|never|nor|neither|cannot|without|\w+n'?t(?<![aeiu]nt))"
LOW = r"(?:below|(?:lower|less) than|under) average|low(?:er|est|ly)?"
HIGH = r"(?:above|(?:higher|more|better) than|over) average|high(?:er|est|ly)?"
MID = r"averag(?:e|ely|ed)|moderat\w+|medium|mid(?:dle)?|decent(?:ly)?"
PRICE = r"(?:pric\w+|costs?|costing)"
RATE = r"(?:ratings?|rated|rates?|review\w*|satisfaction|rank\w+|scor\w+|feedback|regarded|recommended|approval)"
FILL = (r"(?:is|are|it|its|it's|this|them|of|as|in|on|at|the|a|an|very|quite|rather|fairly|pretty|somewhat|being|been|"
        r"range[sd]?|point|about|only|that|which|relatively|slightly|bit|little|by|customers?|place|was|tends? to be)")


def fold(text):
    """Lower case without accents, character for character."""
    return "".join(unicodedata.normalize("NFD", c)[0].lower()[0] for c in text).replace("’", "'")


def has(pattern, text):
    return re.search(rf"(?<!\w)(?:{pattern})(?!\w)", text)


def blank(text, start, end):
    return text[:start] + "#" * (end - start) + text[end:]


def known_names(ctx):
    votes = {name: 1000 for name in SEEN}
    for example in ctx.examples(200):
        answer = example.answer if isinstance(example.answer, str) else json.dumps(example.answer, ensure_ascii=False)
        for name in re.findall(r'"(?:name|near)":\s*"([^"\\]+)"', answer):
            if set(fold(name).split()) - GENERIC and not has(r"(?:pub|restaurant|shop)$", fold(name)):
                votes[name] = votes.get(name, 0) + 1
                bare = re.sub(r"^The ", "", name)
                if has(re.escape(fold(bare)), fold(example.prompt)) and "the " + fold(bare) not in fold(example.prompt):
                    votes[bare] = votes.get(bare, 0) + 1  # writers add an article more often than they drop one
    best = {}
    for name in sorted(votes, key=votes.get, reverse=True):
        if not full_name(name, best):
            best[re.sub(r"^the ", "", fold(name))] = name
    return best


def full_name(name, known):
    """The known name of which this is a shortening or a misspelling."""
    core = re.sub(r"^the ", "", fold(name))
    words = set(core.split())
    close = difflib.get_close_matches(core, known, 1, 0.82)
    close = close or [k for k in known if words - GENERIC and words < set(k.split())]
    close = close or [k for k in known if len(words) > 1 and words - GENERIC
                      and all(difflib.get_close_matches(w, k.split(), 1, 0.85) for w in words)]
    return known[close[0]] if len(close) == 1 else None


def proper_names(text, known):
    """(start, end, name, is it known) for everything that looks like a name."""
    found = []
    for core in sorted(known, key=len, reverse=True):
        for m in re.finditer(r"\b(?:the\s+)?" + r"\s+".join(map(re.escape, core.split())) + r"(?:'?s)?\b", fold(text)):
            keep = known[core] in SEEN or m.group().startswith("the ")
            found.append((m.start(), m.end(), known[core] if keep else re.sub(r"^The ", "", known[core]), True))
            text = blank(text, *m.span())
    word = r"[A-ZÉ][\w'’-]*"
    for run in re.finditer(rf"\b{word}(?: +(?:(?:of|&) )?(?!The\b){word})*", text):
        words = list(re.finditer(r"\S+", run.group()))
        while words and fold(words[0].group()) in FUNCTION - {"the"}:
            words.pop(0)
        if all(part in GENERIC for w in words for part in fold(w.group()).split("-")):
            continue
        start, end = run.start() + words[0].start(), run.end()
        tail = r"(?: (?:%s))?(?: (?:pub|restaurant|coffee shop|coffee|is))+$|'s$" % "|".join(FOODS.values())
        name = text[start:start + len(re.sub(tail, "", fold(text[start:end])))]
        full = full_name(name, known)
        found.append((start, end if full in LANDMARKS else start + len(name), full or name, bool(full)))
    return sorted(found)


def name_and_near(text, ctx):
    """The two names, and the text with them blanked, so that their words state nothing."""
    low, names, nears = fold(text), [], []
    for start, end, name, known in proper_names(text, known_names(ctx)):
        before, after = low[:start], low[end:]
        score = 3 * known + (" " in name) + bool(re.search(r"[\w,] +$", before))
        score += 3 * bool(has(r"(?:called|named|known as|name is|try|visit)(?: the)?(?= *$)", before))
        score += 2 * bool(re.match(r",? +(?:is|has|serves|offers|provides|sells|an?|pub|restaurant|coffee)\b", after))
        if not known and re.search(r"\b(?:in|centre of|center of) $", before) and " " not in name:
            score -= 1
        cue = re.search(NEAR, before)
        cue = cue and not has(r"(?:stop|drop|come|swing) by(?= *$)", before) and not cue.group().rstrip().endswith(",")
        if cue or name in LANDMARKS:
            nears.append((score, -start, name))
        else:
            names.append((score, -start, name, known))
        if known or score >= 2:
            low = blank(low, start, end)
    if not any(n[0] >= 2 for n in names) and len({n[2] for n in nears}) > 1:
        nears.sort(key=lambda n: n[2] not in LANDMARKS)
        names.append(nears.pop())
    name = max(names)[2] if names else ask_name(text, ctx)
    others = [n for n in nears if n[2] != name]
    if not others and has(r"near\w*|close|next|neighbou?r\w*", low):
        others = [n for n in names if n[2] != name and n[0] >= 2]
    others = others or [n for n in names if n[2] != name and n[3]]
    near = max(others)[2] if others else None
    if name and near and (fold(name) in fold(near) or fold(near) in fold(name)):
        name = None
    return name, near, low


def ask_name(text, ctx):
    shots = [("near the bridge there is a cheap pub called red lantern.", "red lantern"),
             ("marlowe serves French food close to the Grand Hotel.", "marlowe")]
    messages = [{"role": r, "content": c} for shot in shots for r, c in zip(("user", "assistant"), shot)]
    reply = ctx.llm(messages + [{"role": "user", "content": text}], max_tokens=12,
                    system="Copy the name of the place described. Reply with the name only.").strip(' ."\n')
    if fold(reply) in fold(text) and len(reply.split()) <= 4 and set(fold(reply).split()) - GENERIC:
        return reply
    return None


def level(text, noun, other, scale):
    """The value whose adjective goes with the noun: before it, after it, or shared with the other noun."""
    between = r"(?:(?:customers?'?s?|consumer|service|overall|user|star|end|level|range[d]?|in|on|food|quality|to) )*"
    for shape in (r"(?:{a}) " + between + noun,
                  noun + rf":? (?:{FILL} ){{{{0,5}}}}" + r"(?:{a})(?! (?:customer )?" + other + ")",
                  r"(?:{a}) " + between + other + r"(?: range)? and (?:customer )?" + noun,
                  noun + r"(?: range)? and (?:customer )?" + other + rf" (?:{FILL} )*" + r"(?:{a})"):
        hits = [(m.start(), -m.end(), v) for v, words in scale.items() if (m := has(shape.format(a=words), text))]
        if hits:
            return min(hits)[2]
    return None


def rating(text):
    number = r"(?<![£\d.])([135])"
    for shape in (number + r"(?: stars?)? ?(?:out ?of|of|/|out|on) ?(?:a possible )?5", number + " ?stars?",
                  RATE + rf":? (?:{FILL} )*([135])", number + rf" (?:customer )?{RATE}"):
        if m := has(shape, text):
            return f"{m.group(1)} out of 5"
    if has(rf"{NOT} (?:\w+ ){{0,2}}(?:well|highly|good|great|best) (?:customer )?{RATE}", text):
        return "low"
    return level(text, RATE, PRICE, {
        "low": LOW + "|poor(?:ly)?|bad(?:ly)?|terrible|negative", "average": MID + "|mediocre|ok|okay|mixed|fair",
        "high": HIGH + "|well|good|great|excellent|top|best|outstanding|positive|rave|fantastic|amazing|perfect"})


def price(text):
    unit = r"(?:£|gbp|\$)? ?"
    if re.search(rf"20(?:\.00)? ?(?:£|pounds?)? ?(?:to|and)? ?{unit}25", text):
        return "£20-25"
    if has(rf"(?:more than|over|above|higher than|greater than|upwards? of|exce\w+(?: of)?|from|at least) {unit}30|"
           r"30 ?(?:pounds? |£ )?(?:\+|plus|(?:or|and) (?:more|up|over|above))", text):
        return "more than £30"
    if has(r"20(?:\.00)?", text):
        return "£20-25" if has(rf"(?:over|more than|from|above) {unit}20", text) else "less than £20"
    if has("30|25", text):
        return "more than £30" if has("30", text) else "£20-25"
    if has(rf"{NOT} (?:too |very |that |so )?(?:expensive|pricey)", text):
        return "cheap"
    if has(rf"{NOT} (?:a )?(?:very |that |so )?cheap", text):
        return "high"
    if has(r"moderately expensive", text):
        return "moderate"
    if has(r"cheap\w*|inexpensive\w*", text):
        return "cheap"
    scale = {"cheap": LOW + "|budget|bargain|affordabl[ey]",
             "moderate": MID + "|reasonabl[ey]|fair(?:ly)?(?! high| low)",
             "high": HIGH + "|upper|premium|steep|expensive(?:ly)?"}
    if value := level(text, PRICE, RATE, scale):
        return value
    for value, words in (("high", "expensive|pricey|pricy|costly|overpriced|high(?:er)? (?:end|class|range)|"
                                  "up ?(?:scale|market)|luxur(?:y|ious)|pricier"),
                         ("cheap", rf"affordabl[ey]|budget|bargain|economical|low end|(?:well|good|great) (?:{PRICE}|value)"),
                         ("moderate", rf"(?:mid|medium|middle) ?range|midpriced|modest(?:ly)? {PRICE}|moderate(?! (?:customer )?{RATE})")):
        if has(words, text):
            return value
    return None


def family(text):
    if has(r"adults? only|only (?:for )?adults?|for adults(?! and)|adult (?!and)\w+|over (?:18|21)s?", text):
        if not has(rf"{KIDS} and (?:for )?adults|{NOT} (?:an? |just )?(?:for )?adults?", text):
            return "no"
    mentions = list(re.finditer(rf"\b{KIDS}(?!\w)(?! (?:owned|run))", text))
    for m in mentions:
        before = re.split(r"[.,;!?]|\b(?:but|and|yet|however|although|though|while)\b", text[:m.start()])[-1]
        before = re.sub(r"\bnot (?:only|just|far|too far|(?:very |too )?(?:expensive|cheap|well|highly))\b", "", before)
        if has(rf"{NOT}|un|anti|unsuitable|unfriendly|prohibits?|bans?", " ".join(before.split()[-8:])):
            return "no"
        if re.match(rf" (?:(?:are|is|should|may|will) )?(?:unfriendly|free|prohibited|banned|unwelcome|at home|{NOT} "
                    r"(?:be )?(?:allowed|welcome\w*|permitted|friendly|accepted))\b|(?: friendly)?:? no\b", text[m.end():]):
            return "no"
    return "yes" if mentions else None


def respell(text):
    """Mend near misses of the words that carry a field."""
    keys = ("restaurant riverside japanese chinese italian english french friendly children moderate moderately average "
            "expensive inexpensive customer coffee family families centre center").split()

    def mend(m):
        close = difflib.get_close_matches(m.group(), [k for k in keys if k[0] == m.group()[0]], 1, 0.83)
        real = m.group() in ("extensive", "expansive", "friends", "friend", "familiar", "canter")
        return close[0] if close and not real else m.group()
    text = re.sub(r"\b(kids?|child|children|family)(friendly)|\b(non)(family|kid|child)",
                  lambda m: " ".join(filter(None, m.groups())), text)
    return re.sub(r"[a-z]{5,}", mend, text)


def stray(text, noun, other, values):
    """A level word further off in the noun's own clause, if the other noun has no claim to it."""
    for clause in re.split(r"[.,;!?]|\b(?:and|but|with)\b", text):
        if has(noun, clause) and not has(other + r"|\d+", clause):
            if value := first(dict(zip(values, (LOW, HIGH, MID))), clause):
                return value
    return None


def implied_price(text):
    """Comparisons and idioms, for when no price level is named."""
    pay = rf"(?:{PRICE}|pay\w*|spend\w*|charg\w+) (?:(?:{FILL}|you|much) ){{0,3}}"
    return first({
        "cheap": rf"{pay}less|{NOT} {pay}(?:more|lot|much|fortune)|break\w* the bank|value for money|low range|"
                 rf"lower end|wallet friendly|save money|(?:competitive(?:ly)?|economy|discount\w*) {PRICE}",
        "high": rf"{pay}(?:more|lot|extra|fortune|premium)|top (?:end|dollar)|splurge|posh|fine dining|deep pockets",
        "moderate": rf"(?:normal|standard|regular|intermediate)(?:ly)? {PRICE}|mid level|reasonable"}, text)


def implied_rating(text):
    """Quality words and customer opinion, for when no rating is named."""
    return level(text, "(?:quality|standards?|reputation)", PRICE, {
        "low": LOW + "|poor|bad", "average": MID, "high": HIGH}) or first({
            "low": rf"complain\w+|unpopular|disliked|{NOT} (?:very |well )?(?:liked|popular)(?! (?:with|by|for) {KIDS})",
            "high": r"customers? (?:love|rave)|loved by customers?|well (?:liked|received)|acclaimed"}, text)


def first(table, text):
    return next((value for value, words in table.items() if has(words, text)), None)


def solve(task, ctx):
    name, near, text = name_and_near(" ".join(task.prompt.split()), ctx)
    text = respell(re.sub(r"[\s\-–]+", " ", text))
    for word, digits in (("twenty five", 25), ("twenty", 20), ("thirty", 30), ("one", 1), ("three", 3), ("five", 5)):
        text = re.sub(rf"\b{word}\b", str(digits), text)
    record = {
        "name": name,
        "eatType": first({"coffee shop": r"coffee ?(?:shop|house|bar|place)s?|cafe", "pub": "(?:gastro)?pubs?",
                          "restaurant": r"rest[aou]+r[aeu]+n?ts?"}, text)
        or first({"coffee shop": "coffee", "pub": r"pub(?!li)\w+|\w+pub|public house|tavern"}, text),
        "food": first(FOODS, text) or first(HINTED_FOODS, text),
        "priceRange": price(text) or stray(text, PRICE, RATE, ("cheap", "high", "moderate")) or implied_price(text),
        "familyFriendly": family(text),
        "near": near,
        "customer rating": rating(text) or stray(text, RATE, PRICE, ("low", "high", "average"))
        or first({"average": rf"an average,? (?:(?!{PRICE})[a-z]+,? ){{0,3}}(?:restaurant|pub|coffee)"}, text)
        or implied_rating(text),
        "area": first({"riverside": "riverside", "city centre": r"(?:city|town)(?:'s)? ?cent(?:re|er)"}, text)
        or first({"riverside": r"river\w*|water(?:front|side)",
                  "city centre": r"(?:cent(?:re|er)|heart|middle) of|the cent(?:re|er)|downtown|central(?:ly)?"}, text),
    }
    return json.dumps({key: value for key, value in record.items() if value}, ensure_ascii=False)
