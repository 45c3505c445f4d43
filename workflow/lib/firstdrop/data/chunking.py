"""Cut a document into passages of about the same size, at sentence ends where possible."""

import math
import re

from firstdrop.text import BYTES_PER_TOKEN

# A full stop after an initial or a short title, as in "J. Smith" and "Dr. No", ends nothing.
_SENTENCE_END = re.compile(
    r"""[.!?](?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|Jr|No|vs)\.)["')\]]*(?= [^a-z])|。|！|？|।|؟""".encode()
)
_WORD_END = re.compile(rb"(?<=[^ ])(?= )")
_CHARACTER_END = re.compile(rb"(?=[^\x80-\xbf])")


def _best_end(data: bytes, earliest: int, ideal: int, latest: int) -> int:
    for pattern in (_SENTENCE_END, _WORD_END, _CHARACTER_END):
        found = (match.end() for match in pattern.finditer(data, earliest - 3, latest + 2))
        if ends := [end for end in found if earliest <= end <= latest]:
            return min(ends, key=lambda end: abs(end - ideal))
    raise AssertionError("any four bytes hold the start of a character")


def chunk(text: str, low: int, high: int, minimum: int = 0) -> list[str]:
    """Passages of `low` to `high` estimated tokens. Only the last can be shorter."""
    data = text.encode()
    shortest, longest = math.ceil(low * BYTES_PER_TOKEN), math.floor(high * BYTES_PER_TOKEN)
    pieces = []
    start = 0
    while (left := len(data) - start) > longest:
        even_share = left // math.ceil(left / longest)
        end = _best_end(data, start + shortest, start + even_share, start + longest)
        pieces.append(data[start:end])
        start = end + (data[end : end + 1] == b" ")
    pieces.append(data[start:])
    return [piece.decode() for piece in pieces if len(piece) >= max(1, minimum * BYTES_PER_TOKEN)]
