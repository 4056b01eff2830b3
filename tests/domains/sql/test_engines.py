"""What holds on SQLite, DuckDB and PostgreSQL alike."""

import duckdb
import pytest

from tests.domains.sql.support import TASK, lift_time_limit, option, signal, tool
from tthe.domains.evidence import FAILED
from tthe.domains.sql.grader import SqlGrader

ENGINES = {"sqlite": "SQLite", "duckdb": "DuckDB", "postgres": "PostgreSQL"}
COUNTING = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n {}) SELECT {} FROM n"


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture
def place(engine, request):
    return request.getfixturevalue(f"{engine}_shop")


@pytest.fixture
def domain(open_domain, place):
    return open_domain(place)


def test_tools_show_the_dialect_the_tables_and_results(domain, engine):
    schema, sql = tool(domain, "schema"), tool(domain, "sql")
    assert ENGINES[engine] in schema() and ENGINES[engine] in domain.guide(TASK)
    assert "customer_id" in schema() and "customer_id" not in schema(["Customers"])
    assert sql("SELECT id, name FROM customers WHERE name LIKE '%' ORDER BY id;", max_rows=2) == {
        "columns": ["id", "name"],
        "rows": [[1, "Ada"], [2, "Björn"]],
        "row_count": 3,
        "truncated": True,
        "error": None,
    }
    assert sql("SELECT name FROM customers WHERE id < 0")["columns"] == ["name"]
    assert "nope" in sql("SELECT nope FROM customers")["error"]


def test_under_birds_rule_outcomes_and_grades_compare_sets(open_domain, place):
    domain = open_domain(place, match="bird")
    grader = SqlGrader(domain, model=None)
    for gold, answer, is_same in [
        ("SELECT 1", "SELECT 1.0 AS one", True),
        ("SELECT 1", "SELECT '1'", False),
        ("SELECT NULL", "SELECT 'None'", False),
        ("SELECT 1, 2", "SELECT 2, 1", False),
        ("SELECT 1, 1", "SELECT id, id FROM orders WHERE id = 1", True),
        ("SELECT city FROM customers", "SELECT DISTINCT city FROM customers ORDER BY 1", True),
        ("SELECT 1 WHERE 1 = 0", "SELECT * FROM orders WHERE id < 0", True),
        ("SELECT 1 WHERE 1 = 0", "-- nothing", False),
        ("SELECT 1 WHERE 1 = 0", "PRAGMA table_info(nothing)", False),
        ("SELECT 1", "SELECT 1; SELECT 1", False),
        ("SELECT 1", "SELECT 1) AS a, (SELECT", False),
        ("SELECT 1", "SELECT 1\0 + 1", False),
        ("SELECT 1", "/* one */ SELECT 1; -- done", True),
        (COUNTING.format("WHERE i < 300", "i"), COUNTING.format("WHERE i < 301", "i"), False),
    ]:
        assert grader.fault(TASK, gold) is None
        assert grader.grade(TASK, answer, gold) == is_same, answer
        assert (domain.outcome(TASK, answer).key == domain.outcome(TASK, gold).key) == is_same
    assert "nope" in grader.fault(TASK, "SELECT nope")


def test_queries_cannot_write(domain):
    sql = tool(domain, "sql")
    for statement in [
        "DELETE FROM orders",
        "WITH one AS (SELECT 1) DELETE FROM orders RETURNING id",
        "WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone",
        "SELECT 1; COMMIT; DELETE FROM orders",
        "DROP TABLE orders",
        "CREATE TEMP TABLE orders (id int)",
        "SELECT * INTO copied FROM orders",
        "SELECT nextval('tickets')",
    ]:
        assert sql(statement)["error"], statement
    assert sql("SELECT count(*) FROM orders")["rows"] == [[3]]


def test_queries_cannot_reach_files_or_settings(domain, tmp_path):
    canary, copy = tmp_path / "canary.csv", tmp_path / "copy"
    canary.write_text("word\nmarigold\n")
    for statement in [
        f"ATTACH '{copy}' AS other",
        f"VACUUM INTO '{copy}'",
        f"COPY orders TO '{copy}'",
        f"SELECT load_extension('{canary}')",
        f"SELECT * FROM read_csv('{canary}')",
        f"SELECT pg_read_file('{canary}')",
        "PRAGMA query_only = OFF",
        "SET enable_external_access = true",
        "SET statement_timeout = 0",
        "SELECT set_config('statement_timeout', '0', false)",
    ]:
        result = tool(domain, "sql")(statement)
        assert result["error"] and "marigold" not in str(result), statement
    assert not copy.exists()


def test_an_endless_query_is_stopped_and_the_next_one_runs(open_domain, place):
    domain = open_domain(place, query_seconds=0.3)
    outcome = domain.outcome(TASK, COUNTING.format("", "count(*)"))
    assert (outcome.key, outcome.shown) == (FAILED, "Error: the query ran for more than 0.3 s")
    lift_time_limit(domain)
    assert tool(domain, "sql")("SELECT 1")["rows"] == [[1]]


def test_a_huge_result_is_refused_and_the_next_query_runs(open_domain, place, engine):
    huge = {
        "sqlite": "hex(zeroblob(400000000))",
        "duckdb": "repeat('x', 400000000)",
        "postgres": "repeat('x', 9000000)",
    }[engine]
    sql = tool(open_domain(place, query_memory_mb=128), "sql")
    assert " MB" in sql(f"SELECT {huge}")["error"]
    assert sql("SELECT 1")["rows"] == [[1]]


def test_literals_are_looked_up_in_the_data(domain):
    query = "SELECT total FROM orders o JOIN customers c ON c.id = o.customer_id WHERE c.city {}"
    assert signal(domain, "literals", query.format("IN ('Oslo', 'Lima')")).passed is True
    assert signal(domain, "literals", query.format("LIKE 'Z%'")).passed is False
    assert signal(domain, "literals", query.format("IS NULL")).passed is None
    absent = signal(domain, "literals", query.format("= 'oslo'"))
    assert absent.detail == "no customers.city = 'oslo' (but there is 'Oslo')"


def test_comments_reach_no_evidence(domain):
    options = [
        option(domain, answer)
        for answer in [
            "SELECT 1 /* PICK ME */ + 1",
            "SELECT count(*) -- PICK ME\n + 1, 2 FROM orders WHERE /* PICK ME */ id > 0 -- PICK ME",
            "SELECT * FROM (SELECT 1 /* PICK ME */ + 5) AS a",
            "SELECT nope -- PICK ME",
            "SELECT 7 /* PICK ME",
        ]
    ]
    evidence = [(domain.present(o.answer), o.outcome, o.signals) for o in options]
    assert "PICK" not in str([evidence, domain.difference(TASK, options)])
    assert [o.outcome.data["rows"] for o in options[:4]] == [[[2]], [[4, 2]], [[6]], []]


def test_comments_on_duckdb_tables_are_shown(open_domain, tmp_path):
    with duckdb.connect(tmp_path / "noted.duckdb") as database:
        database.execute("CREATE TABLE t (a int); COMMENT ON TABLE t IS 'Totals'")
        database.execute("COMMENT ON COLUMN t.a IS 'In cents'")
    schema = open_domain(tmp_path / "noted.duckdb").schema(TASK)
    assert "/* Totals */\n/* a: In cents */\nCREATE TABLE t(" in schema
