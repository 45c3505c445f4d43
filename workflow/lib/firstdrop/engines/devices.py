"""The cores and GPUs that this process may use."""

import fcntl
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import IO

# Held until the process ends, however it ends.
_leases: list[IO[str]] = []


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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


def claim_gpus(count: int | None) -> None:
    """Hide all GPUs but `count` that no other job holds. None means one. Call this before CUDA starts.

    Snakemake counts GPUs, but does not say which are a job's.
    """
    gpus = visible_gpus()
    count = min(1 if count is None else count, len(gpus))
    if _leases:
        return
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
