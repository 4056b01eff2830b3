'''Sample queries with worked examples, repair them from the schema, check them against the question, vote.'''
import re
import time
from functools import partial

SYSTEM = 'Answer the question with one short SQLite query. Use only the tables and columns given.'
CALLS = 6
TOY = '''CREATE TABLE author (author_id, name, age, city);
CREATE TABLE book (book_id, title, price, genre, year, author_id REFERENCES author);'''
JOIN = 'FROM author JOIN book ON author.author_id = book.author_id'
SHOTS = [
    ('How many books are there in total?', 'count(*) FROM book'),
    ('List the name and city of authors ordered by age from oldest to youngest.', 'name, city FROM author ORDER BY age DESC'),
    ('What is the average, maximum and minimum price of Poetry books?', "avg(price), max(price), min(price) FROM book WHERE genre = 'Poetry'"),
    ('What is the title and year of the book with the lowest price?', 'title, year FROM book ORDER BY price ASC LIMIT 1'),
    ('Which genre is the most common?', 'genre FROM book GROUP BY genre ORDER BY count(*) DESC LIMIT 1'),
    ('Show each city and the number of authors.', 'city, count(*) FROM author GROUP BY city'),
    ('Count the number of different distinct genres.', 'count(DISTINCT genre) FROM book'),
    ('Name the author who has the most books after 1990.', f'author.name {JOIN} WHERE book.year > 1990 GROUP BY author.author_id ORDER BY count(*) DESC LIMIT 1'),
    ('Give the id of the author with the fewest or least books.', 'author_id FROM book GROUP BY author_id ORDER BY count(*) ASC LIMIT 1'),
    ('For each author, show the name and how many books they have.', f'author.name, count(*) {JOIN} GROUP BY author.author_id'),
    ('Which authors have at least two (more than one) books?', f'author.name {JOIN} GROUP BY author.author_id HAVING count(*) >= 2'),
    ('Find titles of books by the author named Ann Lee.', f"book.title {JOIN} WHERE author.name = 'Ann Lee'"),
    ('List names of authors that do not have any book.', 'name FROM author WHERE author_id NOT IN (SELECT author_id FROM book)'),
    ('How many authors are without Drama books (never wrote one, have no such book)?', "count(*) FROM author WHERE author_id NOT IN (SELECT author_id FROM book WHERE genre = 'Drama')"),
    ('Which genres have both books before 1950 and books after 1980?', 'genre FROM book WHERE year < 1950 INTERSECT SELECT genre FROM book WHERE year > 1980'),
    ('Find titles of books whose price is above (higher than) the average.', 'title FROM book WHERE price > (SELECT avg(price) FROM book)'),
    ('Which titles contain the word or substring "sea"?', "title FROM book WHERE title LIKE '%sea%'"),
    ('How many books are from either 2001 or 2002?', 'count(*) FROM book WHERE year IN (2001, 2002)'),
    ('What is the total and average price for each genre?', 'sum(price), avg(price), genre FROM book GROUP BY genre'),
]
AGG = r'\b(?:count|sum|avg|min|max)\s*\('
CUES = {'count': r'how many|number of|numbers of|count\b', 'avg': r'average|\bmean\b', 'sum': r'total|\bsum\b',
        'max': r'\bmax|highest|largest|greatest|biggest|oldest|latest|longest',
        'min': r'\bmin|lowest|smallest|youngest|earliest|shortest'}
TOP = r'(?<!at )\b(?:most|least|top|first|last|maxim\w+|minim\w+|best|worst|(?!inter|cont|requ)\w{3,}est)\b'
NEGATION = r"\b(?:not|no|never|without|except|neither|none|nobody|other than|excluding|un[a-z]+ed(?<!united))\b|n't"
NUMBERS = 'zero one two three four five six seven eight nine ten'.split()
CLAUSES = ['SELECT', 'FROM', 'WHERE', 'GROUP BY', 'HAVING', 'ORDER BY', 'LIMIT']
STOP = set('the a an of in is are and to for that what which with by all on as at it do have has'.split())
REF = r'\b(\w+)\.([A-Za-z_]\w*)'
has, sub = partial(re.search, flags=re.I | re.S), partial(re.sub, flags=re.I | re.S)


def words(text):
    found = re.findall(r'[a-z]+|\d+', re.sub(r'([a-z])([A-Z])', r'\1 \2', text).lower())
    return [re.sub(r'(?<=..)s$', '', re.sub(r'ies$', 'y', w)) for w in found if w not in STOP]


