"""Each module measures one stage beside its baseline. Run as `python -m benchmarks.NAME`."""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

# The tests' helpers build pools and run the workflow here too.
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

PROPORTIONS = [0, 1, 2, 3, 5, 10, 20, 40, 60, 80, 90, 100]
# At 100% the mixes are one cell.
CELLS = [("easy", p) for p in PROPORTIONS] + [("random", p) for p in PROPORTIONS[:-1]]


def data_arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    for name in ("questions", "corpus"):
        parser.add_argument(name, type=lambda path: str(Path(path).resolve()))
    return parser


def timed[T](work: Callable[..., T], *arguments: object, **options: object) -> tuple[float, T]:
    start = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - start, result


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def gigabytes(folder: Path) -> float:
    return sum(file.lstat().st_size for file in folder.rglob("*")) / 1e9
