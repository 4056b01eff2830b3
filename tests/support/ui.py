"""Starting the Dagster UI, and a browser to use it with."""

import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx2
import psutil
from playwright.sync_api import sync_playwright

QUIET_BROWSER = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
RUN = "status startTime endTime tags { key value }"
RUNS = "{ runsOrError { ... on Runs { results {" + RUN + "} } } }"
BACKFILLS = (
    "{ partitionBackfillsOrError { ... on PartitionBackfills { results { status runs {"
    + RUN
    + "} } } } }"
)


def free_ports(count):
    return [_reserved_port() for _ in range(count)]


def _reserved_port():
    """Left in TIME_WAIT: for a minute a server can name it, and no one gets it by chance."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        with socket.create_connection(address):
            listener.accept()[0].close()
    return address[1]


def until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.5)
    return value


def graphql(url, query, **variables):
    body = {"query": query, "variables": variables}
    return httpx2.post(f"{url}/graphql", json=body, timeout=120, trust_env=False).json()["data"]


@contextmanager
def dagster_ui(command, log, **options):
    """Runs `command` with a free `--port`, and yields the URL once the assets have loaded."""
    (port,) = free_ports(1)
    url = f"http://127.0.0.1:{port}"

    def is_ready():
        assert process.poll() is None, log.read_text()
        with suppress(httpx2.TransportError):
            return graphql(url, "{ assetNodes { id } }")["assetNodes"]

    with log.open("w") as output:
        process = subprocess.Popen(
            [*command, "--port", str(port)], stdout=output, stderr=output, **options
        )
    try:
        until(is_ready)
        yield url
    finally:
        _stop(process)


def _stop(process):
    with suppress(psutil.NoSuchProcess):
        family = psutil.Process(process.pid).children(recursive=True)
        os.kill(process.pid, signal.SIGTERM)
        for left in psutil.wait_procs([psutil.Process(process.pid), *family], timeout=20)[1]:
            with suppress(psutil.NoSuchProcess):
                left.kill()
    process.wait()


@contextmanager
def browser_page(width=1500, height=950):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=QUIET_BROWSER
        )
        context = browser.new_context(viewport={"width": width, "height": height})
        context.set_default_timeout(120_000)
        # Dagster's pages ask for fonts and news elsewhere.
        context.route(
            lambda url: url.startswith("http") and "//127.0.0.1" not in url, lambda r: r.abort()
        )
        yield context.new_page()
        browser.close()


def click_backfill(page, url, job, partitions, which="All"):
    """Launches a job, or with None every asset, as a user would. Returns its runs, oldest first."""
    before = len(graphql(url, BACKFILLS)["partitionBackfillsOrError"]["results"])
    page.goto(f"{url}/locations/tthe/jobs/{job}" if job else f"{url}/asset-groups")
    page.get_by_role("button", name="Materialize all").click()
    dialog = page.get_by_role("dialog")

    def is_chosen():
        # A click before the partitions' states have loaded chooses none.
        dialog.get_by_role("button", name=which, exact=True).click()
        return dialog.get_by_text(f"{partitions} partitions", exact=True).first.is_visible()

    until(is_chosen)
    dialog.get_by_role("button", name="Launch backfill").click()
    dialog.wait_for(state="hidden")
    # An open page keeps the web server busy.
    page.goto("about:blank")

    def ended():
        time.sleep(1)
        backfills = graphql(url, BACKFILLS)["partitionBackfillsOrError"]["results"]
        runs = backfills[0]["runs"] if len(backfills) > before else []
        return len(runs) >= partitions and all(run["endTime"] for run in runs) and runs

    runs = sorted(until(ended, seconds=900), key=lambda run: run["startTime"])
    return [{**run, "tags": {t["key"]: t["value"] for t in run["tags"]}} for run in runs]


def follow(page, label):
    """Clicks the link in the row of metadata that has this label, and returns the new tab."""
    row = page.get_by_role("row").filter(has=page.get_by_text(label, exact=True))
    with page.context.expect_page() as opened:
        row.get_by_role("link").first.click()
    page.close()
    return opened.value
