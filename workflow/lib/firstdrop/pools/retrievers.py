"""Choose a data set's retriever."""

from collections.abc import Sequence
from pathlib import Path

from firstdrop.config.definitions import Dataset
from firstdrop.pools.indexes import DiskIndex, MemoryIndex, Retriever
from firstdrop.pools.trec import TrecRun


def open_retriever(
    dataset: Dataset, index: Path, document_files: Sequence[str], passage_files: Sequence[str]
) -> Retriever:
    if dataset.run:
        return TrecRun(dataset.run, document_files, passage_files)
    return DiskIndex(index) if dataset.retriever == "tantivy" else MemoryIndex(index)
