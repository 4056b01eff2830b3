"""Reading a home, in which some files come and go whenever the garbage collector runs."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from tthe.home import Home
from tthe.store.locks import local_coordination


def ledger_open(home):
    """SQLite removes the ledger's -wal and -shm files when its last user is collected."""
    return local_coordination(Home(home)).lock("the ledger stays open")


def copy_home(home, target):
    with ledger_open(home):
        shutil.copytree(home, target)


def contents(folder):
    """By path, without the files that vanish before they are read."""
    found = {}
    for parent, _, names in os.walk(folder):
        for path in filter(Path.is_file, (Path(parent, name) for name in names)):
            with suppress(FileNotFoundError):
                found[path] = path.read_bytes()
    return found
