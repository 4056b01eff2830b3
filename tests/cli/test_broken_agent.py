from tests.support.own_agent import sandbox_with_own_packages, write_files
from tests.support.running import tthe
from tests.support.scripted.server import ScriptedServer


def test_an_agent_that_cannot_be_run_costs_nothing_and_may_be_mended(tmp_path):
    folder = write_files(tmp_path / "bot", {"requirements.txt": ""})
    (folder / "bot.py").write_text("import absent")
    (tmp_path / "tasks.csv").write_text("prompt\nWho?\nWhy?")
    given = ["--agent", folder, "--entry", "bot:answer", "--tasks", tmp_path / "tasks.csv"]
    with ScriptedServer(lambda _: "") as server, sandbox_with_own_packages():
        tthe("init", tmp_path / "trial", *given, "--base-url", server.url)
        assert "No module named 'absent'" in tthe("run", tmp_path / "trial", code=2)["error"]
        (folder / "bot.py").write_text("def answer(prompt, user): pass")
        assert "'user'" in tthe("run", tmp_path / "trial", code=2)["error"]
    assert not server.requests
