"""Published data sets, as files and in their Hub forms."""

import json

import polars as pl
import pytest
from support import SHARED, needs_shared, questions_in, write_jsonl

from firstdrop.config.definitions import Source
from firstdrop.data.documents import read_documents
from firstdrop.errors import FirstdropError
from firstdrop.text import tidy

NATIVE = SHARED / "data/native"


def kilt_pages(tmp_path, pages):
    """In the schema of the KILT dump. `pages` maps (id, title) to {paragraph number: text}."""
    rows = [
        {
            "_id": id,
            "wikipedia_id": id,
            "wikipedia_title": title,
            "anchors": [],
            "text": [f"{title}\n"]
            + [
                texts.get(n, "Section::::Other.") + "\n"
                for n in range(1, max(texts, default=0) + 1)
            ],
        }
        for (id, title), texts in pages.items()
    ]
    return write_jsonl(tmp_path / "kilt.json", rows)


def test_the_hubs_forms_with_their_blanks_and_minus_ones(tmp_path):
    def cite(first):
        return [{"wikipedia_id": "7", "start_paragraph_id": first, "end_paragraph_id": first}]

    rows = [
        {
            "id": id,
            "input": "Where?",
            "output": [
                {"answer": "Oslo", "provenance": []},
                {"answer": "", "provenance": cite(first)},
            ],
        }
        for id, first in {"good": 2, "unset": -1, "title": 0, "loose": 1}.items()
    ]
    pl.DataFrame(rows).write_parquet(tmp_path / "kilt.parquet")
    corpus = kilt_pages(tmp_path, {("7", "Oslo"): {1: "A city.", 2: "BULLET::::- Oslo is old."}})
    (question,), left_out = questions_in(tmp_path / "kilt.parquet", corpus, tmp_path)
    assert (question["answers"], question["gold"]) == (
        ["Oslo"],
        [{"title": "Oslo", "text": "Oslo is old."}],
    )
    assert left_out == {"no gold passage": 1, "no gold paragraph holds an answer": 2}

    context = {"title": ["A", "B", "C"], "sentences": [["One.", " Two."], ["Other."], ["Three."]]}
    row = {
        "id": "h",
        "question": "Both?",
        "answer": "yes",
        "context": context,
        "supporting_facts": {"title": ["A", "C", "A"], "sent_id": [0, 0, 1]},
    }
    pl.DataFrame([row]).write_parquet(tmp_path / "hotpot.parquet")
    assert [gold["text"] for gold in questions_in(tmp_path / "hotpot.parquet")[0][0]["gold"]] == [
        "One. Two.",
        "Three.",
    ]
    assert [
        document.title for document in read_documents(Source(path=str(tmp_path / "hotpot.parquet")))
    ] == ["A", "B", "C"]


