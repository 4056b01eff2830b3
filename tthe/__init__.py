"""Test-Time Harness Evolution: improve an agent's harness from its own traces, without labels."""

from typing import TYPE_CHECKING

__version__ = "0.1.0"

__all__ = ["Agent", "Answer", "__version__", "load"]

if TYPE_CHECKING:
    from tthe.serving.agent import Agent, Answer, load
else:

    def __getattr__(name: str) -> object:
        """Imported on first use, so that `import tthe` and `tthe --help` stay quick."""
        if name not in __all__:
            raise AttributeError(f"module 'tthe' has no attribute {name!r}")
        from tthe.serving import agent

        return getattr(agent, name)
