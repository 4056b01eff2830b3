import pyseccomp
import pytest

from tthe.sandboxes.seccomp import GUARDS, MACHINES, SYSCALLS


@pytest.mark.parametrize("machine", MACHINES)
def test_the_numbers_are_libseccomps(machine):
    architecture = getattr(pyseccomp.Arch, machine.upper())
    assert MACHINES[machine] == architecture
    for name, numbers in (SYSCALLS["free"] | SYSCALLS["guarded"]).items():
        # It gives a negative number to a call that the machine lacks.
        assert numbers.get(machine, -1) == max(-1, pyseccomp.resolve_syscall(architecture, name))


def test_a_call_is_free_or_has_a_guard():
    assert GUARDS.keys() == SYSCALLS["guarded"].keys()
    assert not GUARDS.keys() & SYSCALLS["free"].keys()