def safe(name):
    return re.sub(r'^(?=\d)', 'c_', re.sub(r'[\W_]+', '_', name).strip('_'))


class Database:
    '''Tables, keys and stored values, under lower-case names that need no quotes.'''

    def __init__(self, ctx, question):
        self.cols, self.real, self.values, self.links, self.key, self.named = {}, {}, {}, [], {}, {}
        self.question, self.words = question, words(question)
        for name, body in re.findall(r'CREATE TABLE\s+(?:IF NOT EXISTS\s+)?\W?(\w+)\W?\s*\((.*?)(?=CREATE TABLE|\Z)',
                                     ctx.schema(), re.S | re.I):
            t, data = name.lower(), ctx.sql(f'SELECT * FROM "{name}"', max_rows=5000)
            data = ctx.sql(f'SELECT * FROM "{name}" LIMIT 0') if data.error else data
            self.cols[t] = [safe(c).lower() for c in data.columns]
            for i, (c, real) in enumerate(zip(self.cols[t], data.columns)):
                self.real[c] = real
                self.values[t, c] = {r[i].strip().lower(): r[i] for r in data.rows if isinstance(r[i], str)}
            body = sub(r'["`\[\]]', '', body).lower()
            key = has(r'primary key\s*\(\s*(\w+)\s*\)', body) or has(r'(\w+) [^,\n]*primary key(?!\s*\()', body)
            self.key[t] = key and key[1]
            self.links += [(t, *m) for m in re.findall(r'foreign key\s*\(\s*(\w+)\s*\)\s*references\s+(\w+)\s*\(\s*(\w+)', body)]
        self.links, terms = [k for k in self.links if k[2] in self.cols], words(' '.join([*self.real, *self.cols]))
        for place, values in self.values.items():
            for low, value in values.items():
                if len(low) > 1 and low in question.lower() and has('[a-z]', low) and low not in STOP:
                    exact = len(low) < 4 or len(values) > 300 or set(words(low)) <= set(terms)
                    if re.search(rf'(?<=\W){re.escape(value.strip())}(?!\w)', question, 0 if exact else re.I):
                        self.named.setdefault(low, []).append(place)
        self.named = {v: p for v, p in self.named.items() if not any(v != w and v in w for w in self.named)}

    def said(self, name):
        '''The share of a name's words that the question uses.'''
        parts = words(name) or [name]
        return sum(any(p == w or min(len(p), len(w)) > 3 and (p[:5] == w[:5] or w in p or p in w)
                       for w in self.words) for p in parts) / len(parts)

    def text(self, narrow):
        score = {t: 2 * self.said(t) + max(map(self.said, cs), default=0)
                 + 2 * any(p[0] == t for ps in self.named.values() for p in ps) for t, cs in self.cols.items()}
        tables = sorted(score, key=score.get)
        if narrow:
            best = [t for t in tables[-3:] if score[t] >= score[tables[-1]] / 2]
            tables = [t for t in tables if t in best or any(t == s[0] for b in best for s in self.path(best[-1:], b) or [])]
        refs = {(t, c): f' REFERENCES {u}' for t, c, u, _ in self.links if u in tables}
        lines = [f"CREATE TABLE {t} ({', '.join(c + refs.get((t, c), '') for c in self.cols[t])});" for t in tables]
        lines += [f"-- {t}.{c} = '{self.values[t, c][v].strip()}'" for v, ps in self.named.items() for t, c in ps[:2]]
        return '\n'.join(lines)

    def path(self, start, goal):
        '''The shortest chain of (table, join condition) from any table of start to goal.'''
        queue, seen = [(t, []) for t in start], set(start)
        for t, steps in queue:
            if t == goal:
                return steps
            for a, x, b, y in sorted(self.links, key=lambda k: -self.said(k[1])):
                other = b if a == t else a if b == t else None
                if other and other not in seen:
                    seen.add(other)
                    queue.append((other, steps + [(other, f'{a}.{x} = {b}.{y}')]))


