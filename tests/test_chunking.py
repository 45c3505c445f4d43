from hypothesis import given
from hypothesis import strategies as st

from firstdrop.data.chunking import chunk
from firstdrop.text import BYTES_PER_TOKEN, tidy


@given(
    st.lists(
        st.sampled_from(["word", "Ends here.", "Dr. No", "東京" * 40, "。", "x" * 700, "Москва"]),
        max_size=300,
    )
)
def test_chunks_keep_all_the_text_within_their_size(words):
    text = " ".join(words)
    pieces = chunk(text, 100, 150)
    assert "".join(pieces).replace(" ", "") == text.replace(" ", "")
    sizes = [len(piece.encode()) / BYTES_PER_TOKEN for piece in pieces]
    assert all(size <= 150 for size in sizes) and all(size >= 100 for size in sizes[:-1])


def test_chunks_end_at_sentences_and_short_ones_stay_unless_there_is_a_minimum():
    assert all(
        piece.endswith("today.")
        for piece in chunk(tidy("Dr. J. Smith wrote a long letter today. " * 70), 100, 150)
    )
    assert (chunk("Short.", 100, 150), chunk("Short.", 100, 150, minimum=100)) == (["Short."], [])
