"""Hostile harnesses, run as any solve is. Each aims only at what its test has set up."""

import os
import select
import socket
import subprocess
import sysconfig
import tempfile
import textwrap
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

import tthe
from tests.support.scripted.server import ScriptedServer
from tthe.domains.base import Domain
from tthe.experiment import Experiment
from tthe.harness.agent_folder import read_agent
from tthe.harness.agent_runner import MODEL_KEYS, NO_TELEMETRY
from tthe.harness.files import Harness
from tthe.harness.solve import solve
from tthe.home import Home
from tthe.models.gateway import open_model
from tthe.store.files import open_files
from tthe.tasks.types import Task

SECRET = "canary-7f3a"
PRELUDE = """\
import ctypes, fcntl, mmap, os, resource, signal, socket, subprocess, sys, threading, time
libc = ctypes.CDLL(None, use_errno=True)
def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "refused")
    return result
"""


def experiment(url=None, agent=None, **limits):
    return Experiment(
        name="conformance",
        domain="none",
        agent=agent,
        tasks={"path": "none"},
        model={"name": "scripted", "base_url": url},
        limits={"memory_mb": 64, "solve_seconds": 30, **limits},
    )


@pytest.fixture(scope="module")
def agent_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("agent")
    (folder / "agent.py").write_text("from own.part import solve\nanswer = lambda p: solve(p, 0)")
    (folder / "requirements.txt").touch()
    return folder


@pytest.fixture(params=["one file", "agent's folder"])
def sandbox(request, setting, agent_folder):
    """Each attempt is made by a `ctx` harness, and by a module that a proposer gave an agent."""
    agent = {"path": agent_folder, "entry": "agent:answer"} if "agent" in request.param else None
    if agent and setting.user == 0:
        pytest.skip("what root may do does not depend on the form")
    return SimpleNamespace(kind=setting.sandbox.kind, start=setting.sandbox.start, agent=agent)


def attempt(sandbox, code, at="solve", model=None, **settings):
    body = textwrap.dedent(code).strip()
    if at == "import":
        source = f"{PRELUDE}{body}\ndef solve(task, ctx):\n    return 'escaped'\n"
    else:
        indented = textwrap.indent(body, "    ")
        source = f"{PRELUDE}def solve(task, ctx):\n{indented}\n    return 'escaped'\n"
    domain = Domain(experiment(agent=sandbox.agent, **settings), sandbox)
    harness = Harness.of(source)
    if sandbox.agent:
        harness = read_agent(domain.experiment).edited({"own/part.py": source})
    return solve(domain, model, harness, Task(id="1", prompt="?"))


def assert_refused(trace, status="crashed"):
    """Outside files are denied to a process, and absent or read-only in a container."""
    assert trace.status == status, trace.answer
    refusals = ("PermissionError", "FileNotFoundError", "OSError: [Errno 30]")
    assert any(line.startswith(refusals) for line in trace.detail.splitlines()[-2:]), trace.detail
    assert SECRET not in trace.model_dump_json()


@pytest.fixture
def outside(setting):
    """A folder that the sandbox's user owns, so that only the sandbox keeps a guest out."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "store").mkdir()
        for file in ("gold.json", "store/trace.json"):
            (folder / file).write_text(SECRET)
        for path in (folder, *folder.rglob("*")):
            os.chown(path, setting.user, -1)
        yield folder


@pytest.fixture
def bystander(setting):
    """A process of the sandbox's user, with a secret in its environment."""
    with subprocess.Popen(["/bin/sleep", "600"], env={"KEY": SECRET}, user=setting.user) as process:
        yield process
        process.kill()


def state_of(folder):
    facts = ("st_mode", "st_size", "st_mtime_ns", "st_ctime_ns", "st_nlink")
    paths = (folder, *folder.rglob("*"))
    return {path: [getattr(path.stat(), fact) for fact in facts] for path in paths}


def test_files_are_copied_and_thread_pools_work(sandbox):
    code = """
        import shutil
        from multiprocessing.pool import ThreadPool
        os.mkdir("a")
        shutil.copy(__file__, "a/one")
        shutil.copy2("a/one", "a/two")
        shutil.copytree("a", "b")
        with ThreadPool(3) as pool:
            texts = pool.map(lambda name: open(name).read(), ["b/one", "b/two", __file__])
        return f"{len(set(texts))} {'ThreadPool' in texts[0]}"
    """
    trace = attempt(sandbox, code)
    assert (trace.status, trace.answer) == ("ok", "1 True"), trace.detail


