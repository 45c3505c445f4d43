"""Judges that need no model: the paper's substring match, and a matcher of whole words."""

import re
from collections.abc import Sequence
from itertools import accumulate

from firstdrop.answers import canonical
from firstdrop.text import STOP_WORDS, words_of

_ASIDE = re.compile(r"\s*\([^()]*\)")
# An answer that opens with one of these is as good without it: "in 1901", "about 40".
_LEADS = {
    "in",
    "on",
    "at",
    "by",
    "from",
    "to",
    "about",
    "around",
    "approximately",
    "roughly",
    "dr",
    "sir",
}
_YES_NO = ("yes", "no")


def substring_match(reply: str, answers: Sequence[str]) -> bool:
    return any(answer.lower() in reply.lower() for answer in answers)


def _singular(word: str) -> str:
    if len(word) < 5 or not word.isascii() or word.endswith(("ss", "us", "is")):
        return word
    return re.sub(r"ies$", "y", word).removesuffix("s")


def _comparable(words: Sequence[str]) -> list[str]:
    return [_singular(word) for word in canonical(words)]


def _stands_in(answer: Sequence[str], reply: Sequence[str]) -> bool:
    """As whole words, wherever the spaces fall: "U.S." is "US", and "hip-hop" is "hiphop"."""
    if any(word[0].isdigit() for word in answer):
        return f" {' '.join(answer)} " in f" {' '.join(reply)} "
    joined, wanted = "".join(reply), "".join(answer)
    edges = {0, *accumulate(map(len, reply))}
    return any(joined.startswith(wanted, at) and at + len(wanted) in edges for at in edges)


def _stands_close_together(answer: Sequence[str], reply: Sequence[str]) -> bool:
    """All of its content words, in any order, with a word or so between: a middle name, a list."""
    content = {word for word in answer if word not in STOP_WORDS or word in ("no", "not", "nor")}
    # Order matters among numbers, initials and the characters of unspaced scripts.
    has_letter = any(len(word) == 1 and word.isalpha() and word != "s" for word in answer)
    if len(content) < 2 or has_letter or sum(word[0].isdigit() for word in content) > 1:
        return False
    width = len(answer) + 2
    return any(content <= set(reply[at : at + width]) for at in range(len(reply)))


def _gives(answer: list[str], reply: list[str]) -> bool:
    if len(answer) == 1 and answer[0] in _YES_NO:
        return next((word for word in reply if word in _YES_NO), None) == answer[0]
    while len(answer) > 1 and answer[0] in _LEADS:
        answer = answer[1:]
    return _stands_in(answer, reply) or _stands_close_together(answer, reply)


def word_match(replies: Sequence[str], answer_lists: Sequence[Sequence[str]]) -> list[bool]:
    """Whether each reply gives one of its answers."""
    forms = {a: {a, _ASIDE.sub("", a).strip() or a} for answers in answer_lists for a in answers}
    texts = list({*replies, *(form for found in forms.values() for form in found)})
    words = dict(zip(texts, map(_comparable, words_of(texts)), strict=True))

    def matches(reply: str, form: str) -> bool:
        # An answer of signs alone, such as "+", has no words to compare.
        return _gives(words[form], words[reply]) if words[form] else form in reply.split()

    return [
        any(matches(reply, form) for answer in answers for form in forms[answer])
        for reply, answers in zip(replies, answer_lists, strict=True)
    ]
