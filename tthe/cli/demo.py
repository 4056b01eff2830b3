"""`demo`."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tthe.cli.common import AsJson, Overrides, emit, experiment_from, progress
from tthe.cli.run import show_forecast
from tthe.errors import BadInput
from tthe.util.formatting import percent

if TYPE_CHECKING:
    from tthe.home import Home

DEMO = Path(__file__).parents[1] / "demo"
RECORDING = DEMO / "recording.jsonl"
REPLAY = [
    "name=demo",
    "model.provider=replay",
    f"model.recording={RECORDING}",
    "model.name=recorded",
]
RECORDED = (
    "This demo replays a recorded run. The solver's replies are SmolLM2-360M's, and the teacher's "
    "are model-written. The sandbox, the gates, the judge's sums and the scoring run for real."
)
PUBLISHED_SOLVER = "HuggingFaceTB/SmolLM2-360M-Instruct-GGUF:Q8_0"
LOCAL_KEY = "TTHE_DEMO_KEY"
SLOTS = 4


def demo(
    live: Annotated[bool, typer.Option("--live", help="Ask a real model, with your key.")] = False,
    local: Annotated[
        bool, typer.Option("--local", help="Then try both harnesses on llama.cpp's SmolLM2.")
    ] = False,
    gguf: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For --local. Default: download it.")
    ] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Run the bundled experiment offline, on recorded replies."""
    from tthe.home import Home
    from tthe.pipelines.run import run

    if live and (local or gguf):
        raise BadInput("Give either --live or --local.")
    server = _server_command(gguf) if local or gguf else None
    settings = experiment_from(
        DEMO, [*(["name=demo-live"] if live else REPLAY), *(overrides or ())]
    )
    # The experiment's folder is the package's, which every home shares.
    home, notes = Home.from_environment(), [] if live else [RECORDED]
    for note in notes:
        progress(note)
    summary = run(settings, home, progress, before_spending=show_forecast if live else None)
    from tthe.report.terminal import after_run

    document, text = after_run(home, settings, settings.name)
    document["notes"] += notes
    if server:
        harnesses = [summary.batches[0].incoming, summary.in_service]
        with _serving(server) as url:
            seed, evolved = _scores_afresh(home, url, harnesses, overrides or ())
        document["local"] = {"seed": seed, "evolved": evolved}
        text += (
            f"\n\nOn the solver served here, the seed scores {percent(seed)} and the evolved "
            f"harness {percent(evolved)}. It was evolved on these tasks, so expect less on others."
        )
    emit(as_json, document, lambda: text)


def _server_command(gguf: Path | None) -> list[str]:
    if (program := shutil.which("llama-server")) is None:
        raise BadInput("--local needs llama.cpp's `llama-server` on the PATH. Install llama.cpp.")
    if gguf and not gguf.is_file():
        raise BadInput(f"{gguf} is not a file.")
    model = ["--model", str(gguf)] if gguf else ["--hf-repo", PUBLISHED_SOLVER]
    sizes = ["--parallel", str(SLOTS), "--ctx-size", str(4096 * SLOTS)]
    return [program, *model, *sizes, "--temp", "0", "--host", "127.0.0.1"]


@contextmanager
def _serving(command: Sequence[str]) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    progress("Starting llama-server. Its first start may download 390 MB.")
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen([*command, "--port", str(port)], stdout=log, stderr=log) as server,
    ):
        try:
            while not _is_ready(port):
                if server.poll() is not None:
                    log.seek(0)
                    words = log.read().decode(errors="replace").strip()[-500:]
                    raise BadInput(f"llama-server ended. Name a model with --gguf FILE.\n{words}")
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def _is_ready(port: int) -> bool:
    from http.client import HTTPConnection

    with suppress(OSError), closing(HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


def _scores_afresh(
    home: "Home", url: str, harnesses: Sequence[str], overrides: Sequence[str]
) -> list[float | None]:
    """In a home of its own, so that no reply of an earlier try is reused."""
    from tthe.cli.answers import solved
    from tthe.domains.loading import load_tasks
    from tthe.harness.stored import get_harness
    from tthe.home import Home
    from tthe.runs.session import open_session
    from tthe.scoring.labels import mean
    from tthe.store.store import Store

    solver = ["provider=openai", "name=smollm2", f"base_url={url}", f"concurrency={SLOTS}"]
    # The client wants a key, and no real one should go to this server.
    os.environ[LOCAL_KEY] = "none"
    solver.append(f"api_key_env={LOCAL_KEY}")
    settings = experiment_from(DEMO, [*overrides, *(f"model.{line}" for line in solver)])
    with (
        tempfile.TemporaryDirectory(prefix="tthe-demo-") as scratch,
        open_session(settings, Home(Path(scratch)), progress) as session,
    ):
        tasks, store = load_tasks(session.domain), Store(home.store)
        graded = (solved(session, get_harness(store, key), tasks)[0] for key in harnesses)
        return [mean(grade for _, grade in pairs) for pairs in graded]