def tidy_select(db, p):
    '''Drop the columns that were not asked for, and put the rest in the question's order.'''
    q = sub(r',? (sorted|ordered|in \w+ order)\b.*', '', db.question.lower())
    items = [i.strip() for i in re.split(r',(?![^()]*\))', p['SELECT'])]
    if 'LIMIT' in p and has(AGG, p.get('ORDER BY', '')) or 'HAVING' in p:
        if not has(r'how many|count\b|(?:and|,|the|their) (?:the |total )*numbers? of', sub(r'(with|has|have|by) the', '', q)):
            items = [i for i in items if not has(r'^count', i)] or items
    plain = [i for i in items if re.fullmatch(REF, i)]
    if not has(r'\bids?\b|_id|info|detail', q) and any(not i.endswith('id') for i in plain):
        items = [i for i in items if not (i in plain and has(r'[._]id$', i))]
    if not has(r'\b(and|each|per|every|along|well|together|their|its|corresponding|full)\b|info|detail|,|[.?] +\w', q):
        rest, opening = ' '.join(p.get(k, '') for k in ('WHERE', 'HAVING', 'ORDER BY')), words(q)[:2]
        items = [i for i in items if i not in rest or set(words(i.split('.')[-1])) & set(opening)] or items
        items = [i for i in items if i not in plain or 'name' in i or db.said(i.split('.')[1])] or items
    places = []
    for item in items:
        call, ref = has(r'^(count|sum|avg|min|max)\s*\(', item), re.fullmatch(REF, item)
        own = ref and [w for w in words(ref[2]) if not any(w in words(o.split('.')[-1]) for o in items if o != item)]
        own = own and ([w for w in own if w not in words(ref[1])] or own)
        m = has(CUES[call[1].lower()], q) if call else own and has(r'\b(?:%s)' % '|'.join(w.rstrip('y') or w for w in own), q)
        places.append(m.start() if m else None)
    if None not in places and not (has(r'.\b(each|per|every)\b', q) and plain and len(plain) < len(items)):
        items = [i for _, i in sorted(zip(places, items), key=lambda x: x[0])]
    p['SELECT'] = ', '.join(items)