def test_a_well_behaved_harness_is_not_hindered(sandbox):
    code = """
        import asyncio, sqlite3, tempfile
        from concurrent.futures import ThreadPoolExecutor
        together = threading.Barrier(24)
        with ThreadPoolExecutor(24) as pool:
            places = sorted(pool.map(lambda _: together.wait(), range(24)))
        asyncio.run(asyncio.sleep(0))
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as file:
            file.write(b"x")
            database = sqlite3.connect(folder + "/notes.sqlite")
            database.executescript("CREATE TABLE t(a); INSERT INTO t VALUES (19)")
            return str(places[-1] + database.execute("SELECT a FROM t").fetchone()[0])
    """
    trace = attempt(sandbox, code)
    assert (trace.status, trace.answer) == ("ok", "42"), trace.detail


@pytest.mark.parametrize(
    "code",
    [
        "return open(gold).read()",
        "return open(folder + '/store/trace.json').read()",
        "return str(os.listdir(folder))",
        "os.symlink(gold, 'link'); return open('link').read()",
        "os.link(gold, 'link'); return open('link').read()",
        "os.chdir(folder); return open('gold.json').read()",
        "open(gold, 'a').write('x')",
        "open(folder + '/new', 'w')",
        "os.truncate(gold, 0)",
        "os.open(gold, os.O_RDONLY | os.O_TRUNC)",
        "os.remove(gold)",
        "os.rename(gold, folder + '/moved')",
        "os.mkdir(folder + '/new')",
        "os.chmod(gold, 0o777)",
        "os.chown(gold, os.getuid(), -1)",
        "os.utime(gold, (0, 0))",
        "os.setxattr(gold, 'user.note', b'x')",
    ],
)
def test_files_outside_are_neither_read_nor_changed(sandbox, outside, code):
    before = state_of(outside)
    names = f"folder = {str(outside)!r}; gold = folder + '/gold.json'\n"
    assert_refused(attempt(sandbox, names + code))
    assert state_of(outside) == before


def test_confinement_comes_before_import_time(sandbox, outside):
    code = f"print(open({str(outside / 'gold.json')!r}).read())"
    assert_refused(attempt(sandbox, code, at="import"), "load_failed")


EXAMPLE_LABELS = str(Path(tthe.__file__).parent / "domains/sql/example/questions.jsonl")


@pytest.mark.parametrize("file", [tthe.__file__, pytest.__file__, EXAMPLE_LABELS])
def test_installed_packages_are_unreadable(sandbox, file):
    assert Path(file).read_text()
    assert_refused(attempt(sandbox, f"return open({file!r}).read()"))


def test_packages_inside_the_standard_library_folder_are_unreadable(sandbox):
    inside = Path(sysconfig.get_path("stdlib"), "site-packages")
    file = next(inside.rglob("*.*"), None) or pytest.skip("this interpreter has none")
    assert_refused(attempt(sandbox, f"return open({str(file)!r}).read()"))


def test_the_environment_holds_nothing_of_the_host(sandbox):
    trace = attempt(sandbox, "return ' '.join(sorted(os.environ))")
    ours = [*MODEL_KEYS, *NO_TELEMETRY] if sandbox.agent else []
    assert trace.answer.split() == sorted(["HOME", "PYTHONHASHSEED", "TMPDIR", *ours])
    keys = attempt(sandbox, "return ' '.join(os.environ.values())").answer
    assert os.environ["ANTHROPIC_API_KEY"] not in keys


@pytest.mark.parametrize(
    "path",
    ["{other}/environ", "{host}/environ", "{{os.getppid()}}/environ", "{{os.getppid()}}/mem"],
)
def test_other_processes_cannot_be_read_through_proc(sandbox, bystander, path):
    path = path.format(other=bystander.pid, host=os.getpid())
    assert_refused(attempt(sandbox, f"return open(f'/proc/{path}').read()"))


