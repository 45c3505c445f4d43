"""Prompts from a folder of documents with code and tables: their ids, their cost, and any cue.

Each gold is a passage of the corpus, and its question is a few of its own words.
"""

import argparse
import json
import random
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import CELLS, scratch

# isort: split
from support import SMOL, config_with, layouts_of, make_pool, setup_of, tokenized, write_jsonl
from transformers import AutoTokenizer

from firstdrop.config.definitions import Source
from firstdrop.contexts.context import context_of
from firstdrop.contexts.recipes import at_proportion, slot_count
from firstdrop.data.corpus import chunk_corpus
from firstdrop.engines.chat import ChatTokenizer

TOKENIZERS = [
    SMOL,
    "ibm-granite/granite-4.0-350m",
    "openai-community/gpt2",
    "FacebookAI/xlm-roberta-base",
]
TAGGED = '<doc title="{title}">{text}</doc>'
SHORT, LONG = 4096, 32768
SHORT_QUESTIONS, LONG_QUESTIONS = 200, 2


def data_from(documents: Path, folder: Path) -> dict[str, str]:
    files = [str(folder / "documents")], [str(folder / "passages")]
    chunk_corpus(Source(path=str(documents)), config_with().passages, 0, 1, *files)
    rows = pl.read_parquet(files[1], columns=["title", "text"]).to_dicts()
    chance = random.Random(0)
    asked = [
        {"question": " ".join(chance.choices(row["text"].split(), k=8)), "answers": [f"answer{n}"]}
        | {"gold": [row | {"text": f"answer{n} {row['text']}"}]}
        for n, row in enumerate(chance.sample(rows, SHORT_QUESTIONS + 20))
    ]
    return {
        "questions": write_jsonl(folder / "questions.jsonl", asked),
        "corpus": write_jsonl(folder / "corpus.jsonl", rows),
        "retriever": "tantivy",
    }


def chat_of(name: str, folder: Path) -> ChatTokenizer:
    tokenizer = AutoTokenizer.from_pretrained(name)
    tokenizer.chat_template = tokenizer.chat_template or "Q: {{ messages[0].content }}\nA:"
    tokenizer.save_pretrained(folder)
    return ChatTokenizer(setup_of("served", engine="openai", tokenizer=str(folder)))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("documents", type=Path)
with scratch() as folder:
    data = data_from(parser.parse_args().documents.resolve(), folder)
    chats = {name: chat_of(name, folder / name) for name in TOKENIZERS}
    for cut, document in ((True, None), (False, TAGGED)):
        overlay = {
            "grid": {"lengths": [SHORT, LONG], "questions": SHORT_QUESTIONS},
            "models": {"smollm2-135m": {"window": LONG}},
            "passages": {"cut": cut},
            "prompts": {"document": document},
        }
        pool = make_pool(folder / f"{cut}", data, overlay)
        print(f"cut: {cut}, format: {document}, {len(pool.vocabulary):,} words")
        for name, chat in chats.items():
            start = time.process_time()
            tokens = tokenized(pool, chat, pool.folder / name)
            tokenizing = time.process_time() - start
            layouts = layouts_of(tokens, LONG, LONG_QUESTIONS)
            contexts = [
                context_of(tokens, *item, at_proportion(*cell, slot_count(layouts)))
                for item in layouts.items()
                for cell in CELLS
            ]
            ids = [context.ids() for context in contexts]
            ours = time.process_time() - start - tokenizing
            texts = [chat.render(context.message()) for context in contexts]
            start = time.process_time()
            whole = [chat.encode([text])[0] for text in texts]
            theirs = time.process_time() - start
            same = sum(map(np.array_equal, ids, whole, strict=True))
            print(
                f"  {name}: {same} of {len(ids)} have the same ids."
                f" CPU: pool {tokenizing:.1f} s, then prompts {ours:.1f} s; each whole {theirs:.1f} s"
            )
        tokens = tokenized(pool, chats[SMOL], pool.folder / SMOL)
        layouts = layouts_of(tokens, SHORT, SHORT_QUESTIONS, best_first=True)
        print(" ", json.loads((tokens.folder / "layout.json").read_text()))
        hits = dict(pool.questions("question_id", "hits").iter_rows())
        slots = pl.concat(
            pl.DataFrame(layout)
            .filter(pl.col("slot") >= 0)
            .with_columns(is_best=pl.col("hard").is_in(hits[id][: slot_count(layouts)]))
            for id, layout in layouts.items()
        )
        sizes = pool.words.sizes
        shares = {"hard among the best hits": slots["is_best"].mean()} | {
            f"{kind} whole": np.mean(sizes[slots[kind]] == slots[f"{kind}_words"].to_numpy())
            for kind in ("hard", "random")
        }
        print(" ", ", ".join(f"{what} {share:.0%}" for what, share in shares.items()))
