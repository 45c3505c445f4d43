"""Users' files, as they really come."""

import gzip
import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SHARED, config_with, hit_ids, make_pool, needs_shared, write_jsonl

from firstdrop.config.definitions import Dataset, Source
from firstdrop.data.chunking import chunk
from firstdrop.data.corpus import chunk_corpus
from firstdrop.data.documents import read_documents
from firstdrop.data.questions import read_questions
from firstdrop.data.records import MAX_RECORD_BYTES
from firstdrop.errors import FirstdropError
from firstdrop.text import BYTES_PER_TOKEN, tidy

NATIVE = SHARED / "data/native"
ANSWERS = ["007", "1984", "NA", "None", "1.50", "Zoë; or Zoe"]
ROWS = [
    {"id": f"0{n}", "question": f"Which, is {n}?", "answer": a, "gold": f'It is "{a}".'}
    for n, a in enumerate(ANSWERS)
]
TABLE = pl.DataFrame(ROWS)
CSV = TABLE.write_csv()


def read(file, corpus=None, tmp_path=None, **more):
    documents = []
    if corpus:
        documents = [str(tmp_path / "documents")]
        chunk_corpus(
            Source(path=corpus),
            config_with().passages,
            0,
            1,
            documents,
            [str(tmp_path / "passages")],
        )
    source = {"path": str(file), **more.pop("source", {})}
    questions, left_out = read_questions(
        Dataset(questions=source, corpus="unused", **more), documents
    )
    return questions.to_dicts(), left_out


def saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return tmp_path / name


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.csv", CSV),
        ("q.CSV", "\ufeff" + CSV.replace("\n", "\r\n")),
        ("q.csv", TABLE.write_csv(separator=";")),
        ("q.csv", "My questions, 2026\n\n" + CSV.replace("\n", "\n,,,\n\n")),
        ("q.csv", CSV.replace("id,question,answer,gold", " ID, Question ,ANSWER,Gold Text")),
        ("q.tsv", TABLE.write_csv(separator="\t")),
        ("q.json", json.dumps(ROWS, indent=2)),
        ("q.json", TABLE.write_ndjson()),
        (
            "q.jsonl",
            "\ufeff" + TABLE.write_ndjson().replace('"1.50",', "1.50,").replace("\n", "\r\n\r\n"),
        ),
        ("q.jsonl.gz", gzip.compress(TABLE.write_ndjson().encode(), mtime=0)),
    ],
)
def test_every_way_of_saving_gives_the_same_questions(tmp_path, name, content):
    TABLE.write_parquet(tmp_path / "q.parquet")
    questions, _ = read(saved(tmp_path, name, content))
    assert questions == read(tmp_path / "q.parquet")[0]
    assert [(q["question_id"], *q["answers"]) for q in questions] == [
        (f"0{n}", a) for n, a in enumerate(ANSWERS)
    ]


