"""Tokenize a pool for one model, and turn recipes into token ids or text.

A pool is tokenized word by word, once. Later jobs need neither the tokenizer nor transformers.
"""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, pairwise, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firstdrop import paths
from firstdrop.config.document_format import sides_of
from firstdrop.engines.base import Tokens
from firstdrop.engines.chat import ChatTokenizer, fill
from firstdrop.errors import FirstdropError
from firstdrop.pools.pool import Pool
from firstdrop.ragged import Ints, Ragged, list_column

# The name of the config's own answer prompt, for which layouts are made.
ANSWER_PROMPT = ""
CHECKED_PASSAGES = 200
# Larger batches outlive young collections, and make the garbage collector walk the whole heap.
WORDS_AT_ONCE = 256
# At about 700 bytes each. The paper's 200 questions fit at 128K.
MOST_GATHERED = 500_000
_ID_FIELDS = ("head", "tail", "closed_book")


class Frame(NamedTuple):
    """What stands before and after one question's passages, as ids and as the user's message."""

    head: Tokens
    tail: Tokens
    before: str
    after: str
    closed_book: Tokens
    closed_book_message: str
    template_before: str
    template_after: str
    question_start: int | None  # within the tail, if the question is there
    question_end: int | None
    spells_control: bool  # whether the question spells one of the model's control tokens
    system: str | None  # the template's text and all the ids hold it already


def _frame(chat: ChatTokenizer, question: str, template: str, closed_book: str) -> dict[str, Any]:
    opening, closing = sides_of(template)
    before, after = fill(opening, question=question), fill(closing, question=question)
    template_before, template_after = chat.wrapping
    head = chat.encode([template_before + before])[0]

    # Where the question lies is taken from the template, never by searching for its text.
    lead, follows_passages, _ = closing.rpartition("{question}")
    lead = fill(lead, question=question)
    tail, to_start, to_end = chat.encode_continuations(
        [after + template_after, lead.rstrip(" "), lead + question]
    )
    message = fill(closed_book, question=question)
    return {
        "head": head,
        "tail": tail,
        "closed_book": chat.encode([chat.render(message)])[0],
        "before": before,
        "after": after,
        "closed_book_message": message,
        "template_before": template_before,
        "template_after": template_after,
        "question_start": len(to_start) if follows_passages else None,
        "question_end": len(to_end) if follows_passages else None,
        "system": chat.system,
    }


def _tokenize_words(words: pl.Series, chat: ChatTokenizer) -> pl.DataFrame:
    batches = []
    for start in range(0, len(words), WORDS_AT_ONCE):
        ids = chat.encode_continuations(words.slice(start, WORDS_AT_ONCE).to_list())
        batches.append(list_column(np.fromiter(chain(*ids), np.int32), list(map(len, ids))))
    return pl.DataFrame({"ids": pl.concat(batches)})


def _write_frames(
    tokens: TokenizedPool, chat: ChatTokenizer, name: str, template: str, closed_book: str
) -> None:
    # The last frame has no question, and gives the size of the prompt's fixed part.
    blank = pl.DataFrame({"question_id": [""], "question": [""]})
    questions = pl.concat([tokens.pool.questions(*blank.columns), blank])
    questions = questions.with_columns(
        spells_control=pl.col("question").str.contains_any(chat.control_tokens)
    )
    frames = pl.DataFrame(
        [
            _frame(chat, question, template, closed_book)
            | {"question_id": id, "spells_control": spells_control}
            for id, question, spells_control in questions.iter_rows()
        ],
        infer_schema_length=None,
        schema_overrides=dict.fromkeys(_ID_FIELDS, pl.List(pl.Int32)),
    )
    file = tokens.frames_file(name)
    file.parent.mkdir(exist_ok=True)
    frames.write_parquet(file)
    _check_against_whole_text(tokens, chat, questions["question_id"][0], name)


def tokenize_pool(
    pool: Pool, chat: ChatTokenizer, template: str, closed_book: str, folder: Path
) -> None:
    """Write the ids of a pool's words, and its questions' frames in the config's answer prompt."""
    if problem := pool.document.unfit_for_slots:
        raise FirstdropError(f"prompts.document: {problem}.")
    chat.refuse_special_tokens(pool.document.own_text, "prompts.document")
    folder.mkdir(parents=True, exist_ok=True)
    _tokenize_words(pool.vocabulary, chat).write_parquet(folder / "words.parquet")
    pl.DataFrame({"unusable": _find_unusable(pool, chat)}).write_parquet(
        folder / "passages.parquet"
    )
    _write_frames(TokenizedPool(pool, folder), chat, ANSWER_PROMPT, template, closed_book)


def add_prompt(
    tokens: TokenizedPool, chat: ChatTokenizer, name: str, template: str, closed_book: str
) -> None:
    """Write the frames of another answer prompt, for `Context.framed_by(name)`.

    They go to a file of their own, so nothing that reads the others is made again.
    """
    if chat.system != tokens.system:
        raise AssertionError("all of a pool's prompts have one system prompt")
    _write_frames(tokens, chat, name, template, closed_book)


