import shutil
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.domains.sql.support import TASK, lift_time_limit, make_sqlite, signal, tool
from tthe.domains.evidence import FAILED
from tthe.domains.loading import load_tasks
from tthe.domains.sql.text import without_comments
from tthe.errors import BadInput, Outage
from tthe.tasks.types import Task
from tthe.util.concurrency import gather

COUNT = "SELECT count(*) FROM orders"
ENDLESS = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
TOO_SLOW = "the query ran for more than 0.2 s"


def test_a_database_in_wal_mode_is_read_with_its_log(open_domain, tmp_path):
    path = make_sqlite(tmp_path / "live" / "shop.sqlite")
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA journal_mode = WAL")
    domain = open_domain(path)
    sql, before = tool(domain, "sql"), domain.fingerprint(TASK)
    assert sql(COUNT)["rows"] == [[3]]
    assert list(path.parent.iterdir()) == [path]
    for count in (4, 5):
        with closing(sqlite3.connect(path, isolation_level=None)) as writer:
            writer.execute("INSERT INTO orders (total) VALUES (1)")
            assert sql(COUNT)["rows"] == [[count]]
            assert domain.fingerprint(TASK) != before
            copy = tmp_path / f"copy{count}"
            shutil.copytree(path.parent, copy, ignore=shutil.ignore_patterns("*-shm"))
        assert tool(open_domain(copy), "sql")(COUNT)["rows"] == [[count]]


def test_text_that_is_not_utf8_is_shown_and_told_apart(shop):
    first, second = (shop.outcome(TASK, f"SELECT CAST(x'41{b}' AS TEXT)") for b in ("e9", "e8"))
    assert first.data["rows"] == [["A\ufffd"]] and first.key != second.key


def test_virtual_tables_and_a_broken_view_are_no_obstacle(open_domain, tmp_path):
    script = """
        CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('red fox');
        CREATE TABLE old (a); CREATE VIEW stale AS SELECT a FROM old; DROP TABLE old"""
    domain = open_domain(make_sqlite(tmp_path / "odd name #1?.db", script))
    sql = tool(domain, "sql")
    assert sql("SELECT body FROM notes WHERE notes MATCH 'fox'")["rows"] == [["red fox"]]
    assert sql("SELECT value FROM json_each('[4]')")["rows"] == [[4]]
    assert sql("PRAGMA table_info(notes)")["rows"][0][1] == "body"
    assert signal(domain, "literals", "SELECT * FROM notes WHERE body = 'cat'").passed is False


def test_a_double_quoted_string_is_a_literal(shop):
    query = 'SELECT name FROM customers WHERE city = "{}"'
    assert shop.outcome(TASK, query.format("Lima")).data["rows"] == [["Chen"]]
    verdicts = [signal(shop, "literals", query.format(x)).passed for x in ("Lima", "Rome", "name")]
    assert verdicts == [True, False, None]


def test_shape_doubts_empty_and_blank_results(shop):
    queries = ["SELECT 1 WHERE 0", "SELECT NULL, 0", "SELECT 0, 1", "SELECT nope"]
    assert [signal(shop, "shape", q).passed for q in queries] == [False, False, True, None]


@pytest.mark.parametrize(
    ("answer", "error"),
    [
        ("DELETE FROM orders", "attempt to write a readonly database"),
        ("DROP TABLE orders", "not authorized"),
        ("ATTACH ':memory:' AS other", "not authorized"),
        ("SELECT load_extension('absent')", "not authorized to use function: load_extension"),
        (f"{ENDLESS} SELECT max(i) FROM n", TOO_SLOW),
        (f"{ENDLESS} SELECT zeroblob(1000000) FROM n", TOO_SLOW),
        (
            f"{ENDLESS} SELECT zeroblob(1000000) || i FROM n ORDER BY 1",
            "the query needed more than 128 MB of memory",
        ),
        ("SELECT " + "1 + " * 30_000, "the query is longer than 100000 characters"),
        ("I cannot answer that.", 'near "I": syntax error'),
    ],
    ids=lambda value: value[-30:],
)
def test_a_hostile_answer_fails_with_a_named_cause(open_domain, sqlite_shop, answer, error):
    seconds = 0.2 if error == TOO_SLOW else 60
    domain = open_domain(sqlite_shop, query_seconds=seconds, query_memory_mb=128)
    outcome = domain.outcome(TASK, answer)
    assert (outcome.key, outcome.shown) == (FAILED, f"Error: {error}")
    lift_time_limit(domain)
    assert tool(domain, "sql")(COUNT)["rows"] == [[3]]


def test_many_queries_at_once_get_their_own_results(shop):
    sql = tool(shop, "sql")
    assert gather(lambda n: sql(f"SELECT {n}")["rows"][0][0], range(60)) == list(range(60))


def test_a_schema_of_500_tables_fits_a_prompt(open_domain, tmp_path):
    columns = ", ".join(f"measurement_{n} TEXT" for n in range(30))
    names = [f"warehouse_table_{n}" for n in range(499)] + ["late_invoices"]
    script = ";".join(f"CREATE TABLE {name} ({columns})" for name in names)
    domain = open_domain(make_sqlite(tmp_path / "large.sqlite", script))
    schema = tool(domain, "schema", Task("1", "How many invoices are late?"))
    text = schema()
    assert len(text) <= 30_000 and "CREATE TABLE late_invoices" in text
    assert all(name in text for name in names)
    assert "CREATE TABLE warehouse_table_400 (" in schema(["warehouse_table_400"])