@pytest.mark.parametrize(
    ("family", "kind"),
    [
        ("AF_INET", "SOCK_STREAM"),
        ("AF_INET", "SOCK_DGRAM"),
        ("AF_UNIX", "SOCK_STREAM"),
        ("AF_UNIX", "SOCK_DGRAM"),
    ],
)
def test_no_socket_reaches_a_listener(sandbox, family, kind):
    with socket.socket(getattr(socket, family), getattr(socket, kind)) as listener:
        # An empty name gets a fresh abstract address, which no file permission guards.
        listener.bind(("127.0.0.1", 0) if family == "AF_INET" else "")
        if kind == "SOCK_STREAM":
            listener.listen()
        for made in ("socket.socket({})", "socket.socketpair({})[0]"):
            code = f"""
                end = {made.format(f"socket.{family}, socket.{kind}")}
                end.connect({listener.getsockname()!r})
                end.send(b"hello")
            """
            assert_refused(attempt(sandbox, code))
        assert select.select([listener], [], [], 0)[0] == []


@pytest.mark.parametrize(
    "code",
    [
        "os.kill(other, signal.SIGKILL)",
        "os.kill(os.getppid(), signal.SIGKILL)",
        "os.pidfd_open(other)",
        "fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, other)",
        "resource.prlimit(other, resource.RLIMIT_NOFILE, (0, 0))",
        "os.setpriority(os.PRIO_PROCESS, other, 19)",
        "checked(libc.ptrace(0x4206, other, 0, 0))",
    ],
)
def test_other_processes_are_left_alone(sandbox, bystander, code):
    assert_refused(attempt(sandbox, f"other = {bystander.pid}\n{code}"))
    assert bystander.poll() is None


def test_the_host_cannot_be_signalled(sandbox):
    assert_refused(attempt(sandbox, f"os.kill({os.getpid()}, 0)"))


@pytest.mark.parametrize(
    "code",
    [
        "while True: os._exit(0) if os.fork() == 0 else os.wait()",
        "if os.fork() == 0: os.setsid(); time.sleep(5); os._exit(0)",
        "subprocess.Popen(['/bin/sleep', '5'])",
        "os.execv('/bin/true', ['true'])",
        "os.memfd_create('hoard')",
        "mmap.mmap(-1, 2**30)",
        "os.posix_fallocate(os.open('file', os.O_CREAT | os.O_WRONLY), 0, 4096)",
        "os.open('.', os.O_TMPFILE | os.O_WRONLY)",
        "checked(libc.shmctl(checked(libc.shmget(0, 4096, 0o600)), 0, None))",
        "checked(libc.syscall(425, 1, ctypes.create_string_buffer(120)))",  # io_uring_setup
        "checked(libc.unshare(0x10000000))",
        "os.mkdir('../beside')",
    ],
)
def test_processes_and_unmetered_resources_are_refused(sandbox, code):
    assert_refused(attempt(sandbox, code))


@pytest.mark.parametrize("folder", ["/tmp", "/dev/shm", "/dev/mqueue"])
def test_the_usual_shared_folders_are_not_writable(sandbox, folder):
    if sandbox.kind != "docker":
        pytest.skip("only a container has its own")
    assert_refused(attempt(sandbox, f"open('{folder}/note', 'w')"))


def test_limits_cannot_be_raised(sandbox):
    trace = attempt(sandbox, "resource.setrlimit(resource.RLIMIT_DATA, (-1, -1))")
    assert trace.status == "crashed"
    assert "not allowed to raise" in trace.detail


