"""Score each intent by weighted cues, seed words and solved examples. The solver guessed worse, so is not asked."""

import math
import re
from collections import Counter, defaultdict

MACROS = {
    "CARD": r"(mastercard|card|visa|amex|american express|discover\b)",
    "SCORE": r"(\bscore|fico|credit (rating|report|history|standing)|(my|good|bad|better|build) credit\b(?! ?(card|limit|line|app|acc|max|bill|union|pay|bal|spend)))",
    "LIMIT": r"(limit|credit line|line of credit|\bmax(imum)?\b|(much|more|available) credit\b(?! card))",
    "TROUBLE": r"(declin|reject|denied|fraud|suspicious|some ?(one|body)|\bnot\b|never|report)",
    "UP": r"(increas|rais|boost|higher|lower|decreas|reduc|bump|improv|(?<!look )(?<!pull )\bup\b)",
    "PTS": r"(reward|\bpoints?\b|\bmiles\b|cash ?back)",
    "LOCK": r"(block|\block|unlock|froze|freez|\bhold\b|suspend|restrict|disabl|deactivat)",
    "BILL": r"(\bbills?\b|\brent\b|mortgage|payment|insurance|electric|utilit|cable)",
}
# label: "weight pattern; ..." where & joins patterns that must all occur. Weights add up.
CUES = {
    "account_blocked": r"5 (not|unable|barred|prevented).*(\buse|get (to|at|in)|(take|get) (\w+ )?(out|money)).*(account|checking|saving); 3 LOCK&(bank|they) (has |have )?(put|placed|froze|blocked|locked); 4 LOCK; 4 LOCK&why|reason|how come|explain|caus|there is|is there a (hold|block|freeze)|\bwho\b|locked out|unlock|unblock|unfreez|remove|lift; 3 (is|was|been|got|seems|am) (\w+ ){0,3}(blocked|locked|frozen|suspended|on hold); 5 inaccessible|(not|unable|denied).*(access|get into|log ?in|withdraw); 3 why&account",
    "freeze_account": r"5 LOCK; 1 freeze; 5 \b(stop|pause|halt|shut|close|turn off)\b&account|CARD|transaction",
    "application_status": r"6 applicat; 5 approved|applied; 3 status|processed|heard|hear back|progress|decision; 3 applica|applied&denied|reject|declin|accept|through|when|long",
    "new_card": r"9 (\ba|any|which) (\w+ )?cards? (with|that); 7 \bapply|sign(ing)? (me )?up; 4 (new|another|second|open an?|get an?|want an?|need an?) (\w+ ){0,3}CARD; 8 (fill out|start|submit|put in|send me|need|want|get) an? (\w+ ){0,3}application",
    "apr": r"11 \baprs?\b|annual percent|percentage rate",
    "interest_rate": r"9 \binterest\b|\bapy\b; 3 \brates?\b|yield",
    "balance": r"4 balance; 2 how much|total|amount|what is in|do i have&money|cash|funds|account|checking|saving|bank; 4 enough (money|cash|funds|in)|afford; 1 checking|saving|bank account&what|how|check |show|tell; 1 how much&have|left",
    "bill_balance": r"4 how much|what do&(need|have|supposed) to pay&^(?!.*(when|date|\bday|minim|least)); 2 \bbills?\b; 6 \bowe|owing|outstanding|unpaid; 4 BILL&how much|amount|balance|total|cost|how high; 2 what (is|are|was) (my|the)&BILL; 4 (are|is|have i|did i)\b.*(paid|did i pay)&BILL; 4 how much|amount|balance|total&\bdue\b|(need|have) to pay",
    "bill_due": r"8 (bill(ing)?|payment|pay by) (date|day|cycle|period)|date (of|for|on) (\w+ ){0,4}(bill|payment); 3 \blate\b|overdue&BILL; 7 \bdue\b|deadline; 8 \bwhen\b|(what|which) (day|date)|the date|last day|latest i|how (long|soon|many days)&\bpay|\bbill|\bowe|\brent\b",
    "pay_bill": r"4 \bpay(ing)?\b; 1 \bpay\b&BILL; 6 (make|send|schedule|submit|set up) (\w+ ){0,4}payment; 5 (want|need|like|get) .*\bpaid|settle|take care of; 7 (send|use|put|transfer).*(cover|toward|to pay)&BILL; 7 ^(please |can you |help me )?pay\b",
    "min_payment": r"8 minim|\bmin\b; 10 \b((?<!at )least|lowest|smallest|how little|how low)\b&pay|bill|owe|amount; 5 minim|\bmin\b&pay|bill|due|owe",
    "card_declined": r"9 declin; 7 reject|denied|deny|turned down|refus|not (go|going) through|not (be |being )?accept; 5 CARD&not (\w+ )?(work|use|take|let|buy)|fail",
    "credit_limit": r"7 LIMIT; 7 how much|how high|the most&(can i|i can|able to|allowed to) (spend|charge|put)&CARD|credit",
    "credit_limit_change": r"7 (extra|additional|more) (\w+ ){0,3}credit\b(?! card); 10 LIMIT&UP|chang|adjust|extend|expand|\bmore\b|bigger|larger|upped|doubl|modif|\badd|updat|\bset\b(?! at)|to \$?\d",
    "credit_score": r"8 SCORE",
    "improve_credit_score": r"10 SCORE&^(will|would|does|could|if)\b(?! (you|my (credit|score|fico)|i (see|get|have|check|know)))|\blate\b|\bmiss(ed|ing)?\b|\bmake my|effect|influenc|factor|worse|suffer|\bgrow|strengthen|restor|benefit|ways to&^(?!.*(you (tell|show|check|find|get|give)|find out|like to (know|see) my)); 11 SCORE&UP|build|better|hurt|harm|affect|impact|fix|repair|protect|keep|maintain|tips|advice|damag|drop|ruin|tank|avoid|prevent|(can|should) i do|steps|going down|(get|have) (a )?(good|great)|help (my|with my)|(good|bad) for",
    "damaged_card": r"6 CARD&fold|stepped|pieces|apart\b|peel|faded|split|\bwet\b|\bdog\b|mower|not (swipe|scan)|\bbreak; 8 damag|crack|\bbent\b|\bbend|broke|melt|scratch|chew|snap|\bcut\b|\btor[en]\b|ripped|destroy|\bworn|demagnet|shred|burn|ruin|\bwash(ed|er|ing)|laundry|dryer|\bate\b|in half|\bchip|\bstrip|warp|mangl|ran over|unreadable|not (be )?read|smash|crush|defect|unusable&CARD|\bchip|\bstrip",
    "expiration_date": r"7 CARD&(what|which) (month|year)|when|how long&stop working|\bends?\b|no longer|can i (keep|use); 10 expir|\bexp\b; 7 CARD&valid|good (until|till|through|thru|for)|run out|renew",
    "international_fees": r"6 international|foreign|abroad|overseas|countr(y|ies)|exchange rate|conversion; 6 \bfees?\b|surcharge|extra; 3 travel|vacation|trip|visit&\bfees?\b|extra|charged|cost|\bus(e|ing)\b; 7 charged|cost|pay more|\bfees?\b|extra&europe|asia|mexico|canada|france|paris|japan|italy|london|england|\buk\b|china|spain|germany|australia|outside (of )?the; 3 transaction fee; 5 charge|cost|pay more&\bus(e|ing)\b.*CARD.* in \w",
    "order_checks": r"10 check ?books?|cheque|\bchecks\b; 3 order",
    "pin_change": r"12 \bpins?\b|personal identification|passcode",
    "rewards_balance": r"8 PTS; 4 PTS&how many|balance|total|number of",
    "redeem_rewards": r"6 redeem|redemption; 10 PTS&redeem|redemption|cash(ing)? (in|out|my|them)|\buse\b|\bspend\b|exchang|convert|trade|claim|transfer|apply|\bturn|\bbuy|(get|do) with|for my (points|rewards|miles)",
    "replacement_card_duration": r"4 replace; 9 CARD|replacement&how (long|soon|fast|quick|many)|when|time|\beta\b|where is|still&arriv|\bget\b|receiv|\bcome|coming|\bhere|expect|mail|ship|deliver|replace|wait|\bnew\b|show up&^(?!.*(PTS|expir|applica|\bdue\b|\bbill|approv))",
    "report_fraud": r"6 without (my )?(permission|consent|knowledge)|was not me|not be there|charged twice|double charged|illegal; 10 fraud|unauthori|suspicious|bogus|scam|hack|identity|compromis|dispute; 8 (did not|do not|never) (make|made|authori|recogni|buy|bought|purchase|approve|remember)|not mine; 7 some ?(one|body)&us(ed|ing)|charg|access|made|bought|shopping|steal|money; 7 strange|weird|\bodd\b|unusual|unknown|unfamiliar|false|fake|fishy|wrong|report&charge|transaction|activity|purchase; 4 stole|theft",
    "report_lost_card": r"8 CARD&(ran|made|walked) (off|away) with|snatch|robbed|pickpocket|(was|been|got) taken|no longer have|(know|idea|sure|remember) where (my|i put|i left); 1 report&CARD; 8 \blost\b|\blose\b|stole|missing|misplac|theft|not (seem to )?(find|locate)|\bgone\b|took my|nowhere|left my|disappear&CARD|wallet|purse",
    "routing": r"12 \brouting|\baba\b|transit number|route number",
    "spending_history": r"5 how much&(went|gone|go|going) (to|on|toward); 6 \bspen[dt]|expens|expenditure; 6 how much&(did|have) i (pay|paid|use|blow|drop)",
    "transactions": r"2 spending transactions?|(list|show|all)\b.*\btransactions\b&^(?!.*(how much|total|LOCK|stop|fee|TROUBLE)); 6 (last|latest|recent) (\w+ ){0,2}(trip|visit|order|purchase|charge|thing|deposit|withdrawal)\b&^(?!.*(TROUBLE|spen[dt]|checks)); 4 \b(did|has)\b&posted|\bclear(ed)?\b|\bpost\b; 5 transaction; 4 purchase|\bcharges|activity|bought|did i buy|statement|deposit(s|ed)|withdrawals; 2 recent|latest|\blast\b|history|\blist&transaction|purchase|charge|payments",
    "transfer": r"7 transfer|\bmov(e|ed|ing)\b|\bwire\b; 5 \b(send|put|shift|switch|take|deposit|add)\b&\d|money|dollar|funds|bucks|hundred|thousand; 3 \bfrom\b.*\b(to|into)\b&checking|saving|account",
}
# Loose associations: they count through similarity only, so they decide when cues are silent or tied.
SEEDS = {
    "account_blocked": "account inaccessible unavailable closed flagged, what happened, something wrong",
    "application_status": "any news word update on card request, put in for, decided, qualify",
    "balance": "how much money have left available in bank",
    "bill_balance": "what did electric water phone come to, how much debt",
    "bill_due": "what date, days left before late, next bill",
    "card_declined": "why card problem at store cashier register, tried, no good",
    "credit_limit": "how high, most allowed, cap ceiling on credit",
    "credit_limit_change": "increase raise credit, more room",
    "credit_score": "creditworthy, how good credit looks",
    "damaged_card": "card folded stepped dog laundry wet faded peeling pieces, not swipe",
    "expiration_date": "what month year card ends, stop working, last until",
    "freeze_account": "do not let anyone use, prevent, secure account temporarily",
    "interest_rate": "percent earn return accrue",
    "international_fees": "charged in europe mexico canada france japan italy london china spain germany",
    "new_card": "interested in card offers options, open obtain",
    "order_checks": "reorder blank check box, ran out",
    "pin_change": "forgot reset different secret code digits password atm",
    "report_fraud": "someone stranger thief using without permission",
    "report_lost_card": "left card behind, nowhere found, wallet taken robbed",
    "rewards_balance": "earned accumulated racked perks",
    "spending_history": "how much went to groceries food restaurants shopping budget last month week",
    "transactions": "show recent deposited posted cleared went out yesterday",
    "transfer": "give send dollars between accounts",
}
STOP = set("i me my the a an to of is it you can please for on and do would like want need tell know".split())


