"""Test-Time Harness Evolution: improve an agent's harness from its own traces, without labels."""

from pathlib import Path
from typing import TYPE_CHECKING

__version__ = "0.1.0"

__all__ = ["Agent", "Answer", "__version__", "evolve", "load"]

# Without symbolic links, as in a ZIP, a checkout has its top-level folders only beside this one.
if not Path(__path__[0], "pipelines").is_dir():
    __path__.append(str(Path(__path__[0]).parent))

if TYPE_CHECKING:
    from tthe.notebook import evolve
    from tthe.serving.agent import Agent, Answer, load
else:

    def __getattr__(name: str) -> object:
        """Imported on first use, so that `import tthe` and `tthe --help` stay quick."""
        if name not in __all__:
            raise AttributeError(f"module 'tthe' has no attribute {name!r}")
        if name == "evolve":
            from tthe.notebook import evolve

            return evolve
        from tthe.serving import agent

        return getattr(agent, name)
