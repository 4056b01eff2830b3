"""No `--out` costs the user a file."""

import pytest

from tests.support.running import evolve, tthe
from tthe.cli import COMMANDS
from tthe.cli.outputs import write_folder
from tthe.errors import BadInput


@pytest.fixture(autouse=True)
def own_receipts(tmp_path, monkeypatch):
    monkeypatch.setattr("tthe.home.cache_folder", lambda: tmp_path / "cache")


def test_every_command_that_writes_can_be_forced():
    writers = [command for command in COMMANDS if "out" in command.__annotations__]
    assert len(writers) >= 4
    assert all("force" in command.__annotations__ for command in writers)


def test_only_what_tthe_wrote_is_replaced(shop, tmp_path):
    path, _ = shop()
    evolve(path)
    for name, command in {
        "ask.py": ["export", path, "--out"],
        "change.patch": ["export", path, "--out"],
        "notes.csv": ["export", path, "--answers"],
        "page.html": ["report", path, "--out"],
        "ids.json": ["slice", path, "--by", "length", "--size", "2", "--out"],
    }.items():
        file = tmp_path / name
        file.write_text("mine")
        assert "--force" in tthe(*command, file, code=2)["error"]
        assert file.read_text() == "mine"
        tthe(*command, file, "--force")
        tthe(*command, file)
        file.write_text(file.read_text().replace("\n", "\n# my edit\n") + "# my edit\n")
        tthe(*command, file, code=0 if name == "page.html" else 2)
    assert "own files" in tthe("export", path, "--out", path, "--force", code=2)["error"]


def test_an_unedited_export_from_another_machine_is_replaced(shop, tmp_path):
    path, _ = shop()
    evolve(path)
    tthe("export", path, "--version", "seed", "--out", tmp_path / "there.py")
    tthe("export", path, "--answers", tmp_path / "there.jsonl")
    here = [(tmp_path / f"there.{x}").rename(tmp_path / f"here.{x}") for x in ("py", "jsonl")]
    tthe("export", path, "--out", here[0], "--answers", here[1])
    assert "committed on batch 0" in here[0].read_text()


def test_a_folder_keeps_what_the_user_put_there(tmp_path):
    folder = tmp_path / "out"
    write_folder(folder, {"a.py": "1", "old/b.py": "1"})
    (folder / ".env").write_text("mine")
    write_folder(folder, {"a.py": "2"})
    held = {str(f.relative_to(folder)): f.read_text() for f in folder.rglob("*") if f.is_file()}
    assert held == {"a.py": "2", ".env": "mine"}

    (folder / "a.py").write_text("edited")
    for target in (folder, tmp_path):
        with pytest.raises(BadInput, match="--force"):
            write_folder(target, {"new.py": "3", "a.py": "3"})
        assert not (target / "new.py").exists()
