import pytest
from support import SHARED, config_with, needs_shared

from firstdrop.answers import holds_answer
from firstdrop.judging.agreement import score_judge
from firstdrop.judging.judge import Judge
from firstdrop.judging.matcher import substring_match, word_match


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("It was RONTGEN.", "Röntgen"), ("Beatles", "The Beatles"), ("three", "3"), ("21", "twenty-one"),
        ("two hundred and five", "205"), ("1.5 million", "1,500,000"), ("the 2nd", "second"),
        ("On 4th of July, 1776", "July 4, 1776"), ("1776-07-04", "4 July 1776"), ("the US", "U.S."),
        ("John F. Kennedy", "John Kennedy"), ("Oslo and Rome", "Rome and Oslo"), ("Paris", "Paris (France)"),
        ("首都は東京です", "東京"), ("Это МОСКВА", "Москва"), ("ΑΘΗΝΑ", "Αθήνα"), ("서울입니다", "서울"),
        ("Strasse", "Straße"), ("No, it is not.", "no"), ("agent 007", "007"), ("use + here", "+"),
    ],
)  # fmt: skip
def test_the_same_answer_in_another_form_is_right(reply, answer):
    assert word_match([reply], [[answer]]) == [True]


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("a policeman", "pol"), ("19845", "1984"), ("3.5", "5"), ("twenty-one", "one"), ("1 2", "12"),
        ("July 5, 1776", "July 4, 1776"), ("Yes, no doubt", "no"), ("I do not know", "no"), ("京東", "東京"),
        ("vitamin C", "vitamin A"), ("C", "C++"), ("", "Oslo"), ("anything", "?"), ("3 to 2", "2 to 3"),
        ("काम", "कम"), ("World War II", "World War I"), ("George W. Bush", "George H. W. Bush"),
        ("Hepatitis B virus", "Hepatitis C virus"), ("guilty", "not guilty"),
    ],
)  # fmt: skip
def test_another_answer_is_wrong(reply, answer):
    assert word_match([reply], [[answer]]) == [False]


def test_the_papers_match_is_a_plain_substring():
    assert substring_match("A POLiceman", ["pol"]) and not substring_match("three", ["3"])


def test_a_passage_gives_an_answer_away_only_in_whole_words():
    texts = ["born 4 July 1776", "in three acts", "the policy", "no more"]
    assert holds_answer(texts, ["July 4, 1776", "3", "pol", "no"]) == [True, True, False, False]


@needs_shared
def test_agreement_with_human_judgments():
    matcher, substring = score_judge(
        Judge(config_with().judge), SHARED / "data/nq301_human_judgments.jsonl.gz"
    ).to_dicts()
    assert (round(substring["kappa"], 3), substring["false_accepts"]) == (0.475, 29)
    assert matcher["kappa"] >= 0.52 and matcher["false_accepts"] <= 34
