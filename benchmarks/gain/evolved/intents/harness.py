"""Ordered cue rules and solved neighbours vote; the solver is not asked, as it invents labels even few-shot."""

import difflib
import math
import re
from collections import Counter

# Shared cues. Every cue matches whole words, and * stands for any ending.
CUES = {
    'CHANGE': 'increas*|rais*|chang*|higher|lower*|decreas*|reduc*|bump*|boost*|adjust*|extend*|expand*|upped|upping'
              '|add|added|bigger|larger|doubl*|modif*|alter|updat*|rise|(?<!look )(?<!pull )(?<!bring )up (?:my|the)|(?:go|it|limit) up|more credit',
    'BETTER': 'improv*|rais*|increas*|boost*|better|higher|(?:re)?build*|fix*|repair*|hurt*|affect*|impact*|protect*'
              '|maintain*|keep*|lower*|drop*|tips?|advice|steps?|harm*|damag*|ruin*|help(?:s|ing)?(?! me| with find| find| get| check| look)'
              '|strengthen*|avoid*|prevent*|grow*|enhanc*|establish*|(?<!look )(?<!pull )(?<!bring )up|down'
              '|(?:get|have|achieve) (?:a )?(?:good|great|high|excellent)|(?:good|bad) for|score to \\d+'
              '|ways|to my credit|effects?|influenc*|can i do|ding|(?:late|missed) payments?|decreas*',
    'POINTS': 'rewards?|points?|miles|cash ?back|bonus*|perks',
    'BILL': 'bill(?:s|ing|ed)?|payments?|rent|mortgage|utilit*|electric*|cable|insurance|water|internet|phone|loan|tax*|invoice',
    'LOST': 'lost|lose|stole*|steal*|missing|misplac*|theft|thief|robbed|mugged|gone|disappeared|took my|taken'
            '|(?:cant|cannot|unable to) (?:seem to )?(?:find|locate)|left my|dropped|nowhere|vanish*',
    'BROKEN': 'damag*|crack*|broke*|bent|bend|melt*|scratch*|snap*|chew*|torn|tore|rip(?:ped)?|worn|destroy*|ruin*'
              '|demagneti*|shred*|burn*|warp*|mangl*|crush*|smash*|unreadable|defect*|faulty|peel*|split|in half'
              '|chip|strip|stripe|magnet*|wash*|dryer|ran over|run over|ate|cut|dog|unusable|malfunction*'
              '|fold*|wet|apart|swipe|read|scan|faded|pieces',
    'PLACE': 'international*|foreign|abroad|overseas|(?:an)?other countr*|countr*|travel*|trip|vacation|europe|asia'
             '|africa|canada|mexico|france|paris|london|england|uk|italy|rome|spain|germany|japan|tokyo|china|india'
             '|australia|ireland|brazil|russia|thailand|korea|greece|outside|currency',
    'FEE': 'fees?|surcharg*|extra|additional|charged?|charges|costs?|penalt*|more',
    'FREEZE': 'freez*|block(?:ing)?|lock(?:ing)?|suspend(?:ing)?|disable|deactivate|pause|shut|(?<!how )close(?! to)|(?:put|place)(?: \\w+){0,4} (?:hold|stop)',
    'FROZEN': 'blocked|frozen|froze|locked|suspended|restrict*|disabled|deactivated|hold|holds on|suspension|flagged|barred|closed',
    'SPENT': '(?:over)?spen[dt]*|expenses?|expenditures?|budget*|splurg*|shell* out|money (?:go|went|gone)',
}

