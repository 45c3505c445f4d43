"""Show Snakemake the changes that it would miss, and then leave stale results for."""

import os
from collections.abc import Iterable
from pathlib import Path

from firstdrop.hashing import digest


def stamp(files: Iterable[str | Path]) -> str:
    """Changes when a file does. That includes an older file being moved into its place."""
    found = ((str(file), os.stat(file)) for file in files)  # noqa: PTH116
    return digest([(name, status.st_size, int(status.st_mtime)) for name, status in found])


def start_of_records() -> Path:
    """A file as old as Snakemake's records, for the first rules to depend on.

    If .snakemake is deleted, a changed setting leaves no trace, so all must be rebuilt from the store.
    """
    file = Path(".snakemake/firstdrop-start")
    if not file.exists():
        file.parent.mkdir(exist_ok=True)
        file.touch()
    return file