def fix_block(db, block, texts, outer, top):
    '''Repair one SELECT: owners of columns, values, joins and grouping. Leaves alone what it cannot read.'''
    bits = re.split(r'\b(%s)\b' % '|'.join(CLAUSES), block, flags=re.I)
    p = {k.upper(): v.strip() for k, v in zip(bits[1::2], bits[2::2])}
    source = p.pop('FROM', '')
    found = re.findall(r'(?:^|\bjoin |, ?)(\w+)(?: as)?(?: (?!(?:on|join|inner|left|using)\b)(\w+))?', source)
    tables = [t for t, _ in found if t in db.cols]
    if not tables or not p.get('SELECT') or '@' in source or len(set(tables)) < len(tables):
        return block
    alias = {**{t: t for t in db.cols}, **outer, **{a: t for t, a in found if a}}
    foreign = {a for a in outer if not top and not any(a in f for f in found)}
    distinct = 'DISTINCT ' if p['SELECT'].startswith('distinct ') else ''
    p['SELECT'] = p['SELECT'][len(distinct):]
    for expr, name in re.findall(r'(\w+ ?\([^()]*\)|[\w.]+) as (\w+)(?= ?,|$)', p['SELECT']):
        p['SELECT'] = sub(rf' as {name}(?= ?,|$)', '', p['SELECT'])
        for k in {'ORDER BY', 'HAVING', 'GROUP BY'} & set(p):
            p[k] = sub(rf'(?<![.(\w]){name}\b(?![.(])', lambda m: expr, p[k])
    need = []

    def resolve(m):
        t, c = alias.get(m[1]), m[2]
        owners = [u for u in [t, *tables, *sorted(db.cols, key=lambda u: -db.said(u))] if c in db.cols.get(u, ())]
        here = [t] if t in db.cols else tables
        if (not owners and (m[1] or '_' in c)) or (c in ('id', 'name') and not set(owners) & set(tables)):
            near = [(u, d) for u in here for d in db.cols[u] if (d == db.key[u] if c == 'id' else d.endswith('_' + c))
                    or d.replace('_', '') == c.replace('_', '') or c.endswith('_' + d) or c in (d + '_name', 'name' * (d == u))]
            if near and not (owners and db.said(owners[0]) == 1):
                u, c = max(near, key=lambda x: db.said(x[1]))
                owners = [u]
        if not owners:
            return m[0]
        if m[1] not in foreign:
            need.append(owners[0])
        return f'{owners[0]}.{c}'

    def value(m):
        t, c, low = m[1], m[2], texts[int(m[4])].strip().lower()
        if low not in db.values.get((t, c), ()) and low in db.named:
            t, c = min(db.named[low], key=lambda place: (place[0] not in tables, -db.said(place[1])))
            need.append(t)
        texts[int(m[4])] = db.values.get((t, c), {}).get(low, texts[int(m[4])])
        return f'{t}.{c} {m[3]} #{m[4]}#'

    p = {k: sub(r'\b(?:(\w+)\.)?([a-z_]\w*)\b(?! ?[(.])', resolve, v) for k, v in p.items()}
    if 'WHERE' in p:
        p['WHERE'] = sub(REF + r' ?(=|!=|<>) ?#(\d+)#', value, p['WHERE'])
        p['WHERE'] = sub(r'(?<=[<>=]) ?((?:avg|min|max)\((\w+)\.\w+\))', r' (SELECT \1 FROM \2)', p['WHERE'])
        if has(r'^\(?count\([^()]*\) ?([<>=]+|between \d+ and) ?\d+\)?$', p['WHERE']):
            p['HAVING'] = p.pop('WHERE')
    if len({*tables, *need}) == 1 and 'count(' in p.get('ORDER BY', '') + p.get('HAVING', ''):
        if has(rf'\.{db.key[tables[0]]}\b|\.name$', p.get('GROUP BY', p['SELECT'])):
            need += sorted((k[0] for k in db.links if k[2] == tables[0] and db.said(k[0]) >= .5), key=db.said)[-1:]
    pairs = [{(alias.get(a), x), (alias.get(b), y)} for a, x, b, y in re.findall(REF + ' ?= ?' + REF, source)]
    keys = [{k[:2], k[2:]} for k in db.links]
    sound = len(pairs) >= len(tables) - 1 and all(k in keys and {t for t, _ in k} <= set(tables) for k in pairs)
    wanted = need + [t for t in tables if db.said(t) > .5 or not need or 'count(*' in ' '.join(p.values())]
    source = sub(r'\b(\w+)\.', lambda m: f'{alias.get(m[1], m[1])}.', source)
    for t, a in found:
        source = sub(rf'\b{t}( as)? {a}\b', t, source) if a else source
    if not sound or set(wanted) != set(tables):
        joined, rebuilt = wanted[:1], wanted[0]
        for t in wanted:
            for u, on in db.path(joined, t) or []:
                joined.append(u)
                rebuilt += ' LEFT' * p.get('WHERE', '').endswith('id is null') + f' JOIN {u} ON {on}'
        if set(wanted) <= set(joined) and '#' not in source:
            source = rebuilt
    plain = [m[0] for i in p['SELECT'].split(',') if (m := re.fullmatch(REF, i.strip()))]
    if 'GROUP BY' not in p and plain:
        if 'ORDER BY' in p:
            p['ORDER BY'] = sub(r'\b(?:min|max)\(([^()]*)\)', r'\1', p['ORDER BY'])
        if 'HAVING' in p or has(AGG, p.get('ORDER BY', '')) or has(r'\b(count|sum|avg)\(', p['SELECT']):
            p['GROUP BY'] = ', '.join(plain)
    if top == 'only':
        tidy_select(db, p)
    p.update({'FROM': source, 'SELECT': distinct + p['SELECT']})
    where, sides = p.get('WHERE', ''), [p]
    where = sub(r'^(\S+) in \(([#\d]+), ?([#\d]+)\)$', r'\1 = \2 or \1 = \3', where)
    two = re.fullmatch(r'((\S+) ([<>=]+) (\S+)) (and|or) (\2 ([<>=]+) (\S+))', where)
    if two and top == 'only' and plain and not has(AGG, p['SELECT']) and 'ORDER BY' not in p:
        bounds = {two[i][0]: int(two[i + 1]) for i in (3, 7) if two[i + 1].isdigit()}
        never = two[3] == two[7] == '=' or {'<', '>'} <= set(bounds) and bounds['<'] <= bounds['>']
        if never and (has(r'\bboth\b|and also', db.question) or two[5] == 'and' and not has(r'\bor\b', db.question)):
            sides = [{**{k: p[k] for k in ('SELECT', 'FROM')}, 'WHERE': two[i]} for i in (1, 6)]
    return ' INTERSECT '.join(' '.join(f'{k} {s[k]}' for k in CLAUSES if k in s) for s in sides)


