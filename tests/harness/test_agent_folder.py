import ast
import csv
import io
import json

import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.own_agent import agent_experiment, write_files
from tthe.comparison.running import with_tasks
from tthe.comparison.sheet import sheet_bytes
from tthe.errors import BadInput
from tthe.harness.agent_code import outside_imports, with_body_on_host
from tthe.harness.agent_folder import agent_guide, data_files, may_edit, read_agent

BARE = {"agent.py": "def answer(q): return q\n", "requirements.txt": "openai\n"}
PROMPTS = [f'Où est la commande "{n}", s\'il vous plaît ?' for n in range(6)]
TASKS = "".join(json.dumps({"prompt": prompt, "gold": "Here."}) + "\n" for prompt in PROMPTS)


def as_csv(prompts):
    text = io.StringIO()
    csv.writer(text).writerows([prompt, "Here."] for prompt in prompts)
    return text.getvalue()


def test_only_the_agent_enters_the_harness(tmp_path):
    own = BARE | {"prompts/system.md": "Help.", "shots.csv": as_csv(PROMPTS[:2]), "kept.log": "a"}
    private = [
        *(".env", "prod.env", ".git/config", "keys/server.PEM", "credentials.json", "secrets.py"),
        *("env/pyvenv.cfg", "env/lib/a.py", "home/store/experiments/a", "labels/a.csv", "inbox/a"),
        *("debug.log", "prompts/draft.md", "tests/test_a.py", "__pycache__/a.pyc"),
    ]
    files = own | dict.fromkeys(private, "private") | {
        ".gitignore": "*.log\n",
        "prompts/.gitignore": "/draft.md\n",
        "tasks.jsonl": TASKS,
        "evals/source.csv": as_csv(reversed(PROMPTS)),
        "evals/large.json": TASKS + " " * 2**19,
        "evals/labels_again.txt": "private",
        "trial.toml": "[tasks]\n[model]\n",
        "out.html": '<head><meta name="generator" content="tthe">',
        "orders.db": b"\0\1",
    }  # fmt: skip
    folder = write_files(tmp_path / "agent", files)
    (folder / "link.md").symlink_to(folder / ".env")
    tasks = {"path": folder / "tasks.jsonl", "labels": folder / "labels"}
    experiment = agent_experiment(
        folder, {"exclude": ["tests/", "!kept.log", "!.env"]}, tasks=tasks
    )
    assert set(read_agent(experiment).files) == set(own)
    assert list(data_files(experiment)) == ["orders.db"]
    on_fresh_tasks = with_tasks(experiment, tmp_path / "fresh.csv")
    assert set(read_agent(on_fresh_tasks).files) == set(own)
    assert list(data_files(on_fresh_tasks)) == ["orders.db"]


@pytest.mark.parametrize("prompt", ["Где мой заказ номер {}?", "请问我的第{}号订单现在到哪里了"])
def test_a_copy_of_the_tasks_is_left_out_in_any_script(tmp_path, prompt):
    prompts = list(map(prompt.format, range(6)))
    rows = "".join(json.dumps({"prompt": prompt, "gold": "Here."}) + "\n" for prompt in prompts)
    copies = {"tasks.jsonl": rows, "source.csv": as_csv(prompts), "old.txt": f"Escaped:\n{rows}"}
    folder = write_files(tmp_path, BARE | copies)
    assert set(read_agent(agent_experiment(folder)).files) == set(BARE)


def test_labels_are_left_out_of_workbooks_and_packed_files_too(tmp_path):
    folder = write_files(tmp_path, BARE | {"tasks.jsonl": TASKS, "damaged.xlsx": b"PK\0"})
    table = pandas.DataFrame({"text": PROMPTS, "desk": "Here."})
    for name, rows in {"source": table, "own": table[:2]}.items():
        rows.to_excel(folder / f"{name}.xlsx")
        rows.to_parquet(folder / f"{name}.parquet", compression="gzip")
        rows.to_csv(folder / f"{name}.csv.gz")
    (folder / "ticks (1).xlsx").write_bytes(sheet_bytes([], ".xlsx"))
    (folder / "ticked.csv").write_bytes(sheet_bytes([], ".csv").replace(b",", b";"))
    (folder / "downloaded.csv").write_text("key,better\nk1,A\n")
    experiment = agent_experiment(folder)
    assert set(read_agent(experiment).files) == set(BARE)
    assert list(data_files(experiment)) == ["damaged.xlsx", "own.csv.gz", "own.parquet", "own.xlsx"]


@pytest.mark.parametrize(
    ("place", "more", "kept"),
    [
        ("apps/bot", {}, set()),
        ("apps/bot", {".git/HEAD": ""}, {"local.py"}),
        ("apps/evolved", {".provenance": ""}, {"local.py"}),
        ("scratch/bot", {}, {"local.py"}),
    ],
)
def test_what_the_repository_around_it_ignores_is_left_out(tmp_path, place, more, kept):
    write_files(tmp_path, {".git/HEAD": "", ".gitignore": "local.py\nscratch/\n"})
    folder = write_files(tmp_path / place, BARE | {"local.py": "private"} | more)
    assert set(read_agent(agent_experiment(folder)).files) == {*BARE, *kept}


def test_a_folder_that_git_keeps_empty_is_kept(tmp_path):
    files = {".gitignore": "*.log", "logs/.gitkeep": "", "logs/a.log": "a", "b/.keep": "private"}
    folder = write_files(tmp_path, BARE | files)
    assert set(read_agent(agent_experiment(folder)).files) == {*BARE, "logs/.gitkeep"}


