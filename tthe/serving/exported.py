"""A harness as files to ship, with its provenance, and reading such files back.

The provenance holds nothing derived from gold, since an export may seed another experiment.
"""

import filecmp
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tthe import __version__
from tthe.errors import BadInput
from tthe.evolution.propose.memory import lineage
from tthe.experiment import Experiment
from tthe.harness.agent_folder import data_files, read_agent
from tthe.harness.files import MAIN, PROVENANCE, Harness
from tthe.harness.seed import read_own
from tthe.runs.history import History, Version
from tthe.runs.rows import REFRESHED
from tthe.runs.tables import CANDIDATES
from tthe.util.attachments import attached, detached

OPENING = "# A harness exported by tthe.\n#\n"
RULE = f"# {'-' * 24} The SHA-256 above is that of all below this line. {'-' * 23}\n"


def provenance(experiment: Experiment, past: History, version: Version) -> str:
    facts = [
        f"Experiment: {experiment.name} (domain {experiment.domain}, tthe {__version__})",
        f"Model: {experiment.model.name}",
        f"SHA-256: {version.harness}",
        f"Origin: {_origin(past, version)}",
        f"Seed: {past.releases[0].harness}",
        *_edits(past, version.harness),
    ]
    return OPENING + "".join(f"# {line}\n" for fact in facts for line in _wrapped(fact))


def as_one_file(harness: Harness, comments: str) -> str:
    others = {name: text for name, text in harness.files.items() if name != MAIN}
    return comments + RULE + attached(harness.files[MAIN], others)


def as_folder(experiment: Experiment, harness: Harness, comments: str) -> dict[str, str | bytes]:
    files: dict[str, str | bytes] = {**harness.files, PROVENANCE: comments}
    if experiment.agent:
        files |= {name: file.read_bytes() for name, file in data_files(experiment).items()}
    return files


def read_harness(experiment: Experiment, path: Path) -> Harness:
    """An export that nobody edited has the hash of its commit."""
    if experiment.agent:
        if not path.is_dir():
            raise BadInput(f"{path} must be a folder, as `agent.path` is.")
        return read_agent(experiment, path)
    harness = read_own(experiment, path)
    return harness.edited({MAIN: _without_provenance(harness.files[MAIN])})


def refuse_other_data(experiment: Experiment, path: Path) -> None:
    """A stored harness holds no data files, and so is run with those of `[agent] path`."""
    if not experiment.agent:
        return
    ours, theirs = data_files(experiment), data_files(experiment, path)
    for name in sorted(ours | theirs):
        if not (name in ours and name in theirs and filecmp.cmp(ours[name], theirs[name], False)):
            raise BadInput(
                f"{path} and `agent.path` differ in the data file {name}, and all harnesses of an "
                "experiment share their data. Make them equal, or use `tthe solve --harness`."
            )


def is_unedited_export(data: bytes) -> bool:
    with suppress(UnicodeDecodeError, BadInput):
        text, others = detached(data.decode())
        harness = Harness({**others, MAIN: _without_provenance(text)})
        return text.startswith(OPENING) and f"\n# SHA-256: {harness.key}\n" in text
    return False


def _without_provenance(text: str) -> str:
    _, rule, source = text.partition(RULE)
    return source if rule and text.startswith(OPENING) else text


def _origin(past: History, version: Version) -> str:
    born = "the seed harness" if version.harness == past.releases[0].harness else "edited by hand"
    born = born if version.batch is None else f"committed on batch {version.batch}"
    how = {"approve": ", approved", "rollback": ", restored by a rollback"}.get(version.event, "")
    serving = "in" if version.harness == past.in_service.harness else "not in"
    return f"{born}{how}; {serving} service when exported"


def _edits(past: History, harness: str) -> Iterator[str]:
    """From the seed to `harness`, along parents: edits that were rolled back are not among them."""
    births = {link.commit.committed: link for link in reversed(past.chain)}
    births.pop(past.releases[0].harness, None)
    steps = []
    while link := births.pop(harness, None):
        steps.append(link)
        harness = link.commit.incoming
    for link in reversed(steps):
        rows = lineage(link.partition.read(CANDIDATES), link.commit.winner)
        if edits := [row for row in rows if row.name != REFRESHED]:
            yield from (f"Batch {link.batch}, edit {row.name}: {row.card}" for row in edits)
            yield f"Batch {link.batch}, verdict: {link.commit.reason}"


def _wrapped(fact: str) -> list[str]:
    """A model wrote some of these, and no character of theirs may end the comment."""
    plain = "".join(character if character.isprintable() else " " for character in fact)
    return textwrap.wrap(plain, 96, subsequent_indent="    ")