def test_a_large_schema_follows_foreign_keys_and_uses_its_room(open_domain, tmp_path):
    columns = ", ".join(f"measurement_{n} TEXT" for n in range(20))
    fillers = [f"CREATE TABLE city_order_log_{n} ({columns})" for n in range(161)]
    script = f"""{";".join(fillers)};
        CREATE TABLE places (id, title, {columns});
        CREATE TABLE "the customers" (id, home REFERENCES [places](id), {columns});
        CREATE TABLE unrelated (id, {columns});
        CREATE TABLE orders (cancelled, who REFERENCES "the customers", {columns})"""
    domain = open_domain(make_sqlite(tmp_path / "large.sqlite", script))
    text = domain.schema(Task("1", "Which city has a cancelled order?"))
    assert all(f"CREATE TABLE {name} (" in text for name in ("orders", '"the customers"', "places"))
    assert "CREATE TABLE unrelated" not in text and '"unrelated"' in text
    assert 27_000 < len(text) <= 30_000


def test_shadow_tables_are_hidden_and_a_users_own_are_not(open_domain, tmp_path):
    script = """
        CREATE TABLE notes_content (body);
        CREATE VIRTUAL TABLE notes USING fts5(body, content=notes_content);
        CREATE VIRTUAL TABLE "old mail" USING FTS4(body);
        CREATE VIRTUAL TABLE mail USING fts5(body);
        CREATE VIRTUAL TABLE boxes USING rtree(id, low, high); CREATE TABLE boxes_data (a)"""
    tables = open_domain(make_sqlite(tmp_path / "search.db", script)).reader.tables(TASK)
    kept = ["notes_content", "notes", "old mail", "mail", "boxes", "boxes_data"]
    assert [table.name for table in tables] == kept


def test_a_journal_that_was_left_lying_is_no_obstacle(open_domain, tmp_path):
    path = make_sqlite(tmp_path / "shop.sqlite")
    with closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA journal_mode = PERSIST; DELETE FROM orders WHERE id = 1")
    assert tool(open_domain(path), "sql")(COUNT)["rows"] == [[2]]


def test_the_fingerprint_follows_the_data_and_not_the_place(open_domain, sqlite_shop, tmp_path):
    copy = shutil.copy(sqlite_shop, tmp_path)
    original, copied = open_domain(sqlite_shop), open_domain(copy)
    assert copied.fingerprint(TASK) == original.fingerprint(TASK)
    make_sqlite(tmp_path / "shop.sqlite", "CREATE TABLE added (a)")
    assert copied.fingerprint(TASK) != original.fingerprint(TASK)
    assert "added" in copied.schema(TASK)


def test_a_database_that_vanishes_is_an_outage(open_domain, tmp_path):
    domain = open_domain(path := make_sqlite(tmp_path / "shop.sqlite"))
    domain.prepare([TASK])
    path.unlink()
    with pytest.raises(Outage):
        domain.outcome(TASK, COUNT)


def test_rows_become_tasks_with_their_hint_and_database(open_domain, tmp_path):
    make_sqlite(tmp_path / "all" / "shop" / "shop.sqlite")
    (tmp_path / "tasks.csv").write_text("Question,Query,Evidence,DB\nWho?,SELECT 1,Ask Ada,SHOP\n")
    expected = Task("0", "Who?\n\nHint: Ask Ada", {"db_id": "shop"})
    assert load_tasks(open_domain("all")) == [expected]


@pytest.mark.parametrize(
    ("databases", "rows", "message"),
    [
        ("all", "question,db_id\na,shop\nb,farm", "row 3 of tasks.csv needs the database `farm`"),
        ("all", "question,db_id\na,../all/shop", "row 2 of tasks.csv needs the database"),
        ("all", "question\na", "row 2 of tasks.csv has no `db_id`"),
        ("all/shop.db", "question,db_id\na,shop\nb,zoo", "several databases"),
        ("all/shop.db", "text,query\nWho?,SELECT name FROM customers", "looks like SQL"),
        ("tasks.csv", "question\na", "no SQLite or DuckDB database"),
        ("nowhere", "question\na", "does not exist"),
        ("mysql://127.0.0.1/shop", "question\na", "postgresql://"),
    ],
)
def test_bad_input_is_named(open_domain, tmp_path, databases, rows, message):
    for name in ("shop", "zoo"):
        make_sqlite(tmp_path / "all" / f"{name}.db")
    (tmp_path / "tasks.csv").write_text(rows)
    domain = open_domain(databases)
    with pytest.raises(BadInput, match=message):
        domain.prepare(load_tasks(domain))


TRICKY = st.lists(st.sampled_from(["--", "/*", "*/", "'", '"', "`", "[", "x"])).map("".join)


@given(TRICKY, TRICKY, TRICKY)
def test_removing_comments_keeps_what_a_query_returns(text, block, line):
    string, block = text.replace("'", "''"), block.replace("/", "/ ").replace("*/", "")
    query = f"SELECT '{string}'/*{block} NOTE */AS [{text}], 2--{line} NOTE\n-1"
    bare = without_comments(query, "sqlite")
    with closing(sqlite3.connect(":memory:")) as database:
        assert database.execute(bare).fetchall() == database.execute(query).fetchall()
    assert "NOTE" not in bare
