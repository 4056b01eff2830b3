"""A harness as one file: its provenance in comments, and then its source as submitted.

The comments hold nothing derived from gold, since the file may seed another experiment.
"""

import textwrap
from collections.abc import Iterator

from tthe import __version__
from tthe.evolution.propose.memory import lineage
from tthe.runs.history import History, Version
from tthe.runs.registration import read_registration
from tthe.runs.tables import CANDIDATES
from tthe.store.store import Store

OPENING = "# A harness exported by tthe.\n#\n"
RULE = f"# {'-' * 24} The SHA-256 above is that of all below this line. {'-' * 23}\n"


def export(store: Store, name: str, past: History, version: Version) -> str:
    experiment = read_registration(store, name).experiment
    facts = [
        f"Experiment: {name} (domain {experiment.domain}, tthe {__version__})",
        f"Model: {experiment.model.name}",
        f"SHA-256: {version.harness}",
        f"Origin: {_origin(past, version)}",
        f"Seed: {past.releases[0].harness}",
        *_edits(past, version.harness),
    ]
    comments = "".join(f"# {line}\n" for fact in facts for line in _wrapped(fact))
    return OPENING + comments + RULE + store.harnesses.get(version.harness)


def without_provenance(text: str) -> str:
    """So that a file that nobody edited has the hash of its commit."""
    _, rule, source = text.partition(RULE)
    return source if rule and text.startswith(OPENING) else text


def _origin(past: History, version: Version) -> str:
    born = "the seed harness" if version.batch is None else f"committed on batch {version.batch}"
    how = {"approve": ", approved", "rollback": ", restored by a rollback"}.get(version.event, "")
    serving = "in" if version.harness == past.in_service.harness else "not in"
    return f"{born}{how}; {serving} service when exported"


def _edits(past: History, harness: str) -> Iterator[str]:
    """From the seed to `harness`, along parents: edits that were rolled back are not among them."""
    births = [link for link in past.chain if link.commit.committed == harness]
    steps = births[:1] if harness != past.releases[0].harness else []
    while steps and (
        earlier := [
            link
            for link in past.chain[: steps[0].batch]
            if link.commit.committed == steps[0].commit.incoming != past.releases[0].harness
        ]
    ):
        steps.insert(0, earlier[0])
    for link in steps:
        for row in lineage(link.partition.read(CANDIDATES), link.commit.winner):
            yield f"Batch {link.batch}, edit {row.name}: {row.card}"
        yield f"Batch {link.batch}, verdict: {link.commit.reason}"


def _wrapped(fact: str) -> list[str]:
    """A model wrote some of these, and no character of theirs may end the comment."""
    plain = "".join(character if character.isprintable() else " " for character in fact)
    return textwrap.wrap(plain, 96, subsequent_indent="    ")