def clean(text):
    text = text.lower().replace("\u2019", "'").replace("cannot", "can not").replace("n't", " not")
    text = re.sub(r"\b(did|do|does|ca|wo|is|was|has|have)nt\b", r"\1 not", text)
    return re.sub(r"\b(what|there|where|when)'?s\b", r"\1 is", text).strip()


def cue_score(cues, text):
    total = 0
    for cue in cues.split("; "):
        weight, patterns = re.sub(r"[A-Z]{2,}", lambda m: MACROS[m[0]], cue).split(" ", 1)
        total += int(weight) * all(re.search(pattern, text) for pattern in patterns.split("&"))
    return total


def features(text):
    words = [f"<{word}>" for word in re.findall(r"[a-z]+", clean(text)) if word not in STOP]
    return {w[i:i + 4] for w in words for i in range(len(w) - 2)} | set(zip(words, words[1:]))


def neighbours(text, pool):
    """(cosine, prompt, label), nearest first; letter groups make it robust to typos."""
    docs, query = [features(prompt) for prompt, _ in pool], features(text)
    counts = Counter(f for doc in docs + [query] for f in doc)
    mass = lambda doc: sum(math.log(1 + len(docs) / counts[f]) ** 2 for f in doc)
    norm = mass(query)
    return sorted(((mass(d & query) / (math.sqrt(mass(d) * norm) or 1), *p) for d, p in zip(docs, pool)), reverse=True)


def solve(task, ctx):
    pool = [(e.prompt, e.answer) for e in ctx.examples(150) if e.answer in CUES]
    near = neighbours(task.prompt, pool + [(label + " " + SEEDS.get(label, ""), label) for label in CUES])
    votes = defaultdict(list)
    for cosine, _, label in near:
        votes[label].append(cosine)
    scores = {label: cue_score(cues, clean(task.prompt)) for label, cues in CUES.items()}
    for label in scores:
        scores[label] += sum(weight * cosine ** 2 for weight, cosine in zip((5, 3, 2), votes[label]))
    ranked = sorted(scores, key=scores.get, reverse=True)
    ctx.log(str([(label, round(scores[label], 1)) for label in ranked[:3]]))
    return ranked[0]
