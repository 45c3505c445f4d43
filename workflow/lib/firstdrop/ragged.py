"""Many arrays of different lengths, held as one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def spans(starts: Ints, counts: Ints) -> NDArray[np.int64]:
    """The ranges `start ... start + count - 1`, end to end."""
    ends = np.cumsum(counts, dtype=np.int64)
    index: NDArray[np.int64] = np.repeat(starts - (ends - counts), counts)
    index += np.arange(len(index))
    return index


@dataclass(frozen=True)
class Ragged:
    values: NDArray[Any]
    starts: NDArray[np.int64]
    sizes: NDArray[np.int64]

    @classmethod
    def of(cls, lists: pl.Series) -> Self:
        sizes = lists.list.len().to_numpy().astype(np.int64)
        values = lists.explode(empty_as_null=False).to_numpy()
        return cls(values, np.cumsum(sizes) - sizes, sizes)

    def __getitem__(self, row: int) -> NDArray[Any]:
        return self.values[self.starts[row] : self.starts[row] + self.sizes[row]]

    def take(self, rows: Ints, counts: Ints | None = None) -> NDArray[Any]:
        """The given rows end to end, or the first `counts` items of each."""
        sizes = self.sizes[rows] if counts is None else counts
        return np.asarray(self.values[spans(self.starts[rows], sizes)])

    def sums(self, amounts: NDArray[Any]) -> Ints:
        """For each row, the sum of the `amounts` that its items index. A row may be empty."""
        so_far = np.append(0, np.cumsum(amounts[self.values]))
        return np.asarray(so_far[self.starts + self.sizes] - so_far[self.starts])


def arrow(values: NDArray[Any]) -> Any:
    """pyarrow's own conversion imports pandas, which takes longer than a small job."""
    return pl.Series(values).to_arrow()


def list_column(values: NDArray[Any], sizes: Sequence[int]) -> pl.Series:
    """Lists of these sizes, from their items end to end. Polars converts nested ones slowly."""
    import pyarrow as pa

    return pl.Series(pa.LargeListArray.from_arrays(arrow(np.cumsum([0, *sizes])), arrow(values)))
