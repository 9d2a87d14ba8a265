"""This finds the cores and memory that we may use. A container or Slurm may allow far less than the machine has."""

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

_CGROUPS = Path("/sys/fs/cgroup")
_OWN_GROUPS = Path("/proc/self/cgroup")


@cache
def cores() -> int:
    from loky import cpu_count  # It heeds the process's affinity, and a container's quota.

    return int(min(cpu_count(), _number(os.environ.get("SLURM_CPUS_PER_TASK"))))


def free_memory() -> float:
    """Return the bytes that this process may still allocate."""
    allowed = min([_number(os.environ.get("SLURM_MEM_PER_NODE")) * 2**20, *_group_limits()])
    return min(psutil.virtual_memory().available, allowed - psutil.Process().memory_info().rss)


def _group_limits() -> list[float]:
    """Return the memory limits of this process's cgroups and their parents, for cgroups v2 and v1."""
    limits = []
    with suppress(OSError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            name = {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controllers)
            own = Path(group.lstrip("/"))
            files = [_CGROUPS / controllers / folder / name for folder in (own, *own.parents)] if name else []
            limits += [_number(file.read_text()) for file in files if file.is_file()]
    return limits


def _number(text: str | None) -> float:
    """Parse a limit. Anything but a positive number means that there is none."""
    return (int(text) if text and text.strip().isdigit() else 0) or math.inf
