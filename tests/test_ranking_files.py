"""Ranking files as other tools save them: each shape must give the same hits."""

import csv
import json
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from support import config_with, hit_ids, invented_data, make_pool, write_jsonl

from firstdrop.config.definitions import Source
from firstdrop.data.corpus import chunk_corpus
from firstdrop.errors import FirstdropError
from firstdrop.rankers.file_ranker import RunFile
from firstdrop.rankers.replay import replayed

ASKED = {"Q1": "Who wrote it?", "Q2": "Where is Zürich?"}
QUESTIONS = pl.DataFrame({"question_id": list(ASKED), "question": list(ASKED.values())})
TEXTS = {"007": 'She said "it\'s mine", twice.', "B b.md": "- one\n- two", "c": "Ærø, 1.50 km."}
RANKED = {"Q1": ["c", "007", "B b.md"], "Q2": ["B b.md", "c"]}
EXPECTED = {id: [TEXTS[name] for name in names] for id, names in RANKED.items()}
LONG = " ".join(f"Sentence number {n} says little." for n in range(120))
HITS = [(id, name, rank) for id, names in RANKED.items() for rank, name in enumerate(names, 1)]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    rows = [{"id": id, "text": text} for id, text in (TEXTS | {"long": LONG}).items()]
    files = SimpleNamespace(document_files=[str(folder / "d")], passage_files=[str(folder / "p")])
    source = Source(path=write_jsonl(folder / "corpus.jsonl", rows))
    chunk_corpus(source, config_with().passages, 0, 1, files.document_files, files.passage_files)
    return files


def save(path, content):
    if isinstance(content, str):
        path.write_text(content)
    elif path.suffix == ".jsonl":
        write_jsonl(path, content)
    elif path.suffix == ".json":
        path.write_text(json.dumps(content, indent=2))
    elif path.suffix == ".parquet":
        pl.DataFrame(content).write_parquet(path)
    else:
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(content[0]))
            writer.writeheader()
            writer.writerows(content)
    return path


def texts_from(path, corpus=None, k=5, questions=QUESTIONS, **source):
    hits = replayed(RunFile(run=Source(path=str(path), **source)), corpus, questions, k)
    return dict(hits.group_by("question_id").agg("text").rows())


def rows(question, column, hit=TEXTS.get, whole=list, **more):
    """A row for each question, the last first. `question` is a column of its id or of its words."""
    return [
        {question: id if "id" in question else ASKED[id], column: whole(list(map(hit, names)))}
        | more
        for id, names in reversed(RANKED.items())
    ]


