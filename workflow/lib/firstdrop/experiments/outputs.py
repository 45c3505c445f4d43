"""Tables and figures, and the inputs that they are made from."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from firstdrop import paths
from firstdrop.config.schema import Flags
from firstdrop.errors import FirstdropError
from firstdrop.report.columns import Column

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure as Drawing


@dataclass(frozen=True)
class Files:
    """Files that an output reads."""

    paths: tuple[str, ...]

    def parquet(self) -> pl.DataFrame:
        import polars as pl

        return pl.read_parquet(list(self.paths), glob=False)


@dataclass(frozen=True)
class Rows(Files):
    """Cells' files, which are read as one table with a row for each cell and question."""

    flags: Flags

    def read(self, with_replies: bool = False) -> pl.DataFrame:
        from firstdrop.analysis.outcomes import read_rows

        return read_rows(self.each(), self.flags, with_replies)

    def shared(self) -> pl.DataFrame:
        """Only the questions that every model has at every length, as a figure needs."""
        from firstdrop.analysis.outcomes import on_common_questions

        return on_common_questions(self.read())

    def each(self) -> tuple[str, ...]:
        if not self.paths:
            raise FirstdropError(
                "This needs a model on the transformers or vllm engine. The grid's are all served."
            )
        return self.paths


@dataclass(frozen=True)
class Output:
    """Something that is made of results.

    `make` is a function with all its arguments. Those that are `Files` are the job's inputs, and
    the others its settings.
    """

    name: str
    title: str
    caption: str
    make: partial[Any]
    # Whether its experiment adds it to the default target and the report.
    is_default: bool = True
    # The name of an earlier output, whose job makes this one too.
    made_with: str | None = None

    @property
    def files(self) -> list[str]:
        raise NotImplementedError

    def write(self) -> None:
        raise NotImplementedError

    def inputs(self) -> Iterator[str]:
        for argument in (*self.make.args, *self.make.keywords.values()):
            if isinstance(argument, Files):
                yield from argument.paths


@dataclass(frozen=True)
class Table(Output):
    """results/tables/NAME.csv"""

    make: partial[pl.DataFrame]
    # What the report shows after the row's model, data set, length and the like. A name alone is
    # that of a column which many tables have. With none, it shows every column.
    columns: tuple[Column | str, ...] = field(default=(), kw_only=True)

    @property
    def files(self) -> list[str]:
        return [paths.table(self.name)]

    def write(self) -> None:
        from firstdrop.analysis.outcomes import without_blank_variant
        from firstdrop.markup import write_csv

        write_csv(without_blank_variant(self.make()), self.files[0])


@dataclass(frozen=True)
class PaperTable(Table):
    """A table in the paper's layout, as CSV, Markdown and LaTeX. `make` gives its printed caption too."""

    make: partial[tuple[pl.DataFrame, str]]  # type: ignore[assignment]

    @property
    def files(self) -> list[str]:
        return [paths.table(self.name, suffix) for suffix in ("csv", "md", "tex")]

    def write(self) -> None:
        from firstdrop.analysis.paper_tables import write_formats

        write_formats(*self.make(), Path(self.files[0]).with_suffix(""))


@dataclass(frozen=True)
class Summary(Output):
    """results/tables/NAME.txt, which the run that makes it prints at its end."""

    make: partial[str]

    @property
    def files(self) -> list[str]:
        return [paths.table(self.name, "txt")]

    def write(self) -> None:
        Path(self.files[0]).write_text(self.make(), encoding="utf-8")


@dataclass(frozen=True)
class Intermediate(Output):
    """A Parquet file that other outputs read."""

    make: partial[pl.DataFrame]
    path: str = field(kw_only=True)

    @property
    def files(self) -> list[str]:
        return [self.path]

    def write(self) -> None:
        self.make().write_parquet(self.path)


@dataclass(frozen=True)
class Figure(Output):
    """results/figures/NAME, as PDF and PNG."""

    make: partial[Drawing]
    # What the paper calls its like, such as "Figure 2".
    in_paper: str = field(default="", kw_only=True)

    @property
    def files(self) -> list[str]:
        return [paths.figure(self.name, suffix) for suffix in ("pdf", "png")]

    def write(self) -> None:
        from firstdrop.figures.style import save

        save(self.make(), self.files)
