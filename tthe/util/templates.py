"""Prompts are template files that fail on a missing variable."""

from functools import cache

import jinja2

from tthe.util.values import head_and_tail


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tthe", "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters["head_and_tail"] = head_and_tail
    return environment


def render(path: str, /, **values: object) -> str:
    """Fill the template at `path`, which is relative to the package."""
    return _environment().get_template(path).render(**values).strip()