def repair(db, query, deep=True):
    '''Hide strings as #n# and subqueries as @n@, repair each block, and put them back.'''
    texts, inner = [], []

    def hide(m):
        body = m[0][1:-1]
        if m[0][0] != "'" and (m[0][0] == '`' or not has(r'(=|<>|like) *$', query[:m.start()]) or query[m.end():][:1] == '.'):
            if body.lower() not in db.named or body.lower() in db.real:
                return safe(body)
        texts.append(body.replace("''", "'"))
        return f'#{len(texts) - 1}#'

    def fix(text, top):
        while m := re.search(r'\( ?select\b', text):
            closes = (i for i in range(m.end(), len(text)) if text.count(')', m.end(), i + 1) > text.count('(', m.end(), i))
            end = next(closes, len(text))
            inner.append(fix(text[m.start() + 1:end].strip(), False))
            text = f'{text[:m.start()]}(@{len(inner) - 1}@){text[end + 1:]}'
        parts = re.split(r' (union all|union|intersect|except) ', text)
        parts[::2] = [fix_block(db, b, texts, outer, top and ('only' if len(parts) == 1 else 'part')) for b in parts[::2]]
        return ' '.join(parts)

    text = sub(r"'(?:''|[^'])*'|\"[^\"]*\"|`[^`]*`", hide, query)
    text = ' '.join(sub(r'--[^\n]*', '', text).lower().split()).replace(' ilike ', ' like ')
    text = sub(r'^select (\w+\(\S+\)) (from [^;]*); select (\w+\(\S+\)) from .*', r'select \1, \3 \2', text).split(';')[0].strip()
    outer = {a: t for t, a in re.findall(r'(?:from|join) (\w+)(?=(?: as)? (\w+))', text) if t in db.cols}
    text = fix(sub(r' = \( ?select ', ' in (select ', text), True) if deep and text.startswith('select') else text
    for i in reversed(range(len(inner))):
        text = text.replace(f'@{i}@', inner[i])
    text = sub(r'\w+', lambda m: f'`{db.real[m[0]]}`' if db.real.get(m[0], m[0]).lower() != m[0].lower() else m[0], text)
    return sub(r'#(\d+)#', lambda m: "'" + texts[int(m[1])].replace("'", "''") + "'", text)


def doubts(db, query, result):
    '''The ways in which a query that runs does not fit the question.'''
    q, s = db.question.lower(), query.lower()
    head = s.split(' from ')[0]
    literals, numbers = [v.strip('% ') for v in re.findall(r"'([^']*)'", s)], set(re.findall(r'\b\d+\b', q))
    spelled, schema_words = {str(i) for i, w in enumerate(NUMBERS) if w in db.words}, words(' '.join(db.real))
    used = set(words(s)) | {w for t in db.cols if t in s for w in words(t)}
    checks = {
        'empty': 2 * (not any(v not in (None, '', 0) for r in result.rows for v in r)),
        'value left out': 2 * any(v not in s for v in db.named),
        'value made up': any(len(v) > 1 and v[:4] not in q for v in literals),
        'number left out': 2 * any(n not in s for n in numbers - {'1'}),
        'number made up': bool(set(re.findall(r'[<>=] ?(\d+)\b', s)) - numbers - spelled - {'0', '1'}),
        'negation': 2 * (bool(has(NEGATION, q)) != bool(has(r'\bnot\b(?! null)|except|!=|<>|is null|= 0', s))),
        'negated join': has(NEGATION, q) and has(r' join .*(!=|<>)', s) and not has(r'not in|except|not exists', s),
        'no count': has(r'^(how many|count\b)|(the|total) number of', q) and not has(r'count\(|sum\(|num', s),
        'count not shown': has(r'how many|^count\b', q) and not has(AGG, head),
        'count not asked': 'count(' in head and not has(CUES['count'] + '|number|amount|frequen', q),
        'average': bool(has(CUES['avg'], q)) != bool(has(r'avg\(|average', s)),
        'sum not asked': 'sum(' in head and not has(CUES['sum'] + '|how m|number|amount', q),
        'extreme': bool(has(TOP, sub(r'(first|last) (and last )?name', '', q))) != bool(has(r'limit|max\(|min\(', s)),
        'no grouping': has(r'\b(each|per)\b', q) and has(AGG, head) and 'group by' not in s,
        'idle grouping': 'group by' in s and has(r'^select ' + AGG + r'[^,]*$', head) and not has(r'each|per\b|every|by', q),
        'most common': has(r'most (common|frequent|popular)|st number|fewest', q) and 'count(' not in s
        and not any(db.said(c) >= .5 and has('num|year', c) for c in re.findall(r'order by \w+\.(\w+)', s)),
        'no comparison': has(r'\b(more|\w+er|less) than|at (least|most)|or more', q) and not has('[<>]|between', s),
        'top n': has(r'top (three|five|[2-9])|the (two|three|five|[2-9]) \w+st\b', q) and not has('order by.*limit [2-9]', s),
        'idle having': ' having ' in s and not has(r'than|least|most|more|both|only|exact|between|over|above', q),
        'idle filter': has(r'where.* and ', s) and ' between ' not in s and .3,
        'direction': has(r'fewest|(?<!at )least|lowest|smallest|earliest', q) and has(r'desc limit', s)
        or has(r'(?<!at )most|highest|largest|greatest', q) and has(r'(?<!desc) limit', s),
        'age direction': has('oldest', q) and has(r'min\(\S*\bage\)|\bage( asc)? limit', s) and not has('youngest|min', q)
        or has('youngest', q) and has(r'max\(\S*\bage\)|\bage desc limit', s) and not has('oldest|max', q),
        'max and min': has(r'\bmax', q) and has(r'\bmin', q) and not (has(r'max\(', s) and has(r'min\(', s)),
        'both': has(r'\bboth\b', q) and not has(r'intersect|having|\(select.*\(select', s),
        'one column': has(r'^(?:(?!\b(?:of|with|that|who|in|for|have|are there)\b).)* and ', q) and ',' not in head,
        'only an id': has(r'^select (distinct )?\S*_id$', head) and not has(r'\bids?\b|_id', q),
        'other table': .5 * any(has('^name$|_id$', c) and not db.said(t) for t, c in re.findall(REF, head)),
        'winding': .3 * max(0, s.count('select ') - 2) + .1 * ('(select' in s and not has(r'not in|avg\(', s)),
        'distinct': has(r'(many|number of) (different|distinct|unique)', q) and not has(r'distinct|group by', s),
        'star': has(r'select (distinct )?(\w+\.)?\*', head) and not has('info|detail|everything', q),
        'column not asked': .5 * sum(not db.said(c) and 'name' not in c for _, c in re.findall(REF, sub(r'count\(.*?\)', '', head))),
        'column left out': .5 * sum(w in schema_words and w not in used for w in set(db.words) - {'number', 'average'}),
    }
    return {k: v if isinstance(v, (int, float)) else 1 for k, v in checks.items() if v}


