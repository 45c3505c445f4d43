"""Read a retrieval log: a row for each question with a list of hits, or a row for each hit."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from firstdrop.config.definitions import Source
from firstdrop.data.fields import Fields, as_list, as_text, saved_list, well_formed
from firstdrop.data.lines import RowError
from firstdrop.data.records import Reader, Row, format_of, named, parse_json
from firstdrop.text import tidy

_ID_LISTS = tuple(
    f"{retrieved}{kind}ids"
    for retrieved in ("retrieved_", "")
    for kind in ("context_", "chunk_", "passage_", "doc_", "document_", "")
)
_OTHER_LISTS = """retrieved_contexts retrieved_context retrieval_context retrieved_chunks
    retrieved_passages retrieved_documents retrieved_docs retrieved_texts retrieved contexts ctxs
    chunks passages source_documents source_nodes documents docs hits results ranking texts
    context""".split()
# A row may list its golds too, so a name that says "retrieved" comes first.
_LISTS = tuple(sorted((*_OTHER_LISTS, *_ID_LISTS), key=lambda name: not name.startswith("retriev")))
_HIT_IDS = ("chunk_id", "passage_id", "doc_id", "docid", "document_id", "docno", "pid", "corpus_id")
_TEXTS = ("text", "page_content", "content", "contents", "chunk_text", "chunk", "passage")
COLUMNS = {
    "id": ("question_id", "query_id", "qid", "questionid", "id", "_id"),
    "question": ("user_input", "question", "query", "input"),
    "retrieved": (*_LISTS, *_HIT_IDS, *_TEXTS),
}
# Where LangChain, LlamaIndex, Elasticsearch and Qdrant keep a hit's fields.
_NESTS = ("metadata", "node", "_source", "payload")
_LIST_OPENINGS = ("['", '["', "[{")

Asked = tuple[str, str]  # A question's id and its words, as a row gives them.


class Hit(NamedTuple):
    """One of `id` and `text` may be empty."""

    id: str = ""
    title: str = ""
    text: str = ""
    # A plain string in a column such as `chunks` is in `text`, but may be an id.
    is_bare: bool = False


class Logged(NamedTuple):
    """What was retrieved for a question, best first. One of `id` and `question` may be empty."""

    id: str
    question: str
    hits: list[Hit]
    row: int


def question_key(question: str) -> str:
    """Two spellings of one question differ in case, spacing or the mark at the end."""
    return tidy(unicodedata.normalize("NFKC", question).casefold().replace("’", "'")).rstrip("? ")


def _first(fields: Row, names: Sequence[str]) -> str:
    return next(filter(None, (as_text(fields.get(name)) for name in names)), "")


def _number(value: Any) -> float | None:
    if not (text := as_text(value)):
        return None
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is no rank or score")
    return number


def _flattened(item: Any) -> Row:
    fields = named(item)
    for nest in _NESTS:
        if isinstance(fields.get(nest), dict):
            fields = _flattened(fields[nest]) | fields
    return fields


def _hit_of(item: Any, are_ids: bool = False) -> Hit:
    if isinstance(item, list) and len(item) == 2 and _number(item[1]) is not None:
        item = item[0]  # A hit and its score.
    if not isinstance(item, dict):
        return Hit(id=as_text(item)) if are_ids else Hit(text=as_text(item), is_bare=True)
    fields = _flattened(item)
    id = _first(fields, (*_HIT_IDS, "id", "_id", "id_"))
    hit = Hit(id, _first(fields, ["title"]), _first(fields, _TEXTS))
    if not (hit.id or hit.text):
        raise RowError(f"a hit needs an id or a text, and this one has only {', '.join(fields)}")
    return hit


def _items(value: Any, separator: str | None) -> list[Any]:
    if isinstance(value, dict):  # Ids and their scores.
        return sorted(value, key=lambda id: -float(value[id]))
    if not isinstance(value, str):
        return as_list(value)
    if (items := saved_list(value)) is not None:
        return items
    if _is_list(value):
        raise RowError(
            "this list of hits has no end. A spreadsheet cuts long cells, so save the log as JSON"
            " Lines"
        )
    return list(value.split(separator)) if separator else [value]


def _listed_hits(row: Row, column: str, separator: str | None) -> list[Hit]:
    items = _items(row[column], separator)
    if all(isinstance(item, dict) and as_text(item.get("rank")) for item in items):
        items = sorted(items, key=lambda item: float(item["rank"]))
    hits = [_hit_of(item, column in _ID_LISTS or isinstance(row[column], dict)) for item in items]
    if column not in _ID_LISTS and (beside := next((n for n in _ID_LISTS if row.get(n)), None)):
        ids = list(map(as_text, _items(row[beside], separator)))
        if len(ids) == len(hits):
            hits = [hit._replace(id=id) for hit, id in zip(hits, ids, strict=True)]
        elif not hits and beside.startswith("retrieved"):
            hits = list(map(Hit, ids))
    return [hit for hit in hits if hit.id or hit.text]


class _HitRow(NamedTuple):
    rank: float | None
    score: Any
    hit: Hit
    row: int


def _hit_row(row: Row, column: str, number: int) -> _HitRow:
    hit = Hit(
        _first(row, (*_HIT_IDS, "id")), _first(row, ["title"]), _first(row, (*_TEXTS, "context"))
    )
    if column not in COLUMNS["retrieved"]:
        hit = hit._replace(text=as_text(row[column]), is_bare=True)
    if not as_text(row[column]) and not hit.text:
        hit = Hit()
    return _HitRow(_number(_first(row, ("rank", "position"))), row.get("score"), hit, number)


def _in_order(rows: list[_HitRow], reader: Reader) -> list[Hit]:
    """One question's hits, by their ranks or else as the file has them."""
    rows = [row for row in rows if row.hit.id or row.hit.text]
    if any(row.rank is not None for row in rows):
        ranks: dict[float, Hit] = {}
        for rank, _, hit, number in rows:
            if rank is None or ranks.setdefault(rank, hit) != hit:
                raise reader.error("each hit of a question needs a rank of its own", number)
        return [ranks[rank] for rank in sorted(ranks)]
    scores = [score for row in rows if (score := _number(row.score)) is not None]
    # A score may be a distance, so it cannot say which way to sort.
    if scores != sorted(scores, reverse=True):
        raise reader.error(
            "this question's scores do not fall from hit to hit, so their order is in doubt. Add a"
            " column rank, or call the scores distance if the best is the lowest and comes first",
            rows[0].row,
        )
    return [row.hit for row in rows]


