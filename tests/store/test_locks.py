import subprocess
import sys
import weakref

from tthe.home import Home
from tthe.store.locks import local_coordination

IS_ALIVE = """
import sys
from tthe.home import Home
from tthe.store.locks import local_coordination
print(local_coordination(Home.from_environment()).is_alive(sys.argv[1]))"""


def test_locks_that_are_taken_while_an_earlier_user_is_collected_stay_held():
    home, opened = Home.from_environment(), []
    earlier = local_coordination(home)
    # The newest finalizer runs first, where another thread might: before the file is closed.
    weakref.finalize(earlier, lambda: opened.append(local_coordination(home)))
    del earlier

    (later,) = opened
    command = [sys.executable, "-c", IS_ALIVE, later.holder]
    assert subprocess.check_output(command, text=True) == "True\n"
