"""The session of a run that Dagster launched, which may be on another machine."""

from collections.abc import Iterator
from contextlib import contextmanager

from tthe.home import Home
from tthe.runs.inputs import fetch_inputs
from tthe.runs.registration import read_registration
from tthe.runs.session import Notify, Session, exclusive, open_session
from tthe.store.store import Store


@contextmanager
def open_registered(name: str, home: Home, notify: Notify) -> Iterator[Session]:
    """Holds the experiment's lock."""
    store = Store(home.store)
    with exclusive(home, name):
        registered = read_registration(store, name).experiment
        here = fetch_inputs(home, store, registered) if home.cluster else registered
        with open_session(here, home, notify, registered) as session:
            if home.cluster:
                # Decisions are the one thing that is written without the lock.
                own = (f"experiments/{name}/{part}" for part in ("settings", "stream", "duties"))
                session.store.files.own(f"experiment={name}", *own)
            yield session
