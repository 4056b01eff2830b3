"""A study on a cluster and on one machine, and what is compared between them."""

import json
import os
import subprocess
import threading
from collections import Counter
from contextlib import contextmanager

import psycopg

from tests.support.homes import contents
from tests.support.running import command, spelled
from tests.support.scripted.agents import role_of
from tests.support.servers import BUCKET, PASSWORD, kill, new_database
from tthe.runs.history import current_links
from tthe.store.store import Store
from tthe.study.plan import read_plan


def new_cluster(name, postgres, redis, s3):
    """The variables of a cluster with an empty store and an empty history."""
    places = {"TTHE_POSTGRES": new_database(postgres, name), "TTHE_REDIS": redis}
    return {**s3, **places, "TTHE_STORE": f"s3://{BUCKET}/{name}"}


@contextmanager
def started(home, variables, *arguments):
    """A command in a process of its own, which does not outlive the block."""
    own = {**os.environ, **variables, "TTHE_HOME": str(home)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command(*arguments, "--json"), env=own, **pipes) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                kill(process)


def document(process, code=0, seconds=900):
    out, err = process.communicate(timeout=seconds)
    assert process.returncode == code, err
    assert PASSWORD not in out + err
    return json.loads(out)


def finished(home, variables, *arguments, code=0):
    with started(home, variables, *arguments) as process:
        return document(process, code, seconds=240)


def study_commits(url, name="trial"):
    """Each run's commits, whole but for the revisions of their evidence, which holds durations."""
    store = Store(str(url))
    return {
        run: [link.commit.model_dump(exclude={"evidence"}) for link in current_links(store, run)]
        for run in read_plan(store, name).experiments
    }


def tally(requests):
    return Counter(spelled(requests))


class Stall:
    """A responder that, once armed, holds up the nth proposal, and so one worker, mid-batch."""

    def __init__(self, respond):
        self._respond, self._left = respond, None
        self.reached, self.released = threading.Event(), threading.Event()

    def arm(self, nth):
        self._left = iter(range(nth - 1, -1, -1))

    def __call__(self, request):
        if self._left and role_of(request) == "proposer" and next(self._left, None) == 0:
            self.reached.set()
            self.released.wait(600)
        return self._respond(request)


def leaks(variables, *folders):
    """The files and tables that hold the servers' password."""
    store = Store(variables["TTHE_STORE"]).files
    texts = store.fs.cat(store.fs.find(store.root))
    for folder in folders:
        texts |= contents(folder)
    with psycopg.connect(variables["TTHE_POSTGRES"]) as database:
        tables = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
        for (table,) in database.execute(tables).fetchall():
            texts[table] = repr(database.execute(f"TABLE {table}").fetchall()).encode()
    assert b"dagster/partition" in texts["run_tags"]
    return [name for name, text in texts.items() if PASSWORD.encode() in text]