RAGAS = rows("user_input", "retrieved_contexts", reference_contexts=["The gold."], response="No.")
OLD_RAGAS = rows("question", "contexts", answer="No.", ground_truth="Yes.")
# Its ids are only positions.
RAGCHECKER = [
    row | {"query_id": f"Q{n}"}
    for n, row in enumerate(
        rows("query", "retrieved_context", lambda name: {"doc_id": "c", "text": TEXTS[name]}), 1
    )
]
OF_TEXTS = {
    "ragas.jsonl": RAGAS,
    "ragas.csv": RAGAS,
    "ragas.parquet": RAGAS,
    "ragas-with-ids.jsonl": [
        row | {"retrieved_context_ids": list(range(len(row["retrieved_contexts"])))}
        for row in RAGAS
    ],
    "old-ragas.jsonl": OLD_RAGAS,
    "old-ragas-columns.json": pl.DataFrame(OLD_RAGAS).to_dict(as_series=False),
    "old-ragas-pandas.csv": rows("question", "contexts", whole=lambda t: np.array(t, object)),
    "ragchecker.json": {"results": RAGCHECKER, "metrics": {}},
    "old-ragchecker.json": {"input_data": RAGCHECKER},
    "nested.jsonl": rows(
        "input", "context", lambda name: {"page_content": TEXTS[name], "metadata": {"id": name}}
    ),
    "respelt.jsonl": [row | {"question": row["question"].upper()[:-1]} for row in OLD_RAGAS],
    "beside-its-gold.jsonl": rows("question", "context", doc_id="c"),
    "each-context.csv": [
        {"qid": id, "rank": rank, "context": TEXTS[name], "score": "n/a"} for id, name, rank in HITS
    ],
    "twice.jsonl": RAGAS * 2,
    "each-hit.csv": [
        {"id": n, "Query": ASKED[id], "Rank": rank, "Text": TEXTS[name]}
        for n, (id, name, rank) in enumerate(reversed(HITS))
    ],
}
TREC = "".join(f"{id} Q0 {name} {rank} {-rank} run\n" for id, name, rank in reversed(HITS))
OF_IDS = {
    "run.trec": TREC,
    "run.tsv": TREC.replace(" Q0 ", "\tQ0\t"),
    "ids.jsonl": rows("question_id", "chunk_ids", str),
    "ids.csv": rows("qid", "retrieved_ids", str),
    "ragas-ids.jsonl": rows("user_input", "retrieved_context_ids", str),
    "bare.jsonl": rows("id", "retrieved", str, doc_ids=["long", "long"]),
    "ids-beside-golds.jsonl": rows("id", "retrieved_ids", str, passages=["The gold."]),
    "objects.jsonl": rows("id", "hits", lambda name: {"docid": name, "score": 1}),
    "pairs.jsonl": rows("id", "hits", lambda name: [name, 0.5]),
    "ragchecker-ids.json": rows("query", "retrieved_context", lambda n: {"doc_id": n, "text": ""}),
    "beir.json": {
        id: {name: -names.index(name) for name in sorted(names)} for id, names in RANKED.items()
    },
    "each-id.csv": [{"query_id": q, "chunk_id": name, "score": -rank} for q, name, rank in HITS],
}


@pytest.mark.parametrize("name", OF_TEXTS)
def test_a_log_of_texts_gives_the_same_hits_in_any_shape_with_or_without_a_corpus(
    name, tmp_path, corpus
):
    file = save(tmp_path / name, OF_TEXTS[name])
    assert texts_from(file) == texts_from(file, corpus) == EXPECTED


@pytest.mark.parametrize("name", OF_IDS)
def test_ids_give_the_same_hits_in_any_shape(name, tmp_path, corpus):
    file = save(tmp_path / name, OF_IDS[name])
    assert texts_from(file, corpus) == EXPECTED
    assert texts_from(file, corpus, k=1) == {id: texts[:1] for id, texts in EXPECTED.items()}


def test_columns_and_a_separator_can_be_named(tmp_path, corpus):
    file = save(tmp_path / "log.csv", rows("asked", "found", str, "|".join))
    named = {"columns": {"question": "asked", "retrieved": "found"}, "separator": "|"}
    assert texts_from(file, corpus, **named) == EXPECTED


def test_a_named_document_comes_whole_and_a_named_piece_alone(tmp_path, corpus):
    found = texts_from(save(tmp_path / "run.tsv", "Q1\tlong\t1\nQ2\tlong#1\t1\n"), corpus)
    (piece,) = found["Q2"]
    assert found["Q1"] == [LONG] and piece in LONG[1:-1]