# The first rule that holds wins. 'a & b' needs both cues, and '!a' forbids one.
STRONG = [
    ('routing', 'routing|aba|rtn|(?:route|transit) number'),
    ('pin_change', 'pins?|personal identification|pass ?code'),
    ('order_checks', 'che(?:ck|que) ?books?|cheques?|(?<!credit )checks|(?:order|more|blank|my last|(?:book|box|out) of) check'),
    ('report_fraud', 'fraud*|unauthori*|bogus|suspicious|scam*|hack*|compromised|disput*|identity & !why|FREEZE'),
    ('card_declined', 'declin*|reject*|denied|deny|refus*|turned down|(?:not|wasnt|isnt) accepted & !appli*|apply'),
    ('apr', 'aprs?|a p r|annual percent*|(?:annual|yearly) rate'),
    ('interest_rate', 'interest|apy|yield'),
    ('credit_score', 'scores?|fico & (?:steps?|ways|help) (?:\\w+ ){0,2}(?:see|check|find|view|look)|^(?:has|did) my'),
    ('improve_credit_score', 'scores?|credit rating|fico & BETTER|help (?:me )?with my'),
    ('improve_credit_score', '(?:hurt|harm|affect|impact|help|ruin|build|improve)s? my credit & !limit|line'),
    ('credit_score', 'scores?|credit (?:rating|report)|fico'),
    ('redeem_rewards', 'POINTS & how many|how much|balance|number of|total|amount & !how many|how much|what|tell|check'
                       ' & redeem*|cash (?:in|out)|use'),
    ('rewards_balance', 'POINTS & how many|how much|balance|number of|total|amount of & !(?:and|then) (?:redeem|use)'),
    ('redeem_rewards', 'redeem*|redemption|cash(?:ing)? (?:in|out)'),
    ('redeem_rewards', 'POINTS & use|used|using|spend|cash(?! back)|exchang*|trade|convert*|claim*|apply|turn|transfer*'
                       '|buy|utiliz*|gift|(?:get|do) (?:with|for)|get my|collect|options|statement credit|towards? & !^do i have'),
    ('new_card', '(?:a|new) (?:\\w+ ){0,2}(?:POINTS) card|apply for|card (?:with|that) .*(?:POINTS) & !my'),
    ('rewards_balance', 'POINTS'),
    ('new_card', 'apply|applying|interested in .*card|sign(?:ing)? (?:me )?up|(?:fill out|start|submit|begin|get|need) an? .*application|fill out'
                 ' & !status|approved|limit|after|since|payment|bill'),
    ('application_status', 'applications?|applied|app|approv* & !limit|transactions?|purchase|bill|FEE'),
    ('replacement_card_duration', 'card|replacement & how (?:long|soon|fast|quick*|many (?:\\w+ )?(?:days|weeks))'
     '|when|time*|eta|what da*|status|yet|where is|wheres & arriv*|replac*|mail*|deliver*|ship*|come|coming|receiv*'
     '|get|expect*|sent|here|take|show up|new & !expires?|expiration|bill*|due|pay*|FEE|PLACE|work*|valid'),
    ('expiration_date', 'expir*|exp|valid|good (?:until|through|thru|till)|no longer good'),
    ('expiration_date', 'card & when|month|year|date|how long & runs? out|renew*|good|ends?|stop working & !BILL|due'),
    ('min_payment', 'minimum|min|minimal'),
    ('min_payment', 'least|lowest|smallest|how little|how low & pay*|bill|owe|due|amount'),
    ('credit_limit_change', 'limits?|credit line|line of credit|max* & CHANGE'),
    ('credit_limit_change', 'limit .*to (?:be )?\\d+|(?:need|want|like) a \\d+ .*limit|(?:set|make) .*limit|new (?:credit )?limit|more credit'),
    ('credit_limit', 'limits?|credit line|line of credit|maximum|max|available credit|how much credit'),
    ('account_blocked', 'unblock*|unfreez*|unlock*|locked out'),
    ('account_blocked', 'FREEZE|FROZEN & why|reasons?|how come|expla*|caus*|who|remov*|lift*|releas*|there (?:is|a)|theres'
                        '|what (?:happened|made|led)|(?:bank|they) (?:would|has|have|had|put|placed|decided)|(?:did|would) (?:the|my) bank'
                        ' & !^(?:please )?(?:freeze|block|lock)|(?:please|so|you) (?:freeze|block|lock)'),
    ('freeze_account', 'FROZEN & (?:needs? to|has to|should|must|(?:can|could) (?:my|the|it)(?: \\w+){0,3}|like .*to|want .*to|that .*) be'
                       ' (?:\\w+ ){0,2}(?:FROZEN)|needs (?:FROZEN|a hold)|(?:want|need|like|request) a (?:\\w+ )?hold'
                       ' & !(?:seems?|appears?) to|not|removed'),
    ('freeze_account', 'FREEZE|dont (?:let|allow)|stop (?:all|any) & !LOST|theres|seems|has a|have a|bank (?:has|put)'),
    ('freeze_account', 'FROZEN & (?:want|need|like|have|get|make) (?:my|the|it|that) .*(?:frozen|locked|blocked|hold)'),
    ('account_blocked', 'FROZEN|FREEZE & accounts?|checking|savings & !LOST|how much|balance'),
    ('report_fraud', '(?:didnt|did not|never|dont|do not) (?:\\w+ )?(?:make|made|recogni*|authori*|buy|bought|purchase*)'
                     '|not mine|(?:isnt|arent|wasnt) (?:mine|me)|without (?:my )?(?:permission|consent)'
                     '|(?:someone|somebody) .*(?:used|using|charg*|bought|purchas*|access*)'),
    ('report_fraud', 'strange|weird|odd|unknown|unusual|unfamiliar|false|fake|wrong|report & charges?|transactions?'
                     '|activity|purchases? & !(?:a|the) report'),
    ('report_fraud', 'money|funds|dollars & missing|stole*|steal*|disappeared & !card|wallet'),
    ('report_fraud', 'charge[ds]? & twice|(?:didnt|did not|never) (?:order|do|approve)'),
    ('report_lost_card', 'LOST & card|wallet|purse & !BROKEN|money|bill'),
    ('damaged_card', 'BROKEN & card & !bill'),
    ('international_fees', 'PLACE & FEE & !SPENT'),
    ('international_fees', 'fees?|surcharg*|extra|(?:cost|charge) (?:me|more|for|anything)|be charged'
                           ' & use|using|transactions?|in & !bill|late|did|last'),
    ('international_fees', 'card & (?:going|flying|headed) to .*(?:a charge|fees?)|use .* in .*free & !bill|late'),
    ('card_declined', 'card|payment|purchase|transaction & (?:didnt|not|wont|wouldnt|doesnt|isnt|wasnt|couldnt|cant) (?:\\w+ ){0,2}(?:work*|go|going'
                      '|use|take|accept*|pay|buy)|fail*|stopped working'),
    ('improve_credit_score', 'credit & BETTER & !how much|\\d+'),
    ('transfer', 'transfer*|move|moving|wire|shift & !last|recent*|history|bills?'),
    ('credit_limit', 'how much|most & can i|i can|able|allowed|left & SPENT|charge|put & card|credit'),
    ('transfer', '\\d+|dollars|money & from (?:my )?(?:checking|savings) (?:account )?(?:to|into)|^give (?!me)\\w+ \\d+ & !BILL'),
    ('balance', 'how much (?:money )?(?:do i have|is) (?:left )?in (?:my )?(?:\\w+ )?(?:checking|savings|account)'),
    ('transactions', 'transactions? & !how much'),
    ('spending_history', 'SPENT & !(?:can i|i can|have to|available to|left to|enough .*to) spend'),
    ('spending_history', 'how much|what did & did i (?:pay|use|blow|drop)|went (?:to|on)|have i (?:paid|used)|i paid'),
    ('bill_due', 'BILL|pay|paid|due|owe & when|what (?:day|date|time)|date|dates|deadline|how (?:long|soon|many days)'
                 '|(?:which|last) day|how much (?:time|longer) & !last (?:pay|purchase)|did i'),
    ('bill_balance', 'owe*|owing|outstanding|unpaid & !(?:^|please |to |and )pay'),
    ('bill_balance', 'BILL|due & how much|amount|balance|total|cost*|how (?:high|big)|what (?:do|will) i'
                     ' & !did i|enough|^pay|(?:please|want to|like to) pay'),
    ('bill_balance', '(?:how much|what) (?:do|will|should|must) i (?:have to |need to )?pay|left to pay'),
    ('bill_due', 'due|overdue|am i late & !^pay|(?:please|to|and) pay'),
    ('pay_bill', 'pay|paying|payoff|(?:make|schedule|send|submit) .*payment|settle|take care & !did i|enough|how much'),
    ('transfer', 'send|put|take|switch|deposit|add|\\d+ & from .* (?:to|into|in)|(?:to|into|in) .*(?:account|savings'
                 '|checking)|between|send .*(?:money|dollars|\\d+) & !how much|card|do i have'),
]
WEAK = [
    ('replacement_card_duration', 'card & arriv*|deliver*|shipped|waiting|how long|received|replacement|the mail|(?:be|get) here'),
    ('application_status', 'card & status|decid*|decision|processed|hear* back|(?:my|card) request|accepted for|did i get|signed up'),
    ('account_blocked', 'accounts?|checking|savings|money & (?:cant|cannot|unable to) (?:i )?(?:access|use|withdraw|take|get)'),
    ('pin_change', 'code|password|(?:4|four) digit'),
    ('credit_limit', 'card & cap|room|available|ceiling'),
    ('new_card', 'card & new|another|open*|get|getting|obtain|offers?|options|second|qualify|eligible|want a|need a'),
    ('pay_bill', 'BILL & (?:want|need|get|like) .*paid|cover|handle|towards?|put|send'),
    ('bill_balance', 'bill(?:s|ing|ed)?'),
    ('transactions', 'purchas*|charges?|charged|bought|buy|activity|history|statement|recent*|latest|last|payments?|i paid'),
    ('balance', 'balances?|how much|enough|funds|money|cash|total|whats in|amount'),
    ('interest_rate', 'rates?|percent*|earn*'),
    ('credit_score', 'credit'),
    ('account_blocked', 'account & cant|cannot|unable|access*|why|wont'),
    ('balance', 'savings|checking'),
    ('report_lost_card', 'card & report|where (?:my|i|it)|no longer have'),
    ('order_checks', 'order*|reorder*'),
]
SPELLING = ('internet interesting outing accountant decline '  # real words that must not be 'repaired'
            'interested routing transaction transactions application expiration interest minimum transfer balance fraudulent '
            'declined replacement international rewards redeem account credit payment checkbook damaged limit').split()
