import tomllib
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.reference
@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("bird*.toml")), ids=lambda path: path.stem)
def test_the_examples_name_the_files_that_bird_publishes(example, reference_data):
    tasks = tomllib.loads(example.read_text())["tasks"]
    assert (reference_data / tasks["path"]).is_file()
    assert (reference_data / tasks["databases"]).is_dir()
