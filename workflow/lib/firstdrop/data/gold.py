"""Look up the gold passages that questions cite in the corpus."""

from collections.abc import Sequence

import polars as pl

from firstdrop.answers import spellings
from firstdrop.data.documents import prose
from firstdrop.data.formats import Citation, Draft, Paragraph
from firstdrop.data.records import RowError
from firstdrop.text import words_of

Page = tuple[str, list[str]]


class LeftOut(Exception):
    """A published question that cannot be used. The message is the cause that is counted."""


class Pages:
    """The cited documents, read in one pass over the corpus."""

    def __init__(self, document_files: Sequence[str], drafts: Sequence[Draft]) -> None:
        citations = [citation for draft in drafts for citation in draft.citations]
        ids = [citation.id for citation in citations if citation.id]
        titles = [citation.title for citation in citations if not citation.id]
        self.by_id: dict[str, Page] = {}
        self.by_title: dict[str, Page] = {}
        for file in document_files if citations else ():
            cited = pl.scan_parquet(file).filter(
                pl.col("id").is_in(ids) | pl.col("title").is_in(titles)
            )
            rows = cited.select("id", "title", "paragraphs").collect(engine="streaming")
            for id, title, paragraphs in rows.iter_rows():
                self.by_id[id] = (title, paragraphs)
                self.by_title.setdefault(title, (title, []))[1].extend(paragraphs)

    def _page(self, citation: Citation) -> Page | None:
        return self.by_id.get(citation.id) if citation.id else self.by_title.get(citation.title)

    def _candidates(self, citation: Citation) -> list[Paragraph]:
        title, paragraphs = self._page(citation) or ("", [])
        if citation.first is None or citation.last is None:
            texts = [prose([paragraph]) for paragraph in paragraphs]
        else:
            texts = [prose(paragraphs[citation.first : citation.last + 1])]
        return [Paragraph(title, text) for text in texts if text]

    def gold_of(self, draft: Draft) -> list[Paragraph]:
        if not draft.published:
            if missing := [c.id for c in draft.citations if c.id not in self.by_id]:
                raise RowError(f"the gold id {missing[0]!r} is not in the corpus")
            pages = [self.by_id[citation.id] for citation in draft.citations]
            return [Paragraph(title, prose(paragraphs)) for title, paragraphs in pages]

        found = [self._page(citation) is not None for citation in draft.citations]
        if not (all(found) if draft.needs_every_citation else any(found)):
            raise LeftOut("gold page not in the corpus")
        candidates = list(dict.fromkeys(p for c in draft.citations for p in self._candidates(c)))
        if draft.needs_every_citation:
            titles = dict.fromkeys(self.by_id[citation.id][0] for citation in draft.citations)
            gold = [
                Paragraph(title, " ".join(p.text for p in candidates if p.title == title))
                for title in titles
            ]
            if all(paragraph.text for paragraph in gold):
                return gold
            raise LeftOut("gold paragraph not in the corpus")
        # Provenance was matched loosely, so the paragraph must be seen to hold an answer.
        forms = spellings(draft.answers)
        for paragraph, words in zip(
            candidates, words_of([p.text for p in candidates]), strict=True
        ):
            if any(form in f" {' '.join(words)} " for form in forms):
                return [paragraph]
        raise LeftOut("no gold paragraph holds an answer")
