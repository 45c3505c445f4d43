"""Find a row's fields by their usual or configured names, and read them as text."""

import ast
import json
import math
from collections.abc import Mapping
from typing import Any

from firstdrop.config.definitions import Source
from firstdrop.data.records import Row, RowError, column_name

QUESTION_COLUMNS = {
    "id": ("id", "_id", "question_id", "questionid", "qid", "query_id"),
    "question": ("question", "query", "input"),
    "answers": ("answers", "answer", "possible_answers", "golden_answers"),
    "gold": ("gold", "gold_text", "gold_passage", "context", "passage"),
    "gold_title": ("gold_title", "title"),
    "gold_ids": ("gold_ids", "gold_id", "doc_ids", "doc_id"),
}
CORPUS_COLUMNS = {
    "id": ("wikipedia_id", "id", "_id", "doc_id", "docid", "passage_id"),
    "title": ("title", "wikipedia_title"),
    "text": ("text", "contents", "content", "body", "passage"),
}


class Fields:
    def __init__(self, source: Source, usual: Mapping[str, tuple[str, ...]]) -> None:
        self.chosen: dict[str, str] = {
            role: column_name(name) for role, name in source.columns.items() if role in usual
        }
        self.names = {**usual, **{role: (name,) for role, name in self.chosen.items()}}
        self.separator = source.separator

    @property
    def all_names(self) -> set[str]:
        return {name for names in self.names.values() for name in names}

    def has(self, row: Row, role: str) -> bool:
        return any(name in row for name in self.names[role])

    def get(self, row: Row, role: str, required: bool = False) -> Any:
        for name in self.names[role]:
            if name in row:
                return row[name]
        if required or role in self.chosen:
            raise RowError(
                f"there is no column {self.names[role][0]!r} among {', '.join(filter(None, row))}. "
                f"Rename yours, or set columns.{role} in the config"
            )
        return None

    def text(self, row: Row, role: str, required: bool = False) -> str:
        return as_text(self.get(row, role, required))

    def listed(self, value: Any) -> list[Any]:
        """A list as it is, a list that was saved into one cell, or else a list of one."""
        if isinstance(value, list):
            return value
        if isinstance(value, str):
            if (items := _list_in_cell(value.strip())) is not None:
                return items
            return value.split(self.separator) if self.separator else [value]
        return [] if value is None else [value]


def _list_in_cell(cell: str) -> list[Any] | None:
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    try:
        items = json.loads(cell, parse_float=str, parse_int=str)
    except (ValueError, RecursionError):
        if cell[1:].lstrip()[:1] not in "'\"{“":
            return None  # Plain text in brackets.
        try:
            # pandas saves lists as Python writes them, and arrays the same but with no commas.
            items = ast.literal_eval(cell.replace("' '", "', '").replace("'\n '", "', '"))
        except (ValueError, SyntaxError, RecursionError, MemoryError):
            raise RowError(
                f'{cell[:60]} looks like a list but is not one. Write ["a", "b"]'
            ) from None
    return items if isinstance(items, list) else None


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, list | dict | bytes):
        raise RowError(f"expected text, found {str(value)[:40]}")
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
