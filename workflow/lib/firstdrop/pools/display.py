"""How a passage is shown in a prompt, and the words at whose ends it may be cut.

Every word begins with its space, the blank line before a passage included. Tokenizers never merge
across such a start, so a word has the same tokens wherever it stands, and is tokenized only once.
"""

import polars as pl

from firstdrop.text import BYTES_PER_TOKEN

GAP = " \n\n"
LABEL_WORDS = "Document Title"


def opening() -> pl.Expr:
    title = pl.col("title")
    titled = pl.lit(f"{GAP}Document (Title: ") + title + "):"
    return pl.when(title == "").then(pl.lit(f"{GAP}Document:")).otherwise(titled)


def shown() -> pl.Expr:
    return opening() + " " + pl.col("text")


def estimated_tokens() -> pl.Expr:
    # The label's line breaks and brackets are short tokens.
    return shown().str.len_bytes() / BYTES_PER_TOKEN + 4


def split_words(text: pl.Expr) -> pl.Expr:
    """Splits before each space and, as Chinese and Japanese have none, before their punctuation."""
    return (
        text.str.replace_all(r"(\p{L})([，。、；：！？])", "$1\x1f$2")
        .str.replace_all(" ", "\x1f ", literal=True)
        .str.slice(1)
        .str.split("\x1f")
    )


def number_words(passages: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """Adds each passage's `words`, as places in the returned vocabulary, and its `opening` words."""
    vocabulary = pl.Categories.random()
    numbered = [
        batch.with_columns(
            words=split_words(shown()).cast(pl.List(pl.Categorical(vocabulary))),
            opening=split_words(opening()).list.len(),
        )
        for batch in passages.iter_slices(50_000)
    ]
    words = vocabulary.to_series()
    return pl.concat(numbered).with_columns(pl.col("words").to_physical()), words


def filler_passages(filler: str, words: int) -> list[str]:
    """The filler repeated, from each of its words in turn, with the starts of sentences first.

    One of them can be cut to any number of tokens at the end of a word.
    """
    parts = filler.split()
    starts = sorted(range(len(parts)), key=lambda start: parts[start - 1][-1] not in ".!?")
    return [" ".join(parts[(start + at) % len(parts)] for at in range(words)) for start in starts]
