"""The cores and GPUs that this process may use."""

import fcntl
import os
import platform
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO, NamedTuple

from firstdrop.errors import FirstdropError

_COUNT_CUDA_DEVICES = "import torch; torch.cuda.init(); print(torch.cuda.device_count())"

# Held until the process ends, however it ends.
_leases: list[IO[str]] = []


def usable_cores() -> int:
    return os.process_cpu_count() or 1


def visible_gpus() -> list[str]:
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    # A Slurm job that asked for no GPU may still see those of other jobs.
    if listed is None and "SLURM_JOB_ID" not in os.environ and shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"]
        result = subprocess.run(query, capture_output=True, text=True, check=False)
        listed = "" if result.returncode else ",".join(result.stdout.split())
    return [
        gpu.strip()
        for gpu in (listed or "").split(",")
        if gpu.strip() not in ("", "-1", "NoDevFiles")
    ]


class Card(NamedTuple):
    name: str
    total_bytes: int
    used_bytes: int


def visible_cards() -> list[Card]:
    """Those of `visible_gpus` whose memory nvidia-smi gives. It gives none for a slice of a card."""
    if not ((gpus := visible_gpus()) and shutil.which("nvidia-smi")):
        return []
    fields = "--query-gpu=index,uuid,name,memory.total,memory.used"
    query = ["nvidia-smi", fields, "--format=csv,noheader,nounits"]
    listing = subprocess.run(query, capture_output=True, text=True, check=False).stdout
    cards = {}
    for index, uuid, name, *sizes in re.findall(r"(?m)^(\d+), (\S+), (.+), (\d+), (\d+)$", listing):
        cards[index] = cards[uuid] = Card(name, *(int(size) * 2**20 for size in sizes))
    return [cards[gpu] for gpu in gpus if gpu in cards]


def describe_hardware(cards: Sequence[Card], threads: int) -> str:
    """What decides a job's speed, in words that are equal for like machines."""
    if cards:
        return f"{len(cards)} x {cards[0].name}"
    about = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", about.read_text()) if about.exists() else None
    threads = min(threads, usable_cores())
    return f"{threads} thread{'s' * (threads > 1)} of {named[1] if named else platform.machine()}"


def _try_lease(gpu: str) -> IO[str] | None:
    lock = (
        Path(tempfile.gettempdir()) / f"firstdrop-{os.getuid()}-gpu-{gpu.replace('/', '-')}"
    ).open("w")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        return None
    return lock


def _lease(count: int) -> None:
    gpus = visible_gpus()
    if "SLURM_JOB_ID" in os.environ and len(gpus) == count:
        # Slurm may number every job's own GPUs from 0, so locks would make strangers wait.
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(gpus)
        return
    while True:
        held: dict[str, IO[str]] = {}
        for gpu in gpus:
            if len(held) < count and (lock := _try_lease(gpu)):
                held[gpu] = lock
        if len(held) == count:
            _leases.extend(held.values())
            os.environ["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"
            os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(held)
            return
        for lock in held.values():
            lock.close()
        time.sleep(1)


def require_gpus(count: int, name: str) -> None:
    """Raise unless torch can use `count` GPUs. `name` is the model's, for the message."""
    if not count:
        return
    problem = f"{name} is to run on {count} GPU{'s' * (count > 1)}, but"
    instead = f"To run on the CPU, set models.{name}.gpus to 0."
    if found := len(visible_gpus()):
        # In a process of its own: once CUDA has started in this one, vLLM could no longer fork.
        command = [sys.executable, "-c", _COUNT_CUDA_DEVICES]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode:
            reason = result.stderr.strip().rpartition("Error: ")[2]
            raise FirstdropError(
                f"{problem} torch cannot use CUDA on {socket.gethostname()}: {reason}\n"
                f"Install a torch that is built for the CUDA version that nvidia-smi shows. {instead}"
            )
        found = min(found, int(result.stdout.split()[-1]))
    if found < count:
        fewer = f"Lower models.{name}.gpus if the model fits on fewer." if found else instead
        raise FirstdropError(
            f"{problem} this job has {found or 'none'} on {socket.gethostname()}. Check"
            f" CUDA_VISIBLE_DEVICES, or send it to a cluster with --profile slurm. {fewer}"
        )


def claim_gpus(count: int | None, name: str = "MODEL") -> None:
    """Hide all GPUs but `count` that no other job holds, or raise if so many cannot be used.

    None means one if there is one. Call this before CUDA starts. Snakemake counts GPUs, but does
    not say which are a job's.
    """
    if _leases:
        return
    count = min(1, len(visible_gpus())) if count is None else count
    require_gpus(count, name)
    _lease(count)
