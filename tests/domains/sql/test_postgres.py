import socket

import pytest

from tests.domains.sql.support import TASK, tool
from tthe.domains.sql.grader import SqlGrader
from tthe.errors import BadInput, Outage
from tthe.tasks.types import Task


@pytest.mark.parametrize(
    ("role", "grant", "reason"),
    [
        ("chief", "ALTER ROLE chief SUPERUSER", "superuser"),
        ("deputy", "GRANT admin TO deputy", "admin is a superuser"),
        ("recruiter", "ALTER ROLE recruiter CREATEROLE", "create roles"),
        ("librarian", "GRANT pg_read_server_files TO librarian", "pg_read_server_files"),
        ("reader", "GRANT EXECUTE ON FUNCTION pg_read_file(text) TO reader", "pg_read_file"),
        (
            "caller",
            "CREATE SCHEMA own AUTHORIZATION caller; "
            "CREATE FUNCTION own.lent() RETURNS int SECURITY DEFINER LANGUAGE sql AS 'SELECT 1'",
            "execute lent",
        ),
    ],
)
def test_a_privileged_role_is_refused(
    open_domain, postgres_shop, postgres_admin, role, grant, reason
):
    postgres_admin.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'test-password'; {grant}")
    with pytest.raises(BadInput, match=reason):
        open_domain(postgres_shop.replace("analyst", role)).prepare([TASK])


def test_the_schema_holds_only_what_the_role_can_read(open_domain, postgres_shop):
    schema = tool(open_domain(postgres_shop), "schema")()
    assert "FOREIGN KEY (customer_id) REFERENCES customers(id)" in schema
    assert "salaries" not in schema


def test_the_schema_shows_comments_and_the_labels_of_enums(open_domain, own_postgres):
    url, admin = own_postgres
    admin.execute("""
        CREATE TYPE stage AS ENUM ('new', 'won''t');
        CREATE TABLE deals (stage stage, earlier stage[]);
        COMMENT ON TABLE deals IS 'One row for each offer'""")
    schema = tool(open_domain(url), "schema")(["deals"])
    assert "/* One row for each offer */\nCREATE TABLE deals" in schema
    assert schema.count("/* one of 'new', 'won''t' */") == 2


def test_a_large_sum_of_floats_is_the_same_each_time(open_domain, own_postgres):
    url, admin = own_postgres
    admin.execute("""
        CREATE TABLE readings AS SELECT (n % 977 / 7.0)::real x FROM generate_series(1, 900000) n;
        ANALYZE readings""")
    gold = "SELECT sum(x) FROM readings"
    assert "Parallel" in str(admin.execute(f"EXPLAIN {gold}").fetchall())
    for match in ("bird", "meaning"):
        domain = open_domain(url, match=match)
        assert SqlGrader(domain, None).fault(TASK, gold) is None
        aliases = [f"SELECT sum(x) AS {alias} FROM readings" for alias in "abcd"]
        assert len({domain.outcome(TASK, answer).key for answer in aliases}) == 1


def test_500_new_tables_show_up_and_fit_a_prompt(
    open_domain, postgres_shop, postgres_admin, monkeypatch
):
    domain = open_domain(postgres_shop)
    schema = tool(domain, "schema", Task("1", "How many invoices are late?"))
    assert "invoices" not in schema()
    columns = ", ".join(f"measurement_{n} int" for n in range(30))
    names = [f"stock_{n}" for n in range(499)] + ["late_invoices"]
    tables = " ".join(f"CREATE TABLE {name} ({columns})" for name in names)
    postgres_admin.execute(f"CREATE SCHEMA depot {tables}; GRANT USAGE ON SCHEMA depot TO analyst")
    try:
        postgres_admin.execute("GRANT SELECT ON ALL TABLES IN SCHEMA depot TO analyst")
        monkeypatch.setattr("tthe.domains.sql.reader.SCHEMA_SECONDS", 1e-6)
        text = schema()
    finally:
        postgres_admin.execute("DROP SCHEMA depot CASCADE")
    assert len(text) <= 30_000 and "CREATE TABLE depot.late_invoices" in text
    assert all(f"depot.{name}" in text for name in names)


def test_values_that_json_lacks_arrive_as_numbers_or_text(open_domain, postgres_shop):
    query = "SELECT 2.50, 'infinity'::date, '\\x00ff'::bytea, 'NaN'::numeric, $a$--$a$, ARRAY[1]"
    rows = tool(open_domain(postgres_shop), "sql")(query)["rows"]
    assert rows == [[2.5, "infinity", "x'00ff'", "nan", "--", "[1]"]]


def test_a_tool_stops_reading_a_very_long_result(open_domain, postgres_shop):
    result = tool(open_domain(postgres_shop), "sql")("SELECT generate_series(1, 1000000000)")
    assert (len(result["rows"]), result["row_count"], result["truncated"]) == (200, None, True)


@pytest.mark.parametrize(
    "url", ["analyst:marigold@{}/postgres", "analyst@{}/postgres?password=marigold"]
)
def test_a_password_in_the_url_is_refused_and_not_repeated(open_domain, postgres_server, url):
    with pytest.raises(BadInput, match="PGPASSWORD") as raised:
        open_domain("postgresql://" + url.format(postgres_server)).prepare([TASK])
    assert "marigold" not in str(raised.value)


def test_a_wrong_password_is_bad_input(open_domain, postgres_shop, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "marigold")
    with pytest.raises(BadInput, match="Cannot log in") as raised:
        open_domain(postgres_shop).prepare([TASK])
    assert "marigold" not in str(raised.value)


def test_a_server_that_is_down_is_an_outage(open_domain):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        domain = open_domain(f"postgresql://analyst@127.0.0.1:{unused.getsockname()[1]}/shop")
        with pytest.raises(Outage):
            domain.outcome(TASK, "SELECT 1")
