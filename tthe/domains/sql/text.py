"""SQL as text. This follows each engine's own lexer, and so also copes with broken queries."""

import re

from tthe.domains.sql.databases import Dialect

_QUOTED = r"""'[^']*'?|"[^"]*"?"""
_WORD = r"[A-Za-z_\x80-\U0010ffff][A-Za-z0-9_$\x80-\U0010ffff]*"
_SQLITE = re.compile(rf"(?P<line>--[^\n]*)|(?P<block>/\*)|{_QUOTED}|`[^`]*`?|\[[^\]]*\]?")
_POSTGRES = re.compile(
    rf"(?P<line>--[^\n\r]*)|(?P<block>/\*)|[eE]'(?:[^'\\]|\\.|'')*'?|{_QUOTED}|{_WORD}"
    r"|(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?:(?P=tag)|\Z)",
    re.DOTALL,
)
_QUERY = re.compile(r"[\s(;\ufeff]*(select|with|values|from|table|pivot|unpivot)\b", re.IGNORECASE)


def without_comments(query: str, dialect: Dialect) -> str:
    lexer = _SQLITE if dialect == "sqlite" else _POSTGRES
    pieces, start, position = [], 0, 0
    while token := lexer.search(query, position):
        position = _block_end(query, token.end(), dialect) if token["block"] else token.end()
        if token["line"] or token["block"]:
            pieces.append(query[start : token.start()])
            start = position
    return " ".join([*pieces, query[start:]]).strip()


def outermost(query: str, dialect: Dialect) -> str:
    """`query`, which has no comments, with `_` for each character in quotes or parentheses."""

    def blanked(token: re.Match[str]) -> str:
        return token[0] if re.fullmatch(_WORD, token[0]) else "_" * len(token[0])

    kept, depth = [], 0
    for character in (_SQLITE if dialect == "sqlite" else _POSTGRES).sub(blanked, query):
        depth -= character == ")"
        kept.append("_" if depth else character)
        depth += character == "("
    return "".join(kept)


def is_query(text: str) -> bool:
    """Whether `text`, which has no comments, begins as a query does."""
    return _QUERY.match(text) is not None


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def words(text: str) -> set[str]:
    """The words of a question or a name, in a form in which `SingerIds` meets `singer id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold()
    return {re.sub(r"(?<=..)(ies|es|e|s|y)$", "", word) for word in re.findall(r"[^\W_]+", spaced)}


def _block_end(query: str, start: int, dialect: Dialect) -> int:
    """Comments nest, except in SQLite."""
    depth = 1
    for mark in re.compile(r"\*/" if dialect == "sqlite" else r"\*/|/\*").finditer(query, start):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
    return len(query)