def _find_unusable(pool: Pool, chat: ChatTokenizer) -> NDArray[np.bool_]:
    """Passages that spell a control token, other than a tag that the format itself writes."""
    tokens = [token for token in chat.control_tokens if token not in pool.document.own_text]
    spells_control = pool.vocabulary.str.contains_any(tokens).to_numpy()
    spells_control = spells_control | spells_control[pool.last_forms]
    in_words = np.logical_or.reduceat(spells_control[pool.words.values], pool.words.starts)
    return np.asarray(in_words | (pool.closings.sums(spells_control) > 0))


def _check_against_whole_text(
    tokens: TokenizedPool, chat: ChatTokenizer, question_id: str, prompt_name: str
) -> None:
    sizes = tokens.pool.words.sizes
    is_checked = ~tokens.unusable
    # The filler's versions are long, and all alike.
    is_checked[tokens.pool.fillers[1:]] = False
    rows = np.flatnonzero(is_checked)
    rows = rows[:: len(rows) // CHECKED_PASSAGES + 1]
    parts = (question_id, rows, sizes[rows], prompt_name)
    whole = chat.encode([chat.render(tokens.message(*parts))])[0]
    if not np.array_equal(whole, tokens.ids(*parts)):
        raise FirstdropError(
            f"The tokenizer of {chat.name} merges tokens across the starts of words, or its"
            " template rewrites the message, so prompts of an exact length cannot be built for it."
        )


@dataclass(frozen=True)
class TokenizedPool:
    pool: Pool
    folder: Path
    _read_frames: dict[str, dict[str, Frame]] = field(default_factory=dict, compare=False)
    # A question's cells choose among the same passages, so each one's ids are gathered once.
    _gathered: dict[int, bytes] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def of(cls, model: str, dataset: str) -> TokenizedPool:
        return cls(Pool.of(dataset), paths.tokens(model, dataset))

    @cached_property
    def word_ids(self) -> Ragged:
        return Ragged.of(pl.read_parquet(self.folder / "words.parquet")["ids"])

    @property
    def word_sizes(self) -> Ints:
        return self.word_ids.sizes

    @cached_property
    def unusable(self) -> NDArray[np.bool_]:
        return pl.read_parquet(self.folder / "passages.parquet")["unusable"].to_numpy()

    def frames_file(self, prompt_name: str) -> Path:
        if prompt_name == ANSWER_PROMPT:
            return self.folder / "frames.parquet"
        return self.folder / "prompts" / f"{prompt_name}.parquet"

    def _frames_in(self, prompt_name: str) -> dict[str, Frame]:
        if prompt_name not in self._read_frames:
            if not (file := self.frames_file(prompt_name)).exists():
                raise FirstdropError(
                    f"{self.folder} was not tokenized for the prompt {prompt_name}."
                )
            frames = {}
            for row in pl.read_parquet(file).iter_rows(named=True):
                row |= {name: np.array(row[name], np.int32) for name in _ID_FIELDS}
                frames[row["question_id"]] = Frame._make(map(row.get, Frame._fields))
            self._read_frames[prompt_name] = frames
        return self._read_frames[prompt_name]

    @property
    def frames(self) -> dict[str, Frame]:
        """Each question's frame in the config's answer prompt."""
        return self._frames_in(ANSWER_PROMPT)

    @property
    def system(self) -> str | None:
        return self.frames[""].system

    def frame(self, question_id: str, prompt_name: str) -> Frame:
        return self._frames_in(prompt_name)[question_id]

    def passage_ids(self, rows: Ints, word_counts: Ints) -> Tokens:
        keys = (word_counts.astype(np.int64) << 32 | rows).tolist()
        parts = list(map(self._gathered.get, keys, repeat(b"")))
        if new := [at for at, part in enumerate(parts) if not part]:
            words, ends = self.pool.shown(rows[new], word_counts[new])
            ids = self.word_ids.take(words)
            bounds = pairwise([0, *np.cumsum(self.word_sizes[words])[ends - 1].tolist()])
            for at, (start, end) in zip(new, bounds, strict=True):
                parts[at] = ids[start:end].tobytes()
            if len(self._gathered) < MOST_GATHERED:
                self._gathered.update((keys[at], parts[at]) for at in new)
        return np.frombuffer(b"".join(parts), np.int32)

    def ids(
        self, question_id: str, rows: Ints, word_counts: Ints, prompt_name: str = ANSWER_PROMPT
    ) -> Tokens:
        frame = self.frame(question_id, prompt_name)
        if not len(rows):
            return frame.closed_book
        return np.concatenate([frame.head, self.passage_ids(rows, word_counts), frame.tail])

    def message(
        self, question_id: str, rows: Ints, word_counts: Ints, prompt_name: str = ANSWER_PROMPT
    ) -> str:
        frame = self.frame(question_id, prompt_name)
        if not len(rows):
            return frame.closed_book_message
        return frame.before + self.pool.text(rows, word_counts) + frame.after
