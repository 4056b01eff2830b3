"""A small whole run against a real server, such as llama.cpp's, over each protocol.

python -m benchmarks.local_server URL [--model NAME]

It checks the protocols and the handling of a weak model, and says nothing about accuracy.
docs/models.md has the recipe for a server. The key that it sends is a placeholder.
"""

import argparse
import os
import tempfile
from collections import Counter
from pathlib import Path

from tests.support.cases import sql
from tests.support.running import tthe, write_experiment

KEY_VARIABLE = "TTHE_PLACEHOLDER_KEY"
PATHS = {"anthropic": "", "openai": "/v1"}
TINY = {"max_tokens": 48, "agent_max_tokens": 96, "concurrency": 1, "api_key_env": KEY_VARIABLE}


def try_protocol(folder: Path, provider: str, url: str, name: str) -> None:
    path = write_experiment(
        folder,
        sql.experiment(folder, "true"),
        url.rstrip("/") + PATHS[provider],
        model={"provider": provider, "name": name, **TINY},
        search={"batch_size": 2, "branches": 1, "rounds": 1, "turns": 2},
    )
    home = folder / "home"
    result = tthe("run", path, home=home)
    batches = result["batches"]
    print(f"{provider}: {len(batches)} batches committed; tokens {result['tokens']}")
    print(f"  proposals: {dict(sum((Counter(b['proposals']) for b in batches), Counter()))}")
    print(f"  scores: {result['scores']}")
    print(f"  notes: {' '.join(result['notes']) or 'none'}")
    print(f"  audit passes: {tthe('audit', path, home=home)['ok']}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="such as http://127.0.0.1:8401")
    parser.add_argument("--model", default="local")
    given = parser.parse_args()
    os.environ[KEY_VARIABLE] = "placeholder"
    for provider in PATHS:
        with tempfile.TemporaryDirectory() as folder:
            try_protocol(Path(folder), provider, given.url, given.model)


if __name__ == "__main__":
    main()