def _mapped(reader: Reader) -> Iterator[Logged]:
    """One JSON object, from each question's id to its hits, as BEIR and ranx save a run."""
    for number, (key, value) in enumerate(parse_json("".join(reader.lines())).items(), 1):
        reader.row = number
        yield Logged(key, key, _listed_hits({"hits": value}, "hits", None), number)


def _is_mapping(row: Row, fields: Fields, reader: Reader) -> bool:
    is_unnamed = not any(fields.has(row, role) for role in COLUMNS)
    has_lists = all(isinstance(value, list | dict) for value in row.values())
    return format_of(reader.path) == ".json" and is_unnamed and has_lists


def _is_list(value: Any) -> bool:
    if isinstance(value, str):
        return value.lstrip().startswith(_LIST_OPENINGS)
    return isinstance(value, list | dict)


def _hits_column(row: Row, fields: Fields) -> tuple[str, bool]:
    """The column that says what was retrieved, and whether the row is of a single hit."""
    fields.get(row, "retrieved", required=True)
    column = fields.column(row, "retrieved")
    if column in (*_HIT_IDS, *_TEXTS):
        return column, not isinstance(row[column], list | dict)
    is_numbered = "rank" in row or any(name in row for name in _HIT_IDS)
    may_be_one = column == "context" or column not in _LISTS
    return column, is_numbered and may_be_one and not _is_list(row[column])


def _by_question(rows: list[tuple[Asked, _HitRow]]) -> dict[Asked, list[_HitRow]]:
    """A sheet may give a question's id, or its words, in only one of that question's rows."""

    def keys(id: str, question: str) -> list[Asked]:
        key = question_key(question) or question
        return [(id, key), (id, ""), ("", key)]

    # Where two questions have one id, a row belongs to the one above it.
    meant = {key: asked for asked, _ in reversed(rows) if all(asked) for key in keys(*asked)}
    grouped: dict[Asked, list[_HitRow]] = {}
    for asked, row in rows:
        own = keys(*asked)
        question = meant.get(own[0], asked)
        meant |= dict.fromkeys(own, question)
        grouped.setdefault(question, []).append(row)
    return grouped


def _logged(fields: Fields, reader: Reader) -> Iterator[Logged]:
    hit_rows: list[tuple[Asked, _HitRow]] = []
    for row in reader:
        if reader.row == 1 and _is_mapping(row, fields, reader):
            yield from _mapped(reader)
            return
        column, is_one_hit = _hits_column(row, fields)
        id_column = fields.column(row, "id")
        id, question = fields.text(row, "id"), fields.text(row, "question")
        # In a row for one hit, a plain `id` may be the hit's, or the row's own.
        if is_one_hit and question and id_column in ("id", "_id") and "id" not in fields.chosen:
            id = ""
        if not (id or question):
            raise RowError("a row needs its question, or that question's id")
        if is_one_hit:
            hit_rows.append(((id, question), _hit_row(row, column, reader.row)))
        else:
            yield Logged(
                id, question, _listed_hits(row, column, fields.source.separator), reader.row
            )
    for key, rows in _by_question(hit_rows).items():
        yield Logged(*key, _in_order(rows, reader), rows[0].row)


def read_log(source: Source) -> list[Logged]:
    fields = Fields(source, COLUMNS)
    reader = fields.reader()
    with reader.naming_rows(), well_formed():
        return list(_logged(fields, reader))
