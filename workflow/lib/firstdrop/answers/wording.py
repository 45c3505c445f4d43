"""A text as words to compare, which keeps its signs, versions and identifiers whole."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from firstdrop.answers import numbers
from firstdrop.text import PLAIN_LETTERS, plain_texts

CURRENCIES = "$€£¥₹"
# Python's \w leaves out the marks that spell a word, as Devanagari's vowels do.
_MARKS = "".join(c for c in map(chr, range(0x300, 0x3100)) if unicodedata.category(c)[0] == "M")
_WORD = re.compile(
    rf"""(?![ ,])(
        per\ cent\b | %
      | [A-Za-z]{{2,}}+(?=[ ,])                             # most words, for speed
      | [A-Za-z](?:\.[A-Za-z]\b)+                           # U.S.A
      | (?:AB|[A-Z])[+−-](?![\w+-])                         # A+
      | [vV](?=[0-9]+\.[0-9]) | v(?=[0-9]+\b)               # the v of v1.2
      | [^\W_0-9][\w{_MARKS}]*(?<!_)                        # work_mem, B12
        (?: (?<=[0-9])(?:\.[0-9]+)+ | '[sStT]\b | \+\+ | [\#♯♭](?!\w) )?
      | (?:(?: (?<![\w)\]%-])(?<![0-9]\ ) | (?<=UTC|GMT) )[-−–][{CURRENCIES}]?)?
        (?: (?<![0-9]/)(?:[0-9]{{1,3}}\ +(?=[1-9][/⁄]))?[0-9]{{1,3}}[/⁄][0-9]{{1,3}}(?![0-9]|[/.,][0-9])
          | [0-9]{{1,2}}(?::[0-9]{{2}})+\b                  # 10:30
          | [0-9]*0'?s\b                                    # 1960s
          | (?:[0-9]{{1,3}}(?:(?:,[0-9]{{2}})*(?:,[0-9]{{3}})+)(?![0-9]) | [0-9]+)
            (?: (?i:st|nd|rd|th)\b | (?:\.[0-9]+)?[eE][-+]?[0-9]{{1,2}}\b | (?:\.[0-9]+)* )
          | (?<![\w.)])\.[0-9]+
        )
      | (?<![\w-])--?[A-Za-z][A-Za-z0-9]*(?:[_-][A-Za-z0-9]+)*   # --dry-run
    )""",
    re.VERBOSE,
)
_STARTS_WITH_DIGITS = re.compile(rf"[-−–{CURRENCIES}.]*[0-9]")
_LETTERS = str.maketrans(PLAIN_LETTERS | {"♯": "#", "−": "-"} | dict.fromkeys("_.' ", ""))
_PAUSE = re.compile(r"[,;:.!?()\[\]\n—–|。、]|\s-|--")
_SENTENCE_END = re.compile(r"[.!?]\S*\s|[\n。]")
_ABBREVIATIONS = frozenset("dr mr mrs ms prof st mt".split())
_SIGN_WORDS = frozenset({"minus", "negative"})
_OPENS_A_NUMBER = numbers.NUMBER_WORDS | _SIGN_WORDS | set(numbers.MONEY_SCALES)
_BEFORE_THE_PRONOUN_ONE = frozenset("no the this that which any each every some".split())
_LONGEST_SPELT_NUMBER = 20


@lru_cache(maxsize=2**17)
def _key(written: str) -> str:
    if _STARTS_WITH_DIGITS.match(written):
        return numbers.key_of_digits(written)
    word = written.lower().removesuffix("'s")
    return (word.replace("-", "") if word[0] == "-" else word).translate(_LETTERS)


@dataclass
class Wording:
    """`keys` are the words as they are compared. `gaps[n]` comes before word n, and one ends the text."""

    keys: list[str]
    written: list[str]
    gaps: list[str]

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def joined(self) -> str:
        return "".join(self.keys)

    @cached_property
    def is_lower_case(self) -> bool:
        return "".join(self.written).islower()

    def key(self, at: int) -> str:
        """Empty beyond either end."""
        return self.keys[at] if 0 <= at < len(self.keys) else ""

    def is_capitalized(self, at: int) -> bool:
        return 0 <= at < len(self.keys) and self.written[at][0].isupper()

    def _follows_abbreviation(self, at: int) -> bool:
        """The full stops of "Dr. J. Doe" and "E. coli" end nothing."""
        is_short = len(self.keys[at - 1]) == 1 or self.keys[at - 1] in _ABBREVIATIONS
        return is_short and self.is_capitalized(at - 1) and self.gaps[at].strip(" ") == "."

    def pauses_before(self, at: int) -> bool:
        """Whether punctuation, or an end of the text, comes before word `at`."""
        if not 0 < at < len(self.keys):
            return True
        return bool(_PAUSE.search(self.gaps[at])) and not self._follows_abbreviation(at)

    def starts_sentence(self, at: int) -> bool:
        return not at or (self.pauses_before(at) and bool(_SENTENCE_END.search(self.gaps[at])))

    def part(self, start: int, end: int) -> Wording:
        return Wording(self.keys[start:end], self.written[start:end], self.gaps[start : end + 1])


def _merge(text: Wording, start: int, end: int, key: str) -> None:
    text.keys[start:end] = [key]
    text.written[start:end] = [" ".join(text.written[start:end])]
    del text.gaps[start + 1 : end]


def _continues(text: Wording, at: int) -> bool:
    return 0 < at < len(text) and text.gaps[at] in ("", " ", "-")


def _read_number(text: Wording, at: int) -> int:
    """Makes one word of the number that word `at` spells or scales. Gives the next word to read."""
    word = text.keys[at]
    before = text.keys[at - 1] if _continues(text, at) else ""
    amount = numbers.value_of(before)
    if amount is not None and not re.search("[/⁄]", text.written[at - 1]):
        is_money = text.gaps[at - 1].endswith(tuple(CURRENCIES))
        if scale := (numbers.SCALES | numbers.MONEY_SCALES if is_money else numbers.SCALES).get(
            word
        ):
            _merge(text, at - 1, at + 1, numbers.key_of(amount * scale))
            return at
    is_pronoun = word == "one" and (
        (text.key(at + 1) == "of" and before not in ("only", "just", "exactly"))
        or (before in _BEFORE_THE_PRONOUN_ONE and text.written[at] == word)
    )
    if word in numbers.NUMBER_WORDS and not (word == "second" and amount is not None):
        end = at + 1
        while end < at + _LONGEST_SPELT_NUMBER and _continues(text, end):
            end += 1
        key, count = numbers.read_spelt(text.keys[at:end])
        if count > 1 or not is_pronoun:
            _merge(text, at, at + count, key)
    return at + 1


def _read_signs(text: Wording) -> None:
    for at in reversed(range(len(text) - 1)):
        is_sign = text.keys[at] in _SIGN_WORDS and not (at and numbers.is_number(text.keys[at - 1]))
        if is_sign and _continues(text, at + 1) and (value := numbers.value_of(text.keys[at + 1])):
            _merge(text, at, at + 2, numbers.key_of(-value))


def wording_of_plain(plain: str) -> Wording:
    pieces = _WORD.split(plain)
    written = pieces[1::2]
    text = Wording(list(map(_key, written)), written, pieces[::2])
    size, unread = len(text), 0
    for first_place in [at for at, key in enumerate(text.keys) if key in _OPENS_A_NUMBER]:
        # Earlier merges have moved this word up, or taken it in.
        if (at := first_place - (size - len(text))) >= unread:
            unread = _read_number(text, at)
    if not _SIGN_WORDS.isdisjoint(text.keys):
        _read_signs(text)
    return text


def wordings_of(texts: Sequence[str]) -> list[Wording]:
    return list(map(wording_of_plain, plain_texts(texts)))
