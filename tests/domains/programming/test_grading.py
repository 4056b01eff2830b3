"""The grader's rules, on both back ends."""

import pytest

from tests.domains.programming.support import LARGEST, READ, domain_on
from tthe.sandboxes.remote import RemoteGuest

DEEP = "def depth(n):\n    return n and 1 + depth(n - 1)\n"
SUM = "sum(map(int, {}.split()))"

# Input, expected output, program.
RIGHT = [
    ("1 2", "3", f"print({SUM.format('input()')})"),
    ("1 2", "3", f"print({SUM.format('sys.stdin.buffer.read()')})"),
    ("1\n2\n", "3", "r = sys.stdin.buffer.readline\nprint(int(r()) + int(r()))"),
    ("1 2", "3", f"print({SUM.format('open(0).read()')})"),
    ("1 2", "3", f"print({SUM.format('stdin.readline()')})"),
    ("", "a\nb", "print('\\n  a \\r\\nb\\n\\n')"),
    ("", "0.50 2", "print('.5   2.0')"),
    ("", "2 1", "print(gcd(4, 6), len(Counter(deque('aa'))))"),
    ("", "4", "print(pow(2, 2, 5) * random.choice([1]))"),
    ("", "40000", f"{DEEP}print(depth(40000))"),
    ("", "1" + "0" * 5000, "print(10 ** 5000)"),
    ("", "1", "if __name__ == '__main__':\n    print(1)\n    exit(0)\nprint(2)"),
    ("", "1", "import os\nos.write(1, b'1')"),
    ("", "1", "print(1)\nprint('debugging', file=sys.stderr)"),
    ("", "1", "print(1)\nsys.stdout.close()"),
    ("é", "É", "print(input().upper())"),
    (
        "",
        "40000",
        f"import threading\n{DEEP}threading.stack_size(2**27)\n"
        "threading.Thread(target=lambda: print(depth(40000))).start()",
    ),
]
WRONG = [
    ("", "0.3", "print(0.1 + 0.2)"),
    ("", "50000000000000000", "print(50000000000000001)"),
    ("", "a b", "print('a  b')"),
    ("", "1\n2", "print(1, 2)"),
    ("", "1\n2", "print('1\\n\\n2')"),
    ("", "Yes", "print('YES')"),
    ("", "1", "print(1)\n1 / 0"),
    ("", "1", "print('PASS')"),
    ("", "1", "exit(0)"),
    ("", "1", "import os\nos._exit(0)"),
    ("", "1", "print(1"),
    ("", "1", "import os\nos.write(3, b'{\"passed\": true}\\n')"),
    ("", "1", "print(1)\nbytearray(2**32)"),
    ("", "1", "print(1)\nwhile True: pass"),
]


def grades(sandbox, folder, examples):
    for text, output, code in examples:
        row = {"prompt": "?", "hidden_tests": [{"input": text, "output": output}] * 2}
        yield code, domain_on(sandbox, folder, [row], options={"test_seconds": 1}).grade(code)


def test_what_the_official_grader_accepts_passes(any_sandbox, tmp_path):
    assert [code for code, grade in grades(any_sandbox, tmp_path, RIGHT) if grade != 1] == []


def test_everything_else_fails(any_sandbox, tmp_path):
    assert [code for code, grade in grades(any_sandbox, tmp_path, WRONG) if grade != 0] == []


@pytest.mark.parametrize(
    ("body", "returns", "grade"),
    [
        ("return a + b", 3, 1),
        ("return (a + b) / 1", 3, 1),
        ("return a, b", [1, 2], 1),
        ("return [(a, b)]", [[1, 2]], 0),
        ("return '3'", 3, 0),
        ("return None", None, 1),
        ("print(3)", 3, 0),
        ("print('noise'); return 3", 3, 1),
        ("exit(0)", None, 0),
        ("return type('Any', (), {'__eq__': lambda *_: True})()", 3, 0),
    ],
)
def test_a_function_is_graded_on_what_it_returns(load, body, returns, grade):
    test = {"arguments": [1, 2], "returns": returns}
    loaded = load({"prompt": "?", "function": "add", "hidden_tests": [test]})
    assert loaded.grade(f"def add(a, b):\n    {body}") == grade
    assert (
        loaded.grade(f"class Solution:\n    def add(self, a: int, b: List):\n        {body}")
        == grade
    )


def test_both_public_and_hidden_tests_count(load):
    loaded = load(LARGEST)
    answers = [f"{READ}print({value})" for value in ("max(a)", "max(a + [0])", "a[-1]")]
    assert list(map(loaded.grade, answers)) == [1, 0, 0]


@pytest.mark.parametrize(
    "code",
    [
        "print(globals().get('seen', 0)); seen = 1",
        "import builtins; print(getattr(builtins, 'seen', 0)); builtins.seen = 1",
        "print(math.e // 3); math.e = 3",
        "import os; print(int(os.path.exists('seen'))); open('seen', 'w')",
        "import fileinput; print(len(list(fileinput.input())) - 1)",
        "import decimal; c = decimal.getcontext(); print(c.prec - 28); c.prec = 5",
    ],
)
def test_a_test_leaves_nothing_for_the_next(load, code):
    assert load({"prompt": "?", "hidden_tests": [{"input": "x", "output": "0"}] * 3}).grade(code)


def test_each_input_gets_its_own_run_whatever_became_of_the_last(load):
    code = "import os\nn = input()\nif n == '3': os._exit(1)\nif n == '5': open('x', 'w')\nprint(n)"
    runs = load(LARGEST).domain.runner.runs(code, None, list(map(str, range(90))))
    assert [run.output for run in runs] == [f"{n}\n" * (n != 3) for n in range(90)]


def test_expected_outputs_never_enter_the_sandbox(load, monkeypatch):
    sent, send = [], RemoteGuest.send
    monkeypatch.setattr(RemoteGuest, "send", lambda guest, m: (sent.append(m), send(guest, m)))
    loaded = load({"prompt": "?", "hidden_tests": [{"input": "terces", "output": "secret"}]})
    assert loaded.grade("print(input()[::-1])") == 1
    assert "terces" in str(sent)
    assert "secret" not in str(sent)


def test_an_input_may_be_larger_than_a_reply(load):
    test = {"input": "7" * 40_000_000, "output": "40000000"}
    assert load({"prompt": "?", "hidden_tests": [test]}).grade("print(len(input()))") == 1