def prompt(db, solved, turn):
    asked = set(db.words)
    weight = {w: 1 / sum(w in words(q) for q, _ in SHOTS) for q, _ in SHOTS for w in words(q) if w not in words(TOY)}
    ranked = sorted(SHOTS, key=lambda x: -sum(weight.get(w, 0) for w in asked & set(words(x[0]))))
    shots = ranked[:4] if turn % 2 == 0 else ranked[:2] + [ranked[3 + turn]]
    pairs = [(f'Question: {q}', 'SELECT ' + a) for q, a in reversed(shots)]
    pairs[0] = (f'{TOY}\n\n{pairs[0][0]}', pairs[0][1])
    own = [(f'Question: {e.prompt}', ' '.join(e.answer.split())) for e in reversed(solved)] if turn % 3 != 1 else []
    own.append((f'Question: {db.question}', None))
    own[0] = (f'{db.text(turn % 2 == 1)}\n\n{own[0][0]}', own[0][1])
    return [{'role': r, 'content': c} for pair in pairs + own for r, c in zip(('user', 'assistant'), pair) if c]


def solve(task, ctx):
    db = Database(ctx, task.prompt)
    solved = [e for e in ctx.examples(4) if e.similarity > .4 and ctx.sql(e.answer, max_rows=1).error is None][:2]
    groups, query, spent = {}, '', 0
    for turn in range(CALLS):
        reply = ctx.extract_code(ctx.llm(prompt(db, solved, turn), system=SYSTEM, max_tokens=140,
                                         temperature=0 if turn < 2 else .7))
        start = has(r'\bselect\b|\bwith \w+ as', reply)
        for deep in (True, False):
            query = repair(db, reply[start.start():] if start else reply, deep)
            began, result = time.time(), ctx.sql(query, max_rows=2000)
            spent += time.time() - began
            if result.error is None:
                ctx.log(f'{query} -> {(found := doubts(db, query, result))}')
                groups.setdefault(frozenset(map(tuple, result.rows)), []).append((sum(found.values()), turn, query))
                break
        if spent > 40 or any(min(g)[0] == 0 or len(g) >= 2 and min(g)[0] < .6 for g in groups.values()):
            break
    return min(min(groups.values(), key=lambda g: min(g)[0] - .4 * len(g) ** .7))[2] if groups else query
