"""Receipts: what each job's results were made from. They lie in results/, and travel with them."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from firstdrop import paths
from firstdrop.hashing import digest
from firstdrop.plan.job import Job

WHOLE_BYTES = 16 * 2**20
END_BYTES = 2**16


class Receipt(NamedTuple):
    settings: str  # the job's digest
    inputs: str  # a digest of their fingerprints
    outputs: dict[str, str | None]  # the fingerprint of each
    store: dict[str, int]  # the files of the store that it read, with their sizes


def fingerprint(file: str) -> str | None:
    """Tells one version of a result from another, whatever its time. None if it is missing."""
    try:
        # Every run opens thousands, so this does without pathlib and a buffer.
        opened = open(file, "rb", buffering=0)  # noqa: PTH123, SIM115
    except FileNotFoundError:
        return None
    except IsADirectoryError:
        # An index. Its files have random names, and some are links, which may lead nowhere.
        visible = (entry for entry in Path(file).iterdir() if not entry.name.startswith("."))
        return digest(sorted((f.name, f.exists() and f.stat().st_size) for f in visible))
    with opened:
        size = os.fstat(opened.fileno()).st_size
        # A Parquet file ends with the size of each of its pieces.
        if size <= (2 * END_BYTES if file.endswith(".parquet") else WHOLE_BYTES):
            sample = opened.read()
        else:
            sample = b"".join(
                os.pread(opened.fileno(), END_BYTES, at) for at in (0, size - END_BYTES)
            )
    return f"{size}-{hashlib.sha256(sample).hexdigest()[:32]}"


def receipt_file(job: Job) -> Path:
    return Path(paths.receipt(job.outputs[0]))


def inputs_digest(job: Job) -> str:
    return digest(list(map(fingerprint, job.inputs)))


def write_receipt(job: Job, inputs: str, store: Mapping[str, int]) -> None:
    outputs = {file: fingerprint(file) for file in job.outputs}
    file = receipt_file(job)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(Receipt(job.digest, inputs, outputs, dict(store))._asdict()))


def receipt_at(file: Path) -> Receipt | None:
    """None where it is missing or torn."""
    try:
        return Receipt(**json.loads(file.read_bytes()))
    except FileNotFoundError, ValueError, TypeError:
        return None