STOP = set('i my me the a an to is of for on in it you can please do and that this what be would like'.split())


def normalise(text):
    words = re.findall(r'[a-z]+|\d+', re.sub("['\u2019]", '', text.lower()).replace('whens', 'when is'))
    text = ' '.join((difflib.get_close_matches(word, SPELLING, 1, 0.87) or [word])[0] for word in words)
    text = re.sub(r'\b((credit|debit) ?cards?|cards|visa|master ?card|amex|american express|discover)\b', 'card', text)
    return re.sub(r'\bcredit union\b', 'bank', re.sub(r'\bdouble check\b|\bat least(?= \d)', 'check', text))


def holds(rule, text):
    for cue in rule.split(' & '):
        pattern = re.sub('[A-Z]{3,}', lambda name: CUES[name[0]], cue.lstrip('!'))
        pattern = re.sub(r'(?<=[a-z\]])\*', lambda _: r'\w*', pattern)
        if bool(re.search(rf'\b(?:{pattern})\b', text)) == cue.startswith('!'):
            return False
    return True


def grams(text):
    return {f' {w} '[i:i + 4] for w in text.split() if w not in STOP for i in range(max(1, len(w) - 1))}


def neighbours(text, solved):
    """(cosine, text, label) of solved messages, nearest first, on character grams weighted by rarity."""
    bags, query = [grams(prompt) for prompt, _ in solved], grams(text)
    seen = Counter(gram for bag in bags for gram in bag)
    mass = lambda bag: sum(math.log((len(bags) + 2) / (seen[gram] + 1)) ** 2 for gram in bag)
    cosines = [mass(bag & query) / (math.sqrt(mass(bag) * mass(query)) or 1) for bag in bags]
    return sorted(((cosine, *pair) for cosine, pair in zip(cosines, solved)), reverse=True)


def solve(task, ctx):
    labels, text = ctx.spec().labels, normalise(task.prompt)
    solved = [(normalise(e.prompt), e.answer) for e in ctx.examples(60) if e.answer in labels]
    near = neighbours(text, solved + [(label.replace('_', ' '), label) for label in labels])
    votes = Counter()
    for rank, (cosine, _, label) in enumerate(near[:5]):
        votes[label] += cosine ** 2 / (1 + rank)
    for rules, weight in ((STRONG, 1.0), (WEAK, 0.4)):
        if hit := next(((label, rule) for label, rule in rules if holds(rule, text)), None):
            votes[hit[0]] += weight
            ctx.log(f'rule: {hit}')
            break
    ctx.log(f'votes: {votes.most_common(3)}')
    return votes.most_common(1)[0][0]
