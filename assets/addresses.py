"""Where `tthe ui` serves reports. A browser follows no link from Dagster's page to a file."""

import os

PORT = "TTHE_REPORT_PORT"
"""`tthe ui` sets it for the runs that it launches."""
DEFAULT_PORT = 3001


def report_url(name: str) -> str:
    return f"http://127.0.0.1:{os.environ.get(PORT, DEFAULT_PORT)}/{name}"
