"""Searching a corpus with a model, against brute force, and mining hard distractors so."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from sentence_transformers import SentenceTransformer
from support import hit_ids, invented_data, make_pool
from tiny_rankers import pinned_config, tiny_ranker

from firstdrop import paths
from firstdrop.data.corpus import PART_SHIFT
from firstdrop.rankers import dense_index
from firstdrop.rankers.catalogue import ranker_named
from firstdrop.rankers.dense_index import nearest
from firstdrop.rankers.ranking import first_hits, passage_text


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Makes pools of one corpus, in two parts, with any ranker."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(dense_index, "MEAN_SHEET", 16)
    data = invented_data(tmp_path, passages=200, questions=3)
    rankers = {
        "dense": tiny_ranker(tmp_path / "dense", "embedding"),
        "cross": tiny_ranker(tmp_path / "cross", "cross-encoder") | {"depth": 5},
    }
    config, made = pinned_config(rankers, {"datasets": {"d": data}}), []

    def pool(retriever, length=400):
        made.append(tmp_path / f"pool{len(made)}")
        made[-1].mkdir()
        if retriever == "cross":
            (made[-1] / "index").symlink_to(made[0] / "index")
        overlay = {"rankers": rankers, "grid": {"lengths": [length]}}
        return make_pool(made[-1], data | {"retriever": retriever}, overlay, parts=2)

    def search(name, count):
        files = sorted(map(str, made[-1].glob("p[01].parquet")))
        corpus = SimpleNamespace(passage_files=files, document_files=[])
        searcher = ranker_named(config, name, "d", "key").open(made[-1] / "index", corpus)
        return first_hits(searcher, files, pl.read_parquet(made[-1] / "questions"), count)

    return SimpleNamespace(pool=pool, search=search, config=config, made=made, data=data)


@pytest.mark.parametrize("limit", [1, 7, 400, 5000])
def test_dense_search_equals_brute_force_however_the_vectors_are_split(monkeypatch, limit):
    monkeypatch.setattr(dense_index, "SCORES_AT_ONCE", 500)
    chance = np.random.default_rng(0)
    asked, vectors = (chance.normal(size=(n, 8)).astype(np.float32) for n in (9, 1000))
    vectors[500:] = vectors[chance.integers(0, 500, 500)]
    starts = [0, *sorted(chance.choice(np.arange(1, 1000), 30, replace=False))]
    sheets = zip(starts, np.split(vectors, starts[1:]), strict=True)
    for hits, question in zip(nearest(asked, sheets, limit), asked, strict=True):
        scores = (vectors.astype(np.float64) * question).sum(axis=1)
        # Those that tie with the last are left to a deeper search.
        floor = np.sort(scores)[-limit] if limit <= 1000 else -np.inf
        assert sorted(hits.addresses) == np.flatnonzero(scores > floor).tolist()
        assert hits.scores == pytest.approx(scores[hits.addresses])
        assert hits.exhausted == (limit > 1000)


def test_an_embedding_model_finds_what_sentence_transformers_ranks_first(study):
    pool = study.pool("dense")
    passages = pl.concat(map(pl.read_parquet, sorted(study.made[-1].glob("p[01].parquet"))))
    questions = pl.read_parquet(study.made[-1] / "questions")
    model = SentenceTransformer(study.config.rankers["dense"].id)
    texts = list(map(passage_text, passages["title"], passages["text"], strict=True))
    similar = model.similarity(model.encode(questions["question"].to_list()), model.encode(texts))
    found = study.search("dense", 20)
    assert set(found["address"].to_numpy() >> PART_SHIFT) == {0, 1}
    for row, id in enumerate(questions["question_id"]):
        expected = passages["id"][similar[row].argsort(descending=True).numpy()].to_list()
        assert found.filter(row=row)["id"].to_list() == expected[:20]
        assert hit_ids(pool)[id][:8] == expected[:8]


def test_embedding_resumes_and_an_edit_embeds_only_its_neighbours_again(study, monkeypatch):
    embedded, embed = [], dense_index.embed

    def watched(name, entry, texts, are_questions):
        if len(embedded) == stop_at:
            raise KeyboardInterrupt
        embedded.append(texts)
        return embed(name, entry, texts, are_questions)

    monkeypatch.setattr(dense_index, "embed", watched)
    stop_at = 3
    with pytest.raises(KeyboardInterrupt):
        study.pool("dense")
    stop_at = None
    hits = hit_ids(study.pool("dense"))
    assert sum(map(len, embedded)) == len(set().union(*embedded)) == 200

    embedded.clear()
    next(paths.STORE.rglob("*.npy")).write_bytes(b"torn")
    assert hit_ids(study.pool("dense")) == hits and len(embedded) == 1

    embedded.clear()
    corpus = Path(study.data["corpus"])
    added = json.dumps({"id": "new", "text": "A new passage on the topic."})
    corpus.write_text(f"{added}\n{corpus.read_text()}")
    study.pool("dense")
    assert 0 < sum(map(len, embedded)) < 100


def test_a_cross_encoder_reorders_its_depth_and_then_goes_deeper_by_bands(study):
    study.pool("bm25")
    plain, reordered = (study.search(name, 20).filter(row=1) for name in ("bm25", "cross"))
    question = pl.read_parquet(study.made[-1] / "questions")["question"][1]
    ranker = ranker_named(study.config, "cross", "d", "key")
    texts = map(passage_text, plain["title"], plain["text"], strict=True)
    scored = plain.with_columns(score=ranker.score([(question, text) for text in texts]).values)
    bands = (scored[:5], scored[5:10], scored[10:])
    expected = pl.concat(band.sort("score", descending=True) for band in bands)["id"].to_list()
    assert reordered["id"].to_list() == expected != plain["id"].to_list()
    assert study.search("cross", 3).filter(row=1)["id"].to_list() == expected[:3]
    assert len(study.search("cross", 999)) == len(study.search("bm25", 999)) == 600


@pytest.mark.parametrize("retriever", ["dense", "cross"])
def test_a_deeper_pool_extends_a_shallower_one(study, retriever):
    study.pool("bm25")
    shallow, deep = (hit_ids(study.pool(retriever, length)) for length in (300, 3000))
    assert all(5 < len(hits) < len(deep[id]) for id, hits in shallow.items())
    assert shallow == {id: deep[id][: len(hits)] for id, hits in shallow.items()}
