"""PostgreSQL, Redis, an S3 server and workers, all private and on loopback."""

import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx2
import psutil
import psycopg

from tests.support.running import command
from tests.support.ui import free_ports, until

PASSWORD = "dummy-password-for-tests"
"""Of all three servers, so that one search finds a leak of any."""
BUCKET = "studies"


def postgres_programs():
    installed = [shutil.which("initdb"), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    return next((Path(path).resolve().parent for path in installed if path), None)


def kill(process):
    """`kill -9` of a process and all that it started."""
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(process.pid)
        for member in [root, *root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


@contextmanager
def running(arguments, log, is_ready, **options):
    def ready():
        assert process.poll() is None, log.read_text()
        with suppress(OSError, psycopg.OperationalError):
            return is_ready()

    with log.open("w") as output:
        process = subprocess.Popen(
            list(map(str, arguments)), stdout=output, stderr=output, **options
        )
    try:
        until(ready)
        yield process
    finally:
        if process.poll() is None:
            kill(process)


@contextmanager
def postgres():
    """Yields the URL of a database."""
    programs, (port,) = postgres_programs(), free_ports(1)
    user = "nobody" if os.geteuid() == 0 else None  # The server refuses to run as root.
    url = f"postgresql://tthe:{PASSWORD}@127.0.0.1:{port}/postgres"
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        (secret := Path(folder, "password")).write_text(PASSWORD)
        data, as_user = ["-D", f"{folder}/data"], {"user": user, "cwd": "/"}
        access = ["-U", "tthe", "-A", "scram-sha-256", f"--pwfile={secret}"]
        creation = [programs / "initdb", *data, *access, "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(creation, check=True, stdout=subprocess.DEVNULL, **as_user)
        server = [programs / "postgres", *data, "-h", "127.0.0.1", "-p", port, "-k", "", "-F"]
        log = Path(folder, "log")
        with running(server, log, lambda: not psycopg.connect(url).close(), **as_user) as process:
            try:
                yield url
            finally:
                process.send_signal(signal.SIGQUIT)  # It then frees its shared memory.
                process.wait()


@contextmanager
def redis(folder):
    (port,), log = free_ports(1), folder / "redis.log"
    settings = ["--bind", "127.0.0.1", "--port", port, "--save", "", "--requirepass", PASSWORD]
    with running(["redis-server", *settings], log, lambda: "Ready" in log.read_text(), cwd=folder):
        yield f"redis://:{PASSWORD}@127.0.0.1:{port}/0"


@contextmanager
def s3(folder, **more):
    """SeaweedFS, with one bucket. Yields the variables that lead to it."""
    import s3fs

    names = [
        f"{part}.port{end}" for part in ("s3", "master", "volume", "filer") for end in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    url = f"http://127.0.0.1:{ports['s3.port']}"
    keys = {"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": PASSWORD}
    (folder / "s3").mkdir()
    flags = {
        **ports,
        **more,
        "dir": "s3",
        "ip": "127.0.0.1",
        "s3.port.iceberg": 0,
        "s3.localSocket": "s3.sock",
        "filer.localSocket": "filer.sock",
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 256,
        "volume.max": 32,
    }

    def has_bucket():
        socket.create_connection(("127.0.0.1", ports["s3.port"])).close()
        client = s3fs.S3FileSystem(key="dummy", secret=PASSWORD, endpoint_url=url)
        client.mkdirs(BUCKET, exist_ok=True)
        return client.pipe_file(f"{BUCKET}/ready", b"yes")

    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    server = ["weed", "server", "-s3", *(f"-{name}={value}" for name, value in flags.items())]
    with running(server, folder / "s3.log", has_bucket, cwd=folder, env=os.environ | keys):
        yield {
            "AWS_ENDPOINT_URL": url,
            **keys,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }


def s3_requests(port):
    """By kind, from a server that was started with this `metricsPort`."""
    text = httpx2.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).text
    counts = Counter()
    for kind, count in re.findall(r's3_request_total{.*type="(\w+)"} (\d+)', text):
        counts[kind] += int(count)
    return counts


def new_database(url, name):
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f'CREATE DATABASE "{name}"')
    return f"{url.rpartition('/')[0]}/{name}"


def hiding(folder):
    """A command prefix under which `folder` is empty. There is none without mount namespaces."""
    script = 'mount -t tmpfs -o size=1m none "$0" && exec "$@"'
    prefix = ["unshare", "--mount", "sh", "-c", script, str(folder)]
    works = shutil.which("unshare") and not subprocess.run([*prefix, "true"]).returncode
    return prefix if works else []


@contextmanager
def workers(homes, variables, prefix=(), slots=1):
    """One for each home, which is also its working folder and holds its log."""
    with ExitStack() as started:
        processes = []
        for home in homes:
            home.mkdir(exist_ok=True)
            own = {**os.environ, **variables, "TTHE_HOME": str(home), "C_FORCE_ROOT": "1"}
            arguments = [*prefix, *command("worker", "--slots", slots)]
            start = running(arguments, home / "log", lambda: True, env=own, cwd=home)
            processes.append(started.enter_context(start))

        def is_ready(home, process):
            assert process.poll() is None, (home / "log").read_text()
            return "is ready" in (home / "log").read_text()

        until(lambda: all(map(is_ready, homes, processes)))
        yield processes
