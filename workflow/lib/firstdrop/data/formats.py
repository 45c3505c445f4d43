"""Turn a row of any known question format into drafts of questions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from firstdrop.data.fields import Fields, as_text
from firstdrop.data.records import Row, RowError, column_name


class Paragraph(NamedTuple):
    title: str
    text: str


class Citation(NamedTuple):
    """A corpus document, by id or else by title, and perhaps a range of its paragraphs."""

    id: str = ""
    title: str = ""
    first: int | None = None
    last: int | None = None


@dataclass
class Draft:
    """A question as its file gives it, before any gold is looked up in the corpus."""

    id: str
    question: str
    answers: list[str]
    gold: list[Paragraph] = field(default_factory=list)
    citations: list[Citation] = field(default_factory=list)
    # Published sets have gaps that users cannot mend, so those rows are counted, not refused.
    published: bool = True
    needs_every_citation: bool = False
    row: int = 0


def _answers(value: Any, fields: Fields) -> list[str]:
    if isinstance(value, dict):
        value = {column_name(name): item for name, item in value.items()}
        if "aliases" in value:  # TriviaQA
            aliases = [value.get("value"), *value["aliases"]]
            return [
                a for a in map(as_text, aliases) if a != "<unk>" and "(disambiguation)" not in a
            ]
        return _answers(value["text"], fields)  # SQuAD
    return [
        answer
        for item in fields.listed(value)
        for answer in (_answers(item, fields) if isinstance(item, dict) else [as_text(item)])
    ]


def _paragraph(item: Any, title: str = "") -> Paragraph:
    if isinstance(item, dict):
        item = {column_name(name): value for name, value in item.items()}
        return Paragraph(as_text(item.get("title")), as_text(item["text"]))
    return Paragraph(title, as_text(item))


def _pairs(value: Any, first: str, second: str) -> list[Any]:
    """HotpotQA's files hold lists of pairs where the Hub holds a mapping of lists."""
    return list(zip(value[first], value[second], strict=True)) if isinstance(value, dict) else value


def paragraphs_in(row: Row) -> list[Paragraph] | None:
    """All the paragraphs that come with a question, where its format has any."""
    if "supporting_facts" in row:
        pairs = _pairs(row["context"], "title", "sentences")
        return [Paragraph(title, "".join(sentences)) for title, sentences in pairs]
    if "paragraphs" in row:
        title = as_text(row.get("title")).replace("_", " ")
        return [Paragraph(title, paragraph["context"]) for paragraph in row["paragraphs"]]
    if lists := [items for name, items in row.items() if name.endswith("ctxs")]:
        return [_paragraph(item) for items in lists for item in items]
    if "question" in row and isinstance(row.get("context"), str):
        return [Paragraph(as_text(row.get("title")), row["context"])]
    return None


def _kilt_citations(outputs: list[Row]) -> list[Citation]:
    return [
        Citation(
            as_text(source["wikipedia_id"]), "", first, int(source.get("end_paragraph_id", first))
        )
        for output in outputs
        for source in output.get("provenance") or ()
        # Paragraph 0 is the title line, and the Hub writes -1 where the files have no paragraph.
        if (first := int(source.get("start_paragraph_id", -1))) >= 0
    ]


def _kilt(row: Row, draft: Draft) -> None:
    outputs = row.get("output") or []
    draft.answers = [as_text(output.get("answer")) for output in outputs]
    draft.citations = _kilt_citations(outputs)
    # KILT does not name a row's task. HotpotQA's, which need all their pages, have these ids.
    draft.needs_every_citation = bool(re.fullmatch(r"[0-9a-f]{24}", draft.id))


def _squad(row: Row, fields: Fields) -> Iterator[Draft]:
    for paragraph, gold in zip(row["paragraphs"], paragraphs_in(row) or [], strict=True):
        for item in paragraph["qas"]:
            answers = _answers(item["answers"], fields)
            yield Draft(as_text(item["id"]), as_text(item["question"]), answers, [gold])


def _own(row: Row, draft: Draft, fields: Fields) -> None:
    # The Hub's SQuAD 2.0 has unanswerable rows, and is told by its answers being a mapping.
    draft.published = isinstance(fields.get(row, "answers", required=True), dict)
    draft.question = fields.text(row, "question", required=True)
    title = fields.text(row, "gold_title")
    gold = fields.get(row, "gold")
    # A separator parts answers and ids, never prose.
    items = (
        [gold]
        if isinstance(gold, str) and not gold.lstrip().startswith("[")
        else fields.listed(gold)
    )
    draft.gold = [_paragraph(item, title) for item in items]
    ids = map(as_text, fields.listed(fields.get(row, "gold_ids")))
    draft.citations = [Citation(id) for id in ids if id]


def _drafts(row: Row, fields: Fields) -> Iterator[Draft]:
    if "paragraphs" in row:
        yield from _squad(row, fields)
        return
    if "metadata" in row and "text" in row and "question" not in row:  # BEIR queries
        row = {**row["metadata"], **row, "question": row["text"]}
    draft = Draft(fields.text(row, "id"), fields.text(row, "question"), [])
    draft.answers = _answers(fields.get(row, "answers"), fields)
    if isinstance(row.get("output"), list) or set(row) <= {"id", "input", "meta"}:
        _kilt(row, draft)
    elif "supporting_facts" in row:
        wanted = {title for title, _ in _pairs(row["supporting_facts"], "title", "sent_id")}
        draft.gold = [p for p in paragraphs_in(row) or [] if p.title in wanted]
        if len({paragraph.title for paragraph in draft.gold}) < len(wanted):
            draft.gold = []
    elif "positive_ctxs" in row:  # DPR lists its best positive first.
        draft.gold = [_paragraph(item) for item in row["positive_ctxs"][:1]]
    elif "ctxs" in row:  # Lost in the Middle
        draft.gold = [_paragraph(item) for item in row["ctxs"] if item.get("isgold")]
    elif "s_wiki_title" in row:  # PopQA
        draft.citations = [Citation(title=as_text(row["s_wiki_title"]))]
    elif pages := row.get("entitypages", row.get("entity_pages")):  # TriviaQA
        titles = pages["title"] if isinstance(pages, dict) else [page["Title"] for page in pages]
        draft.citations = [Citation(title=title) for title in titles]
    else:
        _own(row, draft, fields)
    yield draft


def drafts_in(row: Row, fields: Fields) -> list[Draft]:
    try:
        return list(_drafts(row, fields))
    except KeyError as error:
        raise RowError(f"the field {error} is missing") from None
    except (TypeError, ValueError, AttributeError) as error:
        raise RowError(f"a field has the wrong form: {error}") from None
