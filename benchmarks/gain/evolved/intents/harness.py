"""Two voters: intent rules, and TF-IDF over seed and solved examples."""

import math
import re
from collections import Counter, defaultdict

# Made-up phrases, separated by |.
SEEDS = {
    "account_blocked": "why is my account locked|there is a hold on my account|can't access my bank account|who froze it",
    "application_status": "was my card application approved|any news since i applied|has my application been processed",
    "apr": "what apr does my visa have|annual percentage rate on my card",
    "balance": "how much money is in checking|savings account balance|do i have enough funds|total cash in my accounts",
    "bill_balance": "how much is my water bill|what do i owe|amount due on my bills|any unpaid bills left",
    "bill_due": "when is the gas bill due|what day must i pay rent|next payment date|how long do i have to pay",
    "card_declined": "why was my card declined|my card did not work at the store|payment was rejected when buying",
    "credit_limit": "what's the limit on my card|how much can i charge|maximum i can spend|available credit",
    "credit_limit_change": "raise my credit limit|i want a higher limit|change my spending limit|give me more credit",
    "credit_score": "what's my credit score|look up my credit rating|how good is my credit|check my fico",
    "damaged_card": "my card is cracked|the chip is broken|report a damaged card|dog chewed up my card",
    "expiration_date": "when does my card expire|what month is my card valid until|card expiration date",
    "freeze_account": "freeze my account|put a hold on checking|lock my account now|stop all activity on my account",
    "improve_credit_score": "how to improve my credit score|tips to build credit|what hurts my credit rating",
    "interest_rate": "interest rate on my savings|how much interest do i earn|what rate does my account get",
    "international_fees": "foreign transaction fees|is it extra to use my card abroad|charged for using my visa in italy",
    "min_payment": "minimum payment on my bill|the least i can pay|smallest amount due",
    "new_card": "apply for a credit card|i want a new card|sign me up for a mastercard|open another card",
    "order_checks": "order more checks|i ran out of checks|send a new checkbook",
    "pay_bill": "pay my electric bill|make a payment from checking|help paying a bill|pay off my visa",
    "pin_change": "change my pin|i forgot my pin number|set a new pin for my account",
    "redeem_rewards": "redeem my points|cash in my rewards|how can i use card points",
    "replacement_card_duration": "how long for a replacement card|how soon will the card come in the mail|card delivery",
    "report_fraud": "report fraud|a charge i did not make|suspicious activity on my account|someone used my card",
    "report_lost_card": "i lost my card|my visa was stolen|can't find my card|report a missing card",
    "rewards_balance": "how many points do i have|my rewards balance|cash back earned so far",
    "routing": "what's the routing number|find my bank's aba number",
    "spending_history": "how much did i spend on food|total spending last month|have i spent a lot eating out",
    "transactions": "show recent transactions|list my latest purchases|what was my last charge|what did i buy",
    "transfer": "transfer money to savings|move 50 dollars between accounts|send funds from checking to my friend",
}
CARD = r"card|visa|master ?card|amex|american express|discover"
POINTS = r"reward|points?\b|miles\b|cash ?back"
CREDIT = r"credit (score|rating|report|history)|fico|score|credit\b(?! (card|limit|line|union))"
LIMIT = r"limit|credit line|line of credit|credit max"
BLOCK = r"block|lock|froze|freez|hold\b|suspend|restrict|barred"
BILL = r"bill|pay|rent\b|mortgage|owe\b|due\b"
# (label, patterns that must all match at the start of a word); the most specific come first.
RULES = [
    ("routing", r"routing|aba\b"),
    ("pin_change", r"pins?\b|personal identification"),
    ("apr", r"aprs?\b|annual percent"),
    ("order_checks", r"check ?books?|cheque|checks\b"),
    ("interest_rate", r"interest\b"),
    ("expiration_date", r"expir|valid (until|through|till)|good (until|through)"),
    ("international_fees", r"international|foreign|abroad|overseas|(another|other|of the) countr|exchange fee"),
    ("redeem_rewards", POINTS, r"how (many|much)|balance|total|number of|amount of", r"^(redeem|cash (in|out))"),
    ("rewards_balance", POINTS, r"how (many|much)|balance|total|number of|amount of", r"^(?!.*score)"),
    ("redeem_rewards", POINTS, r"redeem|use\b|cash(ing)?\b(?! ?back)|spend|exchang|trade|convert|claim|turn|apply|with my"),
    ("redeem_rewards", r"redeem|redemption"),
    ("credit_limit_change", LIMIT, r"increas|rais|higher|chang|lower|decreas|reduc|adjust|bump|up\b|extend|bigger|boost"),
    ("credit_limit", LIMIT, r"^(?!.*declin)"),
    ("improve_credit_score", CREDIT, r"improv|rais|increas|boost|build|better|higher|fix|repair|help my|hurt|affect|"
     r"lower|tips|keep|protect|maintain|up\b(?<!look up)(?<!pull up)(?<!bring up)|damag|drop|ways|harm|impact|steps"),
    ("improve_credit_score", r"score|fico|my credit\b(?! (card|limit|line|union))",
     r"late\b|missed|default|bankrupt|ruin|wors|effect|influenc|go(es|ing)? down|decreas|prevent|avoid|(good|bad) for"),
    ("credit_score", r"credit (score|rating|report)|fico|score|my credit\W*$"),
    ("rewards_balance", POINTS, r"^(?!.*(appl|sign|new card))"),
    ("min_payment", r"minimum|min\b|least|lowest|smallest|how little|minimal", BILL),
    ("application_status", r"application|applied|approved", r"status|approv|process|through|yet|hear|receiv|"
     r"accept|progress|review|news|update|where is|check|decision|applied|stand"),
    ("replacement_card_duration", CARD + "|replacement", r"how (long|soon|fast|quick|many (\w+ )?(days|weeks))|arriv|"
     r"when\b.*\b(come|coming|here|receive|expect|get|deliver|mailed|ship)|time ?frame|wait|time.*take"),
    ("replacement_card_duration", r"replacement|new (\w+ )?(" + CARD + ")", r"^(?!.*\b(pay|bill|due|appl))",
     r"how much (time|longer)|(delivery|shipping|mailing|turnaround) (time|date)|eta\b|what (day|date)|show up|track"),
    ("report_fraud", r"fraud|unauthori|suspicious|bogus|hack|compromis|scam|dispute|identity|fake|"
     r"(didn't|did not|never|don't|do not) (make|made|authori|recogni|purchase|buy)|some(one|body).* (us(ed|ing)|made|charged)"),
    ("report_lost_card", r"lost|stole|missing|misplac|(can't|cannot|unable to) (\w+ to )?(find|locate)|theft|thief|"
     r"steal|(ran|run|made|walked|took) (off|away) with|(took|taken|snatched|grabbed) my|(was|been|got) taken|robbed|"
     r"mugged|pickpocket|gone\b(?! through)|disappear|vanish|left my (?!.*(wash|dryer|sun\b|melt))", CARD + "|wallet|purse"),
    ("damaged_card", r"damag|crack|broke|bent|snap|melt|scratch|chew|torn|tore|ripped|destroy|ruin|demagnet|worn|"
     r"in half|shred|chip\b|strip|mangl|burn|ran over|wash|unreadable", CARD),
    ("card_declined", r"declin|reject|denied|deny|refused|turned down"),
    ("account_blocked", BLOCK, r"why|reason|how come|cause|explain|frozen|locked|blocked|un(block|lock|freez)|"
     r"there('s| is)|is there|is on hold", r"^(?!.*\b(want|need|like|get|have) my [\w ]*(frozen|locked|blocked)\W*$)"),
    ("freeze_account", BLOCK),
    ("account_blocked", r"un(block|lock|freez)|(can't|cannot|unable to|not able to|can i not).*(access|get into)"),
    ("card_declined", CARD, r"(n't|not|never) (work|go through|accept|take)"),
    ("international_fees", r"fees?\b|extra|surcharge|additional (cost|charge)|charged? (to|for|if i) us.* in\b", CARD + r"|transaction|in\b"),
    ("new_card", CARD, r"apply|application|sign(ing)? (me )?up|(a|get|for) new|another|open(ing)?\b"),
    ("credit_limit", r"how much.*(can i|i can) (spend|charge|put)|max|available credit", CARD + "|credit"),
    ("transfer", r"transfer|wire\b|(mov(e|ing)|send(ing)?|put|switch)\b.*(money|funds|dollars|\d|savings|checking)", r"^(?!.*bill)"),
    ("transactions", r"transactions?\b"),
    ("spending_history", r"spen[dt]|overspen|budget|expenses|expenditure|how much (did|have) i (pay|paid)"),
    ("bill_due", r"^(when|what (day|date))", r"due\b"),
    ("bill_balance", r"how much(?! (time|longer))|amount|balance|total|cost", r"bill|owe\b|due\b", r"^(?!(please )?pay)"),
    ("bill_due", r"when|due\b|date|what day|deadline|how (long|many days|much time)", BILL, r"^(?!(please )?pay)"),
    ("bill_balance", r"owe\b|outstanding|unpaid|(what('s| is| are)|any|all)\b.*bill", r"^(?!.*\bpay\b)"),
    ("pay_bill", r"pay(ing)?\b|make.*payment|bill.*paid", r"^(?!.*(enough|afford))"),
    ("transactions", r"purchases|charges|activity|(last|latest|recent) (purchase|charge|thing)"),
    ("balance", r"balance|how much.*(have|account|checking|savings|bank)|enough|afford"),
    # Last resort: the topic alone, so that filler words do not decide.
    ("bill_balance", r"bills?\b", r"^(?!.*\b(pay|paid|settle|take care|send|cover|handle))"),
    ("pay_bill", r"bills?\b"),
    ("credit_score", r"my credit\b(?! (card|limit|line|union))"),
    ("interest_rate", r"rates?\b|yield|apy\b"),
    ("new_card", CARD, r"new\b|qualify|eligible"),
]
STOP = set("i me my the a an to of for on is it you please can could would and that this in do s d m ll "
           "like need want tell know let be will with does about just some am are at".split())