@needs_shared
class TestPublishedSamples:
    def test_hotpotqa(self):
        file = NATIVE / "hotpotqa/hotpot_train_v1.1.sample.json"
        for question, raw in zip(questions_in(file)[0], json.loads(file.read_text()), strict=True):
            assert (question["question_id"], question["answers"]) == (raw["_id"], [raw["answer"]])
            assert sorted(gold["title"] for gold in question["gold"]) == sorted(
                {title for title, _ in raw["supporting_facts"]}
            )

    def test_squad_leaves_out_what_has_no_answer(self):
        file = NATIVE / "squad/dev-v2.0.sample.json"
        raw = [
            qa
            for page in json.loads(file.read_text())["data"]
            for p in page["paragraphs"]
            for qa in p["qas"]
        ]
        questions, left_out = questions_in(file)
        assert [q["question_id"] for q in questions] == [qa["id"] for qa in raw if qa["answers"]]
        assert left_out["no answer"] == len(raw) - len(questions)
        assert all(q["answers"][0] in q["gold"][0]["text"] for q in questions)

    def test_dpr_and_lost_in_the_middle(self):
        dpr, middle = (
            NATIVE / "dpr/biencoder-nq-dev.sample.json",
            NATIVE / "lost_in_the_middle/nq-open-oracle.sample.jsonl",
        )
        for file, rows, key in (
            (dpr, json.loads(dpr.read_text()), "positive_ctxs"),
            (middle, map(json.loads, middle.read_text().splitlines()), "ctxs"),
        ):
            for question, raw in zip(questions_in(file)[0], rows, strict=True):
                assert (question["question"], question["answers"]) == (
                    raw["question"],
                    list(map(tidy, raw["answers"])),
                )
                assert [gold["text"] for gold in question["gold"]] == [tidy(raw[key][0]["text"])]

    @pytest.mark.parametrize(
        "name",
        [
            "nq-dev",
            "nq-train",
            "hotpotqa-dev",
            "hotpotqa-train",
            "triviaqa-dev_id",
            "triviaqa-train_id",
        ],
    )
    def test_kilt_tasks(self, name, tmp_path):
        file = NATIVE / f"kilt_tasks/{name}-kilt.jsonl"
        rows = list(map(json.loads, file.read_text().splitlines()))
        pages, cited = {}, {}
        for row in rows:
            answer = next(output["answer"] for output in row["output"] if output.get("answer"))
            for source in (
                source for output in row["output"] for source in output.get("provenance", [])
            ):
                if source["start_paragraph_id"]:
                    pages.setdefault((source["wikipedia_id"], source["title"]), {})[
                        source["start_paragraph_id"]
                    ] = f"Of {answer} here."
                    cited.setdefault(row["id"], []).append(source["title"])
        texts = write_jsonl(
            tmp_path / "text.jsonl",
            [{"question_id": row["id"], "question": "Joined?", "answer": "x"} for row in rows],
        )
        questions, left_out = questions_in(
            file, kilt_pages(tmp_path, pages), tmp_path, question_text=texts
        )
        assert [q["question_id"] for q in questions] == list(cited) and left_out.total() == len(
            rows
        ) - len(cited)
        inputs = {row["id"]: tidy(row.get("input", "Joined?")) for row in rows}
        for question in questions:
            titles = cited[question["question_id"]]
            assert [gold["title"] for gold in question["gold"]] == (
                list(dict.fromkeys(titles)) if "hotpot" in name else titles[:1]
            )
            assert question["question"] == inputs[question["question_id"]]
            assert question["answers"][0] in question["gold"][0]["text"]

    @pytest.mark.parametrize(
        "file", sorted(NATIVE.glob("kilt_tasks/*without_answers*")), ids=lambda file: file.name
    )
    def test_kilt_test_splits_have_nothing_to_score(self, file):
        with pytest.raises(FirstdropError, match=r"no usable question\. Left out: 5"):
            questions_in(file)

    @pytest.mark.parametrize("name", ["popQA.1row.tsv", "popQA.reserialised.tsv"])
    def test_popqa_takes_a_paragraph_of_the_subjects_page(self, name, tmp_path):
        rows = pl.read_csv(NATIVE / "popqa" / name, separator="\t").to_dicts()
        pages = {
            (str(n), row["s_wiki_title"]): {1: "Born long ago.", 3: f"Known as {row['obj']}."}
            for n, row in enumerate(rows)
        }
        questions, _ = questions_in(NATIVE / "popqa" / name, kilt_pages(tmp_path, pages), tmp_path)
        for question, raw in zip(questions, rows, strict=True):
            assert question["answers"] == list(dict.fromkeys(json.loads(raw["possible_answers"])))
            assert question["gold"] == [
                {"title": raw["s_wiki_title"], "text": f"Known as {raw['obj']}."}
            ]

    @pytest.mark.parametrize("split", ["dev", "train"])
    def test_triviaqa(self, split, tmp_path):
        file = NATIVE / f"triviaqa/wikipedia-{split}.json"
        (raw,) = json.loads(file.read_text())["Data"]
        corpus = kilt_pages(
            tmp_path,
            {("1", raw["EntityPages"][0]["Title"]): {1: f"About {raw['Answer']['Value']}."}},
        )
        (question,), _ = questions_in(file, corpus, tmp_path)
        assert (question["question_id"], question["answers"][0]) == (
            raw["QuestionId"],
            raw["Answer"]["Value"],
        )

    def test_beir_and_dpr_corpora(self, tmp_path):
        (passage,) = read_documents(Source(path=str(NATIVE / "dpr/psgs_w100.1row.tsv")))
        assert (passage.id, passage.title) == ("1", "Aaron") and '""' not in passage.paragraphs[0]
        qrels = pl.read_csv(
            NATIVE / "beir_hotpotqa/qrels/test.tsv", separator="\t", infer_schema=False
        )
        corpus = [{"_id": id, "title": id, "text": "Text."} for id in qrels["corpus-id"].unique()]
        queries = [
            {"_id": id, "text": "Who?", "metadata": {"answer": "x"}}
            for id in qrels["query-id"].unique(maintain_order=True)
        ]
        questions, _ = questions_in(
            write_jsonl(tmp_path / "q.jsonl", queries),
            write_jsonl(tmp_path / "c.jsonl", corpus),
            tmp_path,
            qrels=str(NATIVE / "beir_hotpotqa/qrels/test.tsv"),
        )
        assert [gold["title"] for q in questions for gold in q["gold"]] == qrels[
            "corpus-id"
        ].to_list()
        assert (
            len(list(read_documents(Source(path=str(NATIVE / "beir_hotpotqa/corpus.jsonl"))))) == 8
        )
