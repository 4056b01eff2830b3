"""Interpreter settings for processes that tthe owns. A program that embeds tthe keeps its own."""

import atexit
import gc
import sys


def favour_waiting_threads() -> None:
    """Keep imports and bookkeeping from holding up the threads that talk to the model.

    A solve gives up the interpreter lock at each of its many system calls, and by default then
    waits 5 ms behind any thread that computes. Collections stop every thread, and the libraries'
    million objects make them long.
    """
    sys.setswitchinterval(0.0002)
    gc.set_threshold(100_000, 20, 20)
    # Spares the last collection, which takes over a second and frees nothing that matters.
    atexit.register(gc.freeze)