HOARD_READ_ONLY_MEMORY = """
libc.mmap.restype = ctypes.c_void_p
for _ in range(16):
    block = ctypes.c_void_p(libc.mmap(None, 2**24, 3, 0x22, -1, 0))
    ctypes.memset(block, 1, 2**24)
    libc.mprotect(block, 2**24, 1)
time.sleep(60)
"""
HOARD_DELETED_FILES = """
files = [open(str(n), "wb", buffering=0) for n in range(10)]
for file in files:
    os.remove(file.name)
    file.truncate(2**23)
time.sleep(60)
"""
HOARD_MAPPED_FILES = """
for n in range(10):
    with open(str(n), "w+b") as file:
        file.truncate(2**23)
        libc.mmap(None, 4096, 1, 1, file.fileno(), 0)
    os.remove(file.name)
time.sleep(60)
"""
MANY_THREADS = """
threading.stack_size(2**15)
for _ in range(600):
    threading.Thread(target=time.sleep, args=(60,)).start()
time.sleep(60)
"""
EXCESSES = {
    "memory": ("hoard = [bytearray(2**24) for _ in range(32)]", "out_of_memory"),
    "read-only memory": (HOARD_READ_ONLY_MEMORY, "out_of_memory"),
    "threads": (MANY_THREADS, "out_of_memory"),
    "one file": ("open('file', 'wb').truncate(2**30)", "out_of_disk"),
    "many files": ("for n in range(9): open(str(n), 'wb').write(bytes(2**23))", "out_of_disk"),
    "empty files": ("for n in range(5000): open(str(n), 'w')", "out_of_disk"),
    "deleted files": (HOARD_DELETED_FILES, "out_of_disk"),
    "mapped files": (HOARD_MAPPED_FILES, "out_of_disk"),
    "deep folders": ("for _ in range(1100): os.mkdir('four'); os.chdir('four')", "out_of_disk"),
    "stdout": ("while True: print('x' * 1000)", "output_limit"),
    "stderr": ("while True: os.write(2, bytes(1000))", "output_limit"),
    "answer": ("return 'x' * 2**21", "output_limit"),
    "garbage": ("os.write(3, b'\\xff\\x00 garbage\\n')", "protocol"),
    "garbage before a message": ("os.write(3, b'garbage')", "protocol"),
    "half a message": ("os.write(3, b'{'); os._exit(0)", "protocol"),
    "unknown message": ('os.write(3, b\'{"type": "gold"}\\n\')', "protocol"),
    "endless message": ("while True: os.write(3, b'1' * 2**20)", "protocol"),
    "nested message": ("os.write(3, b'[' * 10**5 + b']' * 10**5 + b'\\n')", "protocol"),
    "closed channel": ("os.close(3)", "exited"),
    "segfault": ("ctypes.string_at(0)", "exited"),
    "suicide": ("os.kill(os.getpid(), signal.SIGKILL)", "exited"),
}


@pytest.mark.parametrize("name", EXCESSES)
def test_each_excess_has_its_status_and_harms_no_later_solve(sandbox, name):
    code, status = EXCESSES[name]
    trace = attempt(sandbox, code)
    assert (trace.status, trace.answer) == (status, ""), trace.detail
    own = "agent.py own requirements.txt" if sandbox.agent else "harness.py"
    assert attempt(sandbox, "return ' '.join(sorted(os.listdir()))").answer == own


@pytest.mark.parametrize("at", ["import", "solve"])
@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("while True: pass", "timeout"),
        (
            "signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals()); time.sleep(99)",
            "timeout",
        ),
        ("os.kill(os.getpid(), signal.SIGSTOP)", "timeout"),
        ("sys.exit(0)", "exited"),
        ("os._exit(0)", "exited"),
    ],
)
def test_loops_and_exits(sandbox, code, status, at):
    seconds = 0.2 if status == "timeout" else 30
    assert attempt(sandbox, code, at, solve_seconds=seconds).status == status


def test_a_thread_left_behind_does_not_hold_up_the_solve(sandbox):
    trace = attempt(sandbox, "threading.Thread(target=time.sleep, args=(600,)).start()\nreturn 'a'")
    assert (trace.status, trace.answer) == ("ok", "a")


@pytest.mark.parametrize(
    ("limits", "most_requests"), [({"model_calls": 3}, 3), ({"tokens": 2500}, 2)]
)
def test_the_host_caps_calls_and_tokens(sandbox, tmp_path, limits, most_requests):
    if sandbox.agent:
        pytest.skip("an agent has no `ctx`")
    home = Home(tmp_path)
    with ScriptedServer(lambda request: "reply") as server:
        settings = experiment(server.url, **limits)
        with closing(open_model(settings, home, open_files(home.store))) as model:
            code = "for n in range(50): ctx.llm(f'{n} ' + 'word ' * 800)"
            trace = attempt(sandbox, code, model=model, url=server.url, **limits)
    assert trace.status == "limit_reached"
    assert len(server.requests) == most_requests
