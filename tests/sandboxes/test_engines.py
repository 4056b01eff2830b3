"""What is asked of engines that differ from Docker's usual one."""

from types import SimpleNamespace

import pytest

from tests.sandboxes.support import RUN_CODE, SMALL
from tthe.sandboxes import containers
from tthe.sandboxes.images import Image


@pytest.mark.parametrize(
    ("podman", "rootless", "user", "owner"),
    [
        (False, False, "1000:1000", "uid=1000"),
        (False, True, "0:0", "uid=0"),
        (True, True, "0:0", "U"),
    ],
)
def test_the_guests_user_owns_the_scratch_folder(monkeypatch, podman, rootless, user, owner):
    monkeypatch.setattr(containers, "os", SimpleNamespace(getuid=lambda: 1000, getgid=lambda: 1000))
    engine = SimpleNamespace(podman=podman, rootless=rootless)
    confinement = containers._confinement(engine, RUN_CODE, SMALL, Image("id", None))
    config = confinement.host_config()
    assert (confinement.user, config["cap_drop"]) == (user, ["ALL"])
    assert owner in config["tmpfs"]["/sandbox"].split(",")