def test_an_id_of_another_numbering_never_stands_for_a_question(tmp_path):
    log = [{"query_id": "Q1", "query": ASKED["Q2"], "contexts": ["For the second."]}]
    assert texts_from(save(tmp_path / "log.jsonl", log)) == {"Q2": ["For the second."]}
    rewritten = [{"query_id": id, "query": "x y", "contexts": [f"For {id}."]} for id in ASKED]
    assert texts_from(save(tmp_path / "log.jsonl", rewritten))["Q2"] == ["For Q2."]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", [{"id": "other", "contexts": ["a b"]}], "nothing for 2 of the 2 questions"),
        ("a.trec", "9 Q0 c 1 1 run\n", "nothing for 2 of the 2 questions"),
        ("a.jsonl", [{"id": "Q1", "chunks": ["c", "gone"]}], "row 1: the id 'gone' is not in"),
        ("a.jsonl", [{"id": "Q1", "chunks": ["x-1", "x-2"]}], "'x-1' is not in .* 1 more"),
        ("a.jsonl", [{"id": "Q1", "found": ["a b"]}], "row 1: .* set columns.retrieved"),
        ("a.jsonl", [{"contexts": ["a b"]}], "row 1: a row needs its question"),
        ("a.jsonl", [{"id": "Q1", "hits": [{"score": 1}]}], "row 1: a hit needs an id or a text"),
        ("a.jsonl", [*RAGAS, RAGAS[0] | {"retrieved_contexts": []}], "row 3: .* hits in row 1"),
        ("a.csv", [{"id": "Q1", "contexts": "['a b', 'c"}], "row 2: this list of hits has no end"),
        ("a.csv", [{"qid": "Q1", "doc_id": n, "rank": 1} for n in TEXTS], "row 3: each hit"),
        ("a.csv", [{"qid": "Q1", "doc_id": "c", "score": s} for s in (1, 2, 3)], "column rank"),
        ("a.csv", [{"id": id, "contexts": ""} for id in ASKED], "holds no hits"),
    ],
)
def test_a_file_that_cannot_be_replayed_is_refused(name, content, message, tmp_path, corpus):
    with pytest.raises(FirstdropError, match=message):
        texts_from(save(tmp_path / name, content), corpus)


@pytest.mark.parametrize("name", ["run.trec", "ids.jsonl", "bare.jsonl", "pairs.jsonl"])
def test_ids_with_no_corpus_are_never_shown_as_texts(name, tmp_path):
    with pytest.raises(FirstdropError, match="is an id, and the data set has no corpus"):
        texts_from(save(tmp_path / name, OF_IDS[name]))


def test_a_log_mines_the_same_distractors_as_a_run(tmp_path):
    data = invented_data(tmp_path, passages=60, questions=2)
    texts = pl.read_ndjson(data["corpus"])["text"]
    order = range(30, 0, -1)
    files = {
        "run.trec": "".join(f"q{q} Q0 d{n} {40 - n} {n} r\n" for q in (0, 1) for n in order),
        "ids.jsonl": [{"id": f"q{q}", "chunk_ids": [f"d{n}" for n in order]} for q in (0, 1)],
        "texts.jsonl": [{"id": f"q{q}", "contexts": [texts[n] for n in order]} for q in (0, 1)],
    }

    def mined(name, content):
        dataset = data | {"run": str(save(tmp_path / name, content))}
        return hit_ids(make_pool(tmp_path / name[:-2], dataset, {"grid": {"questions": 2}}))

    run, *logs = (mined(*file) for file in files.items())
    assert run["q0"][:2] == ["d30", "d29"] and logs == [run, run]
    with pytest.raises(FirstdropError, match="is no passage of the corpus"):
        mined("other.jsonl", [{"id": "q0", "contexts": ["Some other text."]}])


@pytest.mark.parametrize("whole_at", [1, 2])
@pytest.mark.parametrize(
    "otherwise",
    [lambda id: ("", ASKED[id]), lambda id: (id, ""), lambda id: (id, ASKED[id].upper()[:-1])],
    ids=["no id", "no question", "retyped"],
)
def test_one_questions_rows_need_not_all_name_it_alike(tmp_path, corpus, whole_at, otherwise):
    names = ("query_id", "question", "chunk_id", "rank")
    cells = [
        (*((id, ASKED[id]) if rank == whole_at else otherwise(id)), name, rank)
        for id, name, rank in HITS
    ]
    file = save(tmp_path / "log.csv", [dict(zip(names, row, strict=True)) for row in cells])
    assert texts_from(file, corpus) == EXPECTED


def test_two_questions_with_one_id_keep_their_own_rows(tmp_path, corpus):
    log = [
        {"query_id": "1", "question": ASKED[id] * (rank == 1), "chunk_id": name, "rank": rank}
        for id, name, rank in HITS
    ]
    assert texts_from(save(tmp_path / "log.csv", log), corpus) == EXPECTED
