"""The interpreter's `-c` argument: loads the modules that the host sends, and runs the warden."""

import json
import os
import sys


def boot() -> None:
    sys.path[:] = [entry for entry in sys.path if entry]
    # The host sends nothing more until the warden has answered, so this cannot read too far.
    with os.fdopen(0, "rb", closefd=False) as host:
        plan = json.loads(host.readline())
    for name, source in plan.pop("modules"):
        module = sys.modules[name] = type(sys)(name)
        exec(compile(source, f"<{name}>", "exec"), vars(module))
    for name in [name for name in sys.modules if name.startswith("tthe.")]:
        del sys.modules[name]
    module.main(plan)


if __name__ == "__main__":
    boot()
