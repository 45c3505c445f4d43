"""The ways in which one answer can be written."""

import re
from collections.abc import Sequence

from firstdrop.text import words_of

ARTICLES = {"a", "an", "the"}
MONTHS = (
    "january february march april may june july august september october november december"
).split()
_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
).split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
).split()

_SMALL = {word: value for value, word in enumerate(_UNITS)}
_SMALL |= {word: 20 + 10 * step for step, word in enumerate(_TENS)}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SUFFIXES = ["st", "nd", "rd", *["th"] * 17]
_SHORT_FORMS = {month[:3]: month for month in MONTHS} | {"sept": "september"}
_SHORT_FORMS |= {word: f"{n + 1}{_SUFFIXES[n]}" for n, word in enumerate(_ORDINALS)}
_SPELT = {short: word for word, short in _SHORT_FORMS.items() if word in _ORDINALS}
_SPELT |= {str(value): word for word, value in _SMALL.items()}
_SPELT |= {
    str(_SMALL[tens] + unit): f"{tens} {_UNITS[unit]}" for tens in _TENS for unit in range(1, 10)
}

_MONTH = f"({'|'.join(MONTHS)})"
_DAY = r"0?(3[01]|[12]\d|[1-9])(?:st|nd|rd|th)?"
_DAY_FIRST = re.compile(rf"\b{_DAY}(?: of)? {_MONTH}\b")
_MONTH_FIRST = re.compile(rf"\b{_MONTH} {_DAY}\b")
_ISO_DATE = re.compile(r"\b(\d{4}) (0[1-9]|1[0-2]) ([0-3]\d)\b")


def _read_number(words: Sequence[str], start: int) -> tuple[int, int]:
    """The value of the number spelt from `words[start]`, and the place after it."""
    total = group = 0
    room = 100  # The next small number must be under this, so "two three" stays two numbers.
    at = start
    while at < len(words):
        word = words[at]
        following = words[at + 1] if at + 1 < len(words) else ""
        if _SMALL.get(word, room) < room:
            group += _SMALL[word]
            room = 10 if _SMALL[word] >= 20 else 0
        elif word == "hundred" and group < 100:
            group, room = max(group, 1) * 100, 100
        elif word in _SCALES and word != "hundred" and (group or at == start):
            total, group, room = total + max(group, 1) * _SCALES[word], 0, 100
        elif not (word == "and" and room == 100 and following in _SMALL):
            break
        at += 1
    return total + group, at


def _with_digits(words: Sequence[str]) -> list[str]:
    result: list[str] = []
    at = 0
    while at < len(words):
        word = words[at]
        if word in _SCALES and result and re.fullmatch(r"[0-9]{1,9}(_[0-9]+)?", result[-1]):
            result[-1] = str(round(float(result[-1].replace("_", ".")) * _SCALES[word]))
            at += 1
        elif word in _SMALL or word in _SCALES:
            value, at = _read_number(words, at)
            result.append(str(value))
        else:
            result.append(_SHORT_FORMS.get(word, word))
            at += 1
    return result


def without_articles(words: Sequence[str]) -> list[str]:
    """Drops articles, but not a closing "A", as in vitamin A, nor all that there is."""
    last = len(words) - 1
    return [word for at, word in enumerate(words) if word not in ARTICLES or at == last]


def canonical(words: Sequence[str]) -> list[str]:
    """`words` without articles, with numbers as digits and dates as month, day, year."""
    text = " ".join(_with_digits(without_articles(words)))
    text = _ISO_DATE.sub(lambda m: f"{MONTHS[int(m[2]) - 1]} {int(m[3])} {m[1]}", text)
    return _MONTH_FIRST.sub(r"\1 \2", _DAY_FIRST.sub(r"\2 \1", text)).split()


def spellings(answers: Sequence[str]) -> list[str]:
    """Padded word sequences whose presence in a passage gives an answer away.

    Yes and no give nothing away, so they have none.
    """
    found = set()
    for words in words_of(answers):
        if words in ([], ["yes"], ["no"]):
            continue
        plain = " ".join(canonical(words))
        found |= {
            " ".join(words[1:] if len(words) > 1 and words[0] in ARTICLES else words),
            plain,
            _MONTH_FIRST.sub(r"\2 \1", plain),
            " ".join(_SPELT.get(word, word) for word in plain.split()),
        }
    return [f" {spelling} " for spelling in sorted(found)]


def holds_answer(texts: Sequence[str], answers: Sequence[str]) -> list[bool]:
    forms = spellings(answers)
    lines = (f" {' '.join(words)} " for words in words_of(texts))
    return [any(form in line for form in forms) for line in lines]