@pytest.mark.parametrize(
    "cell", ['"[""Oslo"", ""007""]"', "\"['Oslo', '007']\"", "['Oslo' '007']", "Oslo|007"]
)
def test_several_answers_in_a_cell_under_ones_own_column_names(tmp_path, cell):
    file = saved(
        tmp_path, "q.csv", f"Frage,Antwort,Text\nWo?,{cell},In Oslo|Norway.\n".encode("utf-16")
    )
    source = {
        "columns": {"question": "Frage", "answers": "Antwort", "gold": "Text"},
        "separator": "|",
        "encoding": "utf-16",
    }
    (question,), _ = read(file, source=source)
    assert (question["answers"], question["gold"]) == (
        ["Oslo", "007"],
        [{"title": "", "text": "In Oslo|Norway."}],
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.csv", "question,gold\nA?,g\n", "row 2: there is no column 'answers'"),
        ("q.csv", "a,b\n1,2\n", "row 1: no header row"),
        (
            "q.csv",
            "id,question,answer,gold\n1,A?,a,g\n\n1,B?,b,g\n",
            "row 4: the id '1' was already used in row 2",
        ),
        (
            "q.csv",
            'question,answer,gold\nA?,a,"two\nlines"\nB?, ,g\n',
            "row 4: the answer is empty",
        ),
        ("q.csv", "question,answer,gold\nA?,a,\n", "row 2: there is no gold passage"),
        ("q.csv", "question,answer,gold\nA, or B?,a,g\n", "row 2: 4 cells stand under 3"),
        ("q.csv", 'question,answer,gold\nA?,a,"open\nB?,b,g\n', "row 2: unexpected end of data"),
        (
            "q.csv",
            "question,answer,gold_id\nA?,a,d9\n",
            "row 2: the gold id 'd9' is not in the corpus",
        ),
        (
            "q.csv",
            "question,answer,gold\nA?,a,g\nB?,Zoë,g\n".encode("cp1252"),
            "row 3: these bytes are not utf-8",
        ),
        (
            "q.csv",
            (
                "question,answer,gold\n" + "".join(f"{n}?,a,g\n" for n in range(40)) + "B?,é,g\n"
            ).encode("cp1252"),
            "row 42: these bytes",
        ),
        ("q.jsonl", json.dumps(ROWS[0]) + '\n\n{"id": ', "row 3: not valid JSON"),
        (
            "q.jsonl.gz",
            gzip.compress(TABLE.write_ndjson().encode(), mtime=0)[:-9],
            "Compressed file ended",
        ),
        ("q.parquet", "text", "not a whole Parquet file"),
        ("q.xlsx", "text", "must end in one of"),
        (
            "q.jsonl",
            json.dumps(ROWS[0] | {"question": "x" * 20_001}),
            "row 1: .* at most 20,000 characters",
        ),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_broken_file_gets_its_name_row_and_cause(tmp_path, name, content, message):
    corpus = write_jsonl(tmp_path / "corpus.jsonl", [{"id": "d1", "text": "Text."}])
    with pytest.raises(FirstdropError, match=f"{name}.*{message}"):
        read(saved(tmp_path, name, content), corpus, tmp_path)


def test_a_huge_record_is_refused_without_being_read_whole(tmp_path):
    with (tmp_path / "c.jsonl").open("wb") as file:
        file.write(b"x" * (MAX_RECORD_BYTES + 9))
        file.truncate(200 * 2**30)
    with pytest.raises(FirstdropError, match="row 1: a record may hold at most 32 MB"):
        list(read_documents(Source(path=file.name)))


def test_a_messy_corpus_gives_the_same_pool_as_a_clean_one(tmp_path):
    corpus = pl.DataFrame(
        [
            {"id": f"{n:03}", "title": f"T{n}", "text": f"Is {n % 6} thing{n}; item{n}, part{n}."}
            for n in range(60)
        ]
    )
    clean = {
        "questions": write_jsonl(tmp_path / "q.jsonl", ROWS),
        "corpus": write_jsonl(tmp_path / "c.jsonl", corpus.to_dicts()),
    }
    messy = {
        role: str(
            saved(
                tmp_path,
                f"{role}.csv",
                "\ufeffExport\r\n\r\n"
                + table.rename(str.upper).write_csv(separator=";", line_terminator="\r\n"),
            )
        )
        for role, table in {"questions": TABLE, "corpus": corpus}.items()
    }
    pools = [
        make_pool(tmp_path / name, data) for name, data in {"clean": clean, "messy": messy}.items()
    ]
    assert hit_ids(pools[0]) == hit_ids(pools[1]) and all(hit_ids(pools[0]).values())
    assert pools[0].passages("id", "title", "text").equals(pools[1].passages("id", "title", "text"))


@given(
    parts=st.integers(1, 40),
    mark=st.sampled_from(["", "\ufeff"]),
    end=st.sampled_from(["\n", "\r\n"]),
)
def test_the_parts_of_a_file_hold_each_row_once(tmp_path_factory, parts, mark, end):
    lines = [
        json.dumps({"id": str(n), "text": "é" * (n * 7 % 31)}, ensure_ascii=False)
        for n in range(25)
    ]
    source = Source(
        path=str(saved(tmp_path_factory.mktemp("parts"), "c.jsonl", mark + end.join(lines)))
    )
    assert [d.id for part in range(parts) for d in read_documents(source, part, parts)] == list(
        map(str, range(25))
    )


def test_an_id_repeated_in_another_part_is_found(tmp_path):
    rows = [{"id": f"d{n % 50}", "text": f"Text {n}."} for n in range(51)]
    data = {
        "questions": write_jsonl(tmp_path / "q.jsonl", ROWS),
        "corpus": write_jsonl(tmp_path / "c.jsonl", rows),
    }
    with pytest.raises(FirstdropError, match=r"row 51: the id 'd0' was already used in .*row 1\."):
        make_pool(tmp_path, data, parts=3)


def test_a_folder_is_a_corpus_and_its_paths_are_gold_ids(tmp_path):
    (tmp_path / "notes/deep").mkdir(parents=True)
    saved(tmp_path, "notes/deep/a b.md", "\ufeff# Oslo\r\n\r\nA city\r\nin Norway.")
    saved(tmp_path, "notes/image.png", b"\x89PNG")
    file = saved(tmp_path, "q.csv", "question,answer,gold_id\nWhere?,Norway,deep/a b.md\n")
    assert read(file, str(tmp_path / "notes"), tmp_path)[0][0]["gold"] == [
        {"title": "Oslo", "text": "A city in Norway."}
    ]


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
    (question,), left_out = read(tmp_path / "kilt.parquet", corpus, tmp_path)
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
    assert [gold["text"] for gold in read(tmp_path / "hotpot.parquet")[0][0]["gold"]] == [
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
        for question, raw in zip(read(file)[0], json.loads(file.read_text()), strict=True):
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
        questions, left_out = read(file)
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
            for question, raw in zip(read(file)[0], rows, strict=True):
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
        questions, left_out = read(file, kilt_pages(tmp_path, pages), tmp_path, question_text=texts)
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
            read(file)

    @pytest.mark.parametrize("name", ["popQA.1row.tsv", "popQA.reserialised.tsv"])
    def test_popqa_takes_a_paragraph_of_the_subjects_page(self, name, tmp_path):
        rows = pl.read_csv(NATIVE / "popqa" / name, separator="\t").to_dicts()
        pages = {
            (str(n), row["s_wiki_title"]): {1: "Born long ago.", 3: f"Known as {row['obj']}."}
            for n, row in enumerate(rows)
        }
        questions, _ = read(NATIVE / "popqa" / name, kilt_pages(tmp_path, pages), tmp_path)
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
        (question,), _ = read(file, corpus, tmp_path)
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
        questions, _ = read(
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