def features(text):
    words = [w[:6] for w in re.findall(r"[a-z]+", text.lower()) if w not in STOP]
    return Counter(words + [a + " " + b for a, b in zip(words, words[1:])])


def similarities(text, pool):
    """TF-IDF cosine of the text with each (prompt, label) of the pool."""
    docs = [features(prompt) for prompt, _ in pool]
    owners = defaultdict(set)
    for doc, (_, label) in zip(docs, pool):
        for f in doc:
            owners[f].add(label)

    def unit(doc):
        v = {f: math.log(1 + 30 / max(1, len(owners[f]))) * (0.6 if " " in f else 1) for f in doc}
        norm = math.sqrt(sum(x * x for x in v.values())) or 1
        return {f: x / norm for f, x in v.items()}

    query = unit(features(text))
    return [sum(x * query.get(f, 0) for f, x in unit(doc).items()) for doc in docs]


def solve(task, ctx):
    text = task.prompt.lower().replace("\u2019", "'").strip()
    text = re.sub(r"\b(can|don|didn|won|isn|wasn|doesn|wouldn)t\b", r"\1't", text)
    pool = [(p, label) for label, phrases in SEEDS.items() for p in phrases.split("|")]
    pool += [(e.prompt, e.answer) for e in ctx.examples(100) if e.answer in SEEDS]
    near = defaultdict(list)
    for sim, (prompt, label) in sorted(zip(similarities(text, pool), pool), reverse=True):
        near[label].append((sim, prompt))
    score = {label: sum(w * s for w, (s, _) in zip((1, 0.4, 0.2), near[label])) for label in SEEDS}
    hits = [label for label, *parts in RULES if all(re.search(rf"\b(?:{p})", text) for p in parts)]
    for bonus, label in zip((0.8, 0.15), dict.fromkeys(hits)):
        score[label] += bonus
    ranked = sorted(score, key=score.get, reverse=True)[:4]
    ctx.log(f"rules {hits}; scores {[(label, round(score[label], 2)) for label in ranked]}")
    return ranked[0]
