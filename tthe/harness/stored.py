"""Harnesses in the store. One of several files is a manifest, and shares the files that it can."""

import json
from functools import lru_cache

from tthe.harness.files import MAIN, Harness
from tthe.store.store import Store


def put_harness(store: Store, harness: Harness) -> str:
    if harness.is_one_file:
        return store.harnesses.put(harness.files[MAIN])
    for text in harness.files.values():
        store.harness_files.put(text)
    return store.manifests.put(harness.manifest)


def get_harness(store: Store, key: str) -> Harness:
    """Reads every file, and checks its hash."""
    if not store.manifests.has(key):
        return Harness.of(store.harnesses.get(key))
    manifest = json.loads(store.manifests.get(key))
    files = {name: store.harness_files.get(file) for name, file in manifest["files"].items()}
    return Harness(files, manifest["requirements"])


cached_harness = lru_cache(maxsize=32)(get_harness)
"""For solving, which asks for the same few again and again."""