def test_an_empty_file_among_the_labels_hides_no_empty_file_of_the_agent(tmp_path):
    folder = write_files(tmp_path, BARE | {"shop/__init__.py": "", "labels/.gitkeep": ""})
    tasks = {"path": folder / "tasks.jsonl", "labels": folder / "labels"}
    assert "shop/__init__.py" in read_agent(agent_experiment(folder, tasks=tasks)).files


@pytest.mark.parametrize(
    "line",
    [
        "client = OpenAI(api_key='sk-" + "made1up" * 6 + "')",
        "CRM_TOKEN = '" + "0made1up" * 4 + "'",
        "api_key: " + "0made1up" * 4 + "  # as YAML, INI and shell files have it",
        "api_key: str = '" + "0made1up" * 4 + "'",
        "os.getenv('CRM_TOKEN', '" + "0made1up" * 4 + "')",
        "HEADERS = {'Authorization': 'Bearer " + "0made1up" * 4 + "'}",
        "ANON = '" + ".".join(["eyJ" + "made1up" * 3] * 3) + "'",
        "DATABASE = 'postgresql://shop:" + "made1up" + "@db/shop'",
    ],
)
def test_a_key_in_the_code_is_refused_and_not_shown(tmp_path, line):
    folder = write_files(tmp_path, BARE | {"config.py": f"import os\n{line}\n"})
    with pytest.raises(BadInput, match=r"Line 2 of .*config\.py") as error:
        read_agent(agent_experiment(folder))
    assert "made1up" not in str(error.value)


def test_placeholders_are_no_keys(tmp_path):
    text = "sk-your-key-here\npostgresql://user:password@db/a\nkey = 'order_number_2024_v2'\n"
    text += "key = computeSha256OfTheRequest(body)\nBearer $TOKEN\n"
    assert read_agent(agent_experiment(write_files(tmp_path, BARE | {"README.md": text})))


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": b"\xef\xbb\xbf# ours\r\nb>=1  # why\r\n\r\na==2\r\n"},
        {"requirements.txt": "a==2 \\\n  --hash=sha256:00\n-r b.txt", "b.txt": "b>=1\n-r b.txt"},
        {"pyproject.toml": "[project]\ndependencies = ['a==2', 'b>=1']"},
        {"requirements.txt": "-e .\na==2", "pyproject.toml": "project.dependencies = ['b>=1']"},
    ],
)
def test_requirements_as_people_write_them(tmp_path, files):
    folder = write_files(tmp_path, {"agent.py": "", **files})
    assert read_agent(agent_experiment(folder)).requirements == "a==2\nb>=1"


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"agent.py": ""}, "no requirements.txt or pyproject.toml"),
        ({"main.py": "", "requirements.txt": ""}, "no module `agent`"),
        (BARE | {"requirements.txt": "-e ../other"}, "`-e`, which is not a package"),
        (BARE | {"requirements.txt": "a".encode("utf-16")}, "not UTF-8"),
        (BARE | {f"data/{n}": "" for n in range(2001)}, "more than 2,000 files"),
    ],
)
def test_bad_folders_are_refused_with_their_cause(tmp_path, files, words):
    with pytest.raises(BadInput, match=words):
        read_agent(agent_experiment(write_files(tmp_path, files)))


def test_what_proposers_may_edit(tmp_path):
    folder = write_files(tmp_path, BARE | {"server.py": "", "shop/crm.py": ""})
    tools = {"a": {"command": ["python", "./server.py"]}, "b": {"functions": ["shop.crm:find"]}}
    experiment = agent_experiment(folder, tools=tools)
    allowed = ["agent.py", "notes.md", "prompts/new.txt"]
    others = ["requirements.txt", "server.py", "shop/crm.py", "nearest.py", "a.json", "../a.py"]
    others += ["/a.py", "a/../../b.py", ".github/a.py", "./agent.py", "a\\b.py", "a\n.py", ""]
    assert [name for name in allowed + others if may_edit(experiment, name)] == allowed
    assert "`shop/crm.py`" in agent_guide(experiment)


def test_imports_are_followed_from_the_entry_point_only():
    files = {
        "shop/__init__.py": "import json",
        "shop/agent.py": "from . import crm\nfrom openai import OpenAI",
        "shop/crm.py": "def find():\n    import httpx2\n    from .agent import answer",
        "app.py": "import streamlit",
    }
    found = dict(outside_imports("shop.agent", files))
    assert found == {"json": (), "openai": ("OpenAI",), "httpx2": ()}


@given(
    st.sampled_from(["def", "@tool\ndef", "async def"]),
    st.sampled_from(["(é: int = 1)", "(\n  a,\n) -> 'list[A]'"]),
    st.sampled_from([" return 1", "\n\t'Doc.'\n\tb = 1\n\treturn (\nb)", "\n  @a\n  def b(): 1"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_moving_a_body_to_the_host_changes_nothing_else(start, signature, body, newline):
    source = f"import a\n{start} find{signature}:{body}\nlast = 1\n".replace("\n", newline)
    before, after = (ast.parse(s).body for s in (source, with_body_on_host(source, "find", "crm")))
    assert "__on_host" in ast.unparse(after[1].body[-1])
    assert ast.get_docstring(after[1]) == ast.get_docstring(before[1])
    assert after[2].lineno == before[2].lineno
    after[1].body = before[1].body
    assert list(map(ast.dump, after)) == list(map(ast.dump, before))
