"""What a container may use and reach."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from docker.types import LogConfig, Mount, Ulimit

NOBODY = "65534:65534"


@dataclass(frozen=True)
class Confinement:
    """A container's limits. None has a network, a capability, or a way to gain privileges."""

    memory_mb: int = 1024
    """Includes what is written to `scratch`."""
    processes: int = 256
    """Includes threads."""
    scratch: Mapping[str, int] = field(default_factory=lambda: {"/tmp": 64})
    """Empty folders that anyone may write, held in memory, with their sizes in MB."""
    readable: tuple[Path, ...] = ()
    """Host files or folders, mounted read-only under the same paths."""
    user: str = NOBODY
    read_only: bool = True
    file_mb: int = 2048
    """The size of any one file."""

    def host_config(self) -> dict[str, Any]:
        file_bytes = self.file_mb * 2**20
        return {
            "network_mode": "none",
            "cap_drop": ["ALL"],
            "security_opt": ["no-new-privileges"],
            "read_only": self.read_only,
            "mem_limit": f"{self.memory_mb}m",
            "memswap_limit": f"{self.memory_mb}m",
            "pids_limit": self.processes,
            "tmpfs": {
                folder: f"size={mb}m,mode=1777,exec,nosuid,nodev"
                for folder, mb in self.scratch.items()
            },
            "mounts": [
                Mount(str(path), str(path), type="bind", read_only=True) for path in self.readable
            ],
            "ulimits": [
                Ulimit(name="core", soft=0, hard=0),
                Ulimit(name="fsize", soft=file_bytes, hard=file_bytes),
            ],
            # Otherwise the engine would copy all output to the host's disk.
            "log_config": LogConfig(type="none"),
            "auto_remove": True,
        }
