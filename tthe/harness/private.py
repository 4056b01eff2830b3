"""What of an agent's folder must reach no proposer, sandbox or store."""

import filecmp
import re
import tomllib
from functools import cached_property
from itertools import islice
from pathlib import Path

from pathspec import GitIgnoreSpec

from tthe.domains.places import withheld
from tthe.errors import BadInput
from tthe.experiment import Experiment
from tthe.harness.files import PROVENANCE
from tthe.home import Home, receipt_of
from tthe.tasks.records import read_records

SAMPLED_PROMPTS, FEWEST_PROMPTS, PROMPT_CHARACTERS = 20, 4, 12
NEVER = GitIgnoreSpec.from_lines(
    """
    .* *.env *.env.* *.pem *.key *.p12 *.pfx *.jks *.keystore *.tfvars *.tfstate
    id_rsa* id_dsa* id_ecdsa* id_ed25519* secrets/ secrets.* secret.* credentials token.json
    *credentials*.json *credentials*.y*ml client_secret*.json *service?account*.json
    *api?key*.txt *apikey*.txt key.txt keys.txt token.txt
    __pycache__/ *.pyc *.egg-info/ node_modules/ site-packages/ uv.lock poetry.lock *.ipynb
    """.split()  # noqa: SIM905
)
KEY = re.compile(
    r"""
    \bsk-(?=[\w-]*\d)(?=[\w-]*[a-z])[\w-]{32,} | \b[rs]k_live_\w{20,} | \bAKIA[A-Z0-9]{16}\b
    | \bgh[pousr]_\w{30,} | \bgithub_pat_\w{30,} | \bxox[abprs]-[\w-]{20,} | \bAIza[\w-]{35}
    | \b(?:hf|gsk|lsv2_\w\w)_[A-Za-z0-9]{30,} | -----BEGIN[ A-Z]*PRIVATE\ KEY-----\s*\S{20}
    | \beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20}
    | (?: (?i:key|token|secret|password)(?:["']|:\ str)?\s{0,3}[:=]\s{0,3}["']?
        | (?:KEY|TOKEN|SECRET|PASSWORD)["'],\s{0,3}["'] | \bBearer\  )
      (?=[\w+/=-]*\d[\w+/=-]*\d)(?=[\w+/=-]*[A-Za-z0-9]{20})[\w+/=-]{20,200}(?![^\s"'])
    | ://[^\s/:@]{1,100}:(?!(?i:pass|secret|postgres|x+@|your|my))[^\s/@{$<%*]{6,200}@
    """,
    re.VERBOSE,
)
TICKS_HEADER = re.compile("taskidtaskanswera|keybetter")
"""How the sheet of `tthe label` and the report's download begin, as `_words` gives it."""


def refuse_keys(path: Path, text: str) -> None:
    if found := KEY.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise BadInput(
            f"Line {line} of {path} seems to hold a key or a password, which proposers would "
            "read. Move it to an environment variable, or name the file in `exclude` under [agent]."
        )


class Private:
    """Tells which paths inside `folder` belong to the experiment, and so may hold gold."""

    def __init__(self, experiment: Experiment, folder: Path) -> None:
        self._tasks = tasks = experiment.tasks.original
        places = [*withheld(experiment), tasks.ids, experiment.folder, experiment.model.recording]
        places.append(Path(Home.of(experiment).store))
        self._places = {place.resolve() for place in places if place} - {folder}
        self._gold_files = [
            file
            for place in filter(None, [tasks.path, tasks.labels, tasks.feedback])
            for file in (place.glob("*") if place.is_dir() else [place])
            if file.is_file() and file.stat().st_size  # Or each `__init__.py` would be its copy.
        ]

    def __contains__(self, path: Path) -> bool:
        if path in self._places or receipt_of(path).exists():
            return True
        if path.is_dir():
            marks = ("pyvenv.cfg", "conda-meta", "store/experiments", PROVENANCE)
            return any((path / mark).exists() for mark in marks)
        is_copy = any(filecmp.cmp(path, file, shallow=False) for file in self._gold_files)
        return is_copy or _is_experiment_file(path) or _is_report(path)

    def may_hold_labels(self, text: str) -> bool:
        """As a ticked sheet does, or the table that the task file was made from, in any format."""
        if TICKS_HEADER.match(_words(text[:200])):
            return True
        words = _words(text) if self._prompts else ""
        found = sum(prompt in words for prompt in self._prompts)
        return found >= FEWEST_PROMPTS and 2 * found > len(self._prompts)

    @cached_property
    def _prompts(self) -> set[str]:
        try:
            records = list(islice(read_records(self._tasks), SAMPLED_PROMPTS))
        except BadInput:
            return set()  # The domain reads a format of its own, or will say what is wrong.
        lines = (str(record.values.get("prompt") or "").partition("\n")[0] for record in records)
        return {words for line in lines if len(words := _words(line)) >= PROMPT_CHARACTERS}


def _words(text: str) -> str:
    """What no format's quoting or escaping changes. Accented letters depend on the encoding."""
    text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), text)
    return re.sub(r"[\W_\x80-\u036f]+", "", text.lower())


def _is_experiment_file(path: Path) -> bool:
    try:
        return path.suffix == ".toml" and {"tasks", "model"} <= _tables(path)
    except (OSError, ValueError):
        return False


def _tables(path: Path) -> set[str]:
    return set(tomllib.loads(path.read_text(encoding="utf-8-sig")))


def _is_report(path: Path) -> bool:
    if path.suffix != ".html":
        return False
    with path.open("rb") as page:
        return b'<meta name="generator" content="tthe' in page.read(4096)
