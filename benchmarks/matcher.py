"""The matcher against people, on replies built from questions, and on a pool's distractors."""

import argparse
import hashlib
import time
from pathlib import Path

import polars as pl

from firstdrop.judging.agreement import agreement, read_human_judgments
from firstdrop.judging.matcher import substring_match, word_match

DEPTH = 250
RIGHT = {
    "answer alone": "{answer}",
    "question, then answer": "{question}? {answer}.",
    "restated, answer last": "Based on the documents, the answer to {question} is **{answer}**.",
    "restated, answer first": "{answer} is {rest}.",
}
WRONG = {
    "echo": "{question}?",
    "echo less its first word": "{rest}",
    "denial": "It is not {answer}.",
    "abstention": "The documents do not say whether it is {answer}.",
}


def score_against_people(path):
    rows = read_human_judgments(path)
    replies, answers, questions = (rows[c].to_list() for c in ("answer", "answers", "question"))
    started = time.process_time()
    matched = pl.Series(word_match(replies, answers, questions))
    print(f"{len(rows)} replies in {time.process_time() - started:.2f} s of CPU")
    halves = pl.Series([hashlib.sha256(text.encode()).digest()[0] % 2 for text in questions])
    for name, part in {
        "all": halves >= 0,
        "development": halves == 0,
        "held out": halves == 1,
    }.items():
        print("matcher,", name, agreement(rows["human"].filter(part), matched.filter(part)))
    print(
        "substring",
        agreement(rows["human"], pl.Series(map(substring_match, replies, answers, strict=True))),
    )


def built_reply(template, question, answer):
    question = question.rstrip("?. ")
    if answer in ("yes", "no"):
        template = template.replace("{answer} is", "{answer},")
    return template.format(question=question, answer=answer, rest=question.partition(" ")[2])


def score_built_replies(path):
    rows = pl.read_ndjson(path)
    questions, answers = rows["question"].to_list(), rows["answers"].to_list()
    print(f"\n{path.name}: accepted of {len(rows)}")
    for name, template in (RIGHT | WRONG).items():
        replies = [built_reply(template, q, a[0]) for q, a in zip(questions, answers, strict=True)]
        print(f"  {name}: {sum(word_match(replies, answers, questions))}")


def count_leaks(folder):
    """A leak is a hard distractor that the matcher would accept as a reply."""
    passages = pl.read_parquet(folder / "passages.parquet", columns=["title", "text"])
    texts = passages["title"] + "\n" + passages["text"]
    leaks = [
        sum(word_match(texts[hits[:DEPTH]].to_list(), [answers] * len(hits[:DEPTH])))
        for answers, hits in pl.read_parquet(folder / "questions.parquet")["answers", "hits"].rows()
    ]
    print(f"\n{folder}: {sum(leaks)} leaks, in {sum(map(bool, leaks))} of {len(leaks)} questions")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--judgments", type=Path, nargs="*", default=[])
    parser.add_argument("--questions", type=Path, nargs="*", default=[], help="JSONL files")
    parser.add_argument("--pools", type=Path, nargs="*", default=[], help="folders of built pools")
    options = parser.parse_args()
    for path in options.judgments:
        score_against_people(path)
    for path in options.questions:
        score_built_replies(path)
    for path in options.pools:
        count_leaks(path)
