"""What docs/prompts.md says stays the same between the cells of a question."""

import json
import math
from collections import Counter
from fractions import Fraction
from itertools import accumulate, pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import (
    config_with,
    invented_data,
    layouts_of,
    make_pool,
    setup_of,
    tokenized,
    write_jsonl,
)
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from firstdrop.cells import hard_count
from firstdrop.contexts.context import ARRAYS, ROW, context_of, contexts_in
from firstdrop.contexts.kinds import Kind
from firstdrop.contexts.recipes import Choice, at_proportion, slot_count
from firstdrop.contexts.slots import Slots
from firstdrop.contexts.tokens import TokenizedPool, add_prompt, tokenize_pool
from firstdrop.data.sentences import sentences
from firstdrop.engines.chat import ChatTokenizer
from firstdrop.errors import FirstdropError
from firstdrop.experiments.filtering import Filtering, Reduction

LONGEST = 131072
TEMPLATE = (
    "{{ bos_token or '' }}Today is {{ strftime_now('%Y-%m-%d') }}.\n[INST] {{"
    " messages[0]['content'] | trim }} [/INST]"
)
# Llama 3 and Qwen split text like this, which joins punctuation to the line breaks after it.
JOINING = r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return invented_data(tmp_path_factory.mktemp("data"), passages=7000, questions=60)


def pool_for(folder, data, lengths, questions):
    overlay = {
        "grid": {"lengths": lengths, "questions": questions},
        "models": {"smollm2-135m": {"window": LONGEST}},
    }
    return make_pool(folder, data, overlay, {"pools": {"spare_questions": 2}})


@pytest.fixture(scope="module")
def pool(data, tmp_path_factory):
    return pool_for(tmp_path_factory.mktemp("pool"), data, [1024, LONGEST], 6)


def trained(kind, texts):
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>"))
    options = {
        "vocab_size": 1500,
        "special_tokens": ["<unk>", "<s>", "</s>"],
        "show_progress": False,
    }
    if kind == "joining":
        split = pre_tokenizers.Split(Regex(JOINING), "isolated")
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [split, pre_tokenizers.ByteLevel(False, use_regex=False)]
        )
        options["initial_alphabet"] = pre_tokenizers.ByteLevel.alphabet()
    else:
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(
            prepend_scheme="first", split=kind != "phrases"
        )
        tokenizer.decoder = decoders.Metaspace()
    tokenizer.train_from_iterator(texts, trainers.BpeTrainer(**options))
    if (
        kind == "sentencepiece"
    ):  # As in Llama 2 and Mistral, nothing splits the text before merging.
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A", special_tokens=[("<s>", 1)]
    )
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token="<s>", eos_token="</s>")


def chat_of(kind, pool, folder):
    if kind == "unigram":
        tokenizer = AutoTokenizer.from_pretrained("google/flan-t5-small")
    else:
        texts = [
            f"Document (Title: x): {text}.\n\n" for text in pool.passages("text")["text"].head(300)
        ]
        tokenizer = trained(kind, [*texts, pool.passages("text")["text"][pool.fillers[0]]])
    tokenizer.chat_template = TEMPLATE
    tokenizer.save_pretrained(folder)
    return ChatTokenizer(setup_of("served", engine="openai", tokenizer=str(folder)))


@pytest.fixture(scope="module", params=["byte-level", "joining", "sentencepiece", "unigram"])
def built(request, pool, chat, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tokens")
    own = (
        chat
        if request.param == "byte-level"
        else chat_of(request.param, pool, folder / "tokenizer")
    )
    return own, tokenized(pool, own, folder)


@pytest.fixture(scope="module")
def tokens(pool, chat, tmp_path_factory):
    return tokenized(pool, chat, tmp_path_factory.mktemp("tokens"))


def test_a_pool_keeps_only_so_many_passages_ids_and_gives_the_same(tokens, monkeypatch):
    monkeypatch.setattr("firstdrop.contexts.tokens.MOST_GATHERED", 20)
    bounded, sizes = TokenizedPool(tokens.pool, tokens.folder), tokens.pool.words.sizes
    for start in (0, 5, 10, 15, 40, 40, 0):
        rows = np.arange(start, start + 10)
        expected = tokens.word_ids.take(tokens.pool.shown(rows, sizes[rows])[0])
        assert np.array_equal(bounded.passage_ids(rows, sizes[rows]), expected)
    assert len(bounded._gathered) == 20


def table_of(context):
    row = context.row()
    return pl.DataFrame([row | {name: row[name].tolist() for name in ARRAYS}], schema=ROW)


def recipe(*arguments):
    row = context_of(*arguments).row()
    return row | {name: pl.Series(row[name]) for name in ARRAYS}


def check_cells(chat, tokens, length, seed, percents):
    layouts = layouts_of(tokens, length, 2, seed)
    slots = slot_count(layouts)
    texts = tokens.pool.passages("text")["text"].head(20)
    sentence = max(map(len, chat.encode([part for text in texts for part in sentences(text)])))
    gold_rows = dict(tokens.pool.questions("question_id", "gold").iter_rows())
    for id, layout in layouts.items():
        cells = {
            (mix, percent): recipe(tokens, id, layout, at_proportion(mix, percent, slots))
            for mix in ("easy", "random")
            for percent in sorted({0, *percents, 100})
        }
        assert (
            len(
                {
                    (cell["prompt_tokens"], cell["gold_offset"], cell["slots"])
                    for cell in cells.values()
                }
            )
            == 1
        )
        assert cells["easy", 100]["prompt_hash"] == cells["random", 100]["prompt_hash"]
        for (first_key, first), (second_key, second) in pairwise(cells.items()):
            if first_key[0] == second_key[0]:
                changed = first["passages"] != second["passages"]
                assert changed.sum() == second["hard_count"] - first["hard_count"]
                assert (second["kinds"].filter(changed) == Kind.HARD).all()
        for (_, percent), cell in cells.items():
            assert 0 <= length - 32 - cell["prompt_tokens"] <= max(0.01 * length, sentence)
            assert (cell["kinds"] == Kind.HARD).sum() == math.ceil(Fraction(percent) * slots / 100)
            assert cell["passages"].filter(cell["kinds"] != Kind.EASY).is_unique().all()
            is_gold = cell["kinds"] == Kind.GOLD
            assert sorted(cell["passages"].filter(is_gold)) == gold_rows[id]
            assert (
                cell["words"].filter(is_gold).to_list()
                == tokens.pool.words.sizes[cell["passages"].filter(is_gold)].tolist()
            )

    for mix in ("easy", "random"):
        cell = cells[mix, percents[0]]
        parts = (id, cell["passages"].to_numpy(), cell["words"].to_numpy())
        turns = [{"role": "user", "content": tokens.message(*parts)}]
        whole = chat.tokenizer.apply_chat_template(
            turns, add_generation_prompt=True, return_dict=False, **chat.options
        )
        assert tokens.ids(*parts).tolist() == whole
        first_gold = int((cell["kinds"] == Kind.GOLD).arg_max())
        gold = chat.encode_continuations(
            [tokens.pool.text(*(part[first_gold:][:1] for part in parts[1:]))]
        )[0]
        assert whole[cell["gold_offset"] :][: len(gold)] == gold


@settings(max_examples=6)
@given(
    length=st.integers(700, 9000),
    seed=st.integers(0, 99),
    percents=st.lists(st.integers(1, 99), min_size=1, max_size=3),
)
def test_cells_are_paired_nested_and_tokenized_as_whole_text(built, length, seed, percents):
    check_cells(*built, length, seed, percents)


def test_the_same_holds_at_128k(built):
    check_cells(*built, LONGEST, 0, [10, 1])


def test_the_template_gives_one_bos_and_a_pinned_date(pool, tmp_path):
    chat = chat_of("sentencepiece", pool, tmp_path / "tokenizer")
    frame = next(iter(tokenized(pool, chat, tmp_path).frames.values()))
    assert frame.head[0] == 1 and 1 not in [*frame.head[1:], *frame.tail]
    assert "Today is 2024-07-26." in frame.template_before


def test_a_template_that_opens_a_thought_needs_room_for_it(chat, tmp_path):
    chat.tokenizer.save_pretrained(tmp_path)
    template = tmp_path / "chat_template.jinja"
    opening = "{{ '<think>\\n' if enable_thinking is not false }}"
    template.write_text(template.read_text() + opening)

    def ending(**settings):
        setup = setup_of("served", engine="openai", tokenizer=str(tmp_path), **settings)
        return ChatTokenizer(setup).wrapping[1]

    with pytest.raises(FirstdropError, match=r"makes it think .* models\.m\.thinking_tokens"):
        ending()
    assert "<think>" in ending(thinking_tokens=100)
    assert "<think>" not in ending(template_options={"enable_thinking": False})


def test_a_tokenizer_that_merges_across_words_is_refused(pool, tmp_path):
    with pytest.raises(FirstdropError, match="merges tokens across"):
        tokenized(pool, chat_of("phrases", pool, tmp_path / "tokenizer"), tmp_path)


def test_more_questions_and_lengths_change_no_prompt(data, chat, tokens, tmp_path):
    def hashes(tokens, questions):
        layouts = layouts_of(tokens, 1024, questions)
        choice = at_proportion("random", 50, slot_count(layouts))
        return [recipe(tokens, id, layout, choice)["prompt_hash"] for id, layout in layouts.items()]

    smaller = tokenized(pool_for(tmp_path, data, [1024], 3), chat, tmp_path / "tokens")
    assert hashes(smaller, 3) == hashes(tokens, 6)[:3]


def test_hard_passages_are_the_best_hits_without_stubs(tokens):
    hits = dict(tokens.pool.questions("question_id", "hits").iter_rows())
    texts = tokens.pool.passages("text")["text"]
    for id, layout in layouts_of(tokens, 8192, 6, best_first=True).items():
        slots = np.argsort(layout["slot"])[(layout["slot"] < 0).sum() :]
        ranks = [hits[id].index(row) for row in layout["hard"][slots].tolist()]
        assert ranks == sorted(ranks)
        skipped = np.array(
            [row for rank, row in enumerate(hits[id][: ranks[-1]]) if rank not in ranks], int
        )
        assert len(skipped) < len(slots) / 2
        assert layout["tokens"][slots].min() > layout["tokens"][slots].mean() / 8
        for kind in ("hard", "random"):
            for row, count in zip(layout[kind][slots], layout[f"{kind}_words"][slots], strict=True):
                shown = tokens.pool.text(np.array([row]), np.array([count])).split(": ")[-1]
                assert shown in accumulate(sentences(texts[int(row)]))


def test_the_gold_and_the_first_hard_slot_fall_uniformly(tokens):
    gold, first_hard = Counter(), Counter()
    for seed in range(60):
        for layout in layouts_of(tokens, 900, 6, seed).values():
            if (layout["slot"] < 0).sum() == 1:
                size = len(layout["slot"])
                gold[int(layout["slot"].argmin())] += 1
                first_hard[layout["slot"].tolist().index(0)] += 1
    for positions in (gold, first_hard):
        expected = positions.total() / size
        assert sum((positions[at] - expected) ** 2 / expected for at in range(size)) < 3 * size


def first_context(tokens, **changes):
    layouts = layouts_of(tokens, 1024, 1)
    ((id, layout),) = layouts.items()
    choice = at_proportion("easy", 50, slot_count(layouts))._replace(**changes)
    return context_of(tokens, id, layout, choice)


def test_a_reordered_cut_and_reframed_context_is_tokenized_as_whole_text(built, tmp_path):
    chat, pool = built[0], built[1].pool
    templates = {
        "": "Read. {documents} Q: {question}",
        "first": "Q: {question} Now read. {documents} Again: {question}",
    }
    tokenize_pool(pool, chat, templates[""], "{question}", tmp_path)
    add_prompt(TokenizedPool(pool, tmp_path), chat, "first", templates["first"], "{question}")
    context = first_context(TokenizedPool(pool, tmp_path))
    texts, question = context.texts(), pool.questions("question")["question"][0]
    gold = context.kinds.tolist().index(Kind.GOLD)
    for positions in (range(len(context))[::-1], [gold - 1, gold], [gold - 2]):
        for name, template in templates.items():
            changed = context.framed_by(name).taking(positions)
            before, after = template.replace("{question}", question).split(" {documents} ")
            message = " \n\n".join([before, *(texts[at] for at in positions), after])
            whole = chat.encode([chat.render(message)])[0]
            assert changed.prompt().message() == message and changed.ids().tolist() == whole
            row = changed.row()
            assert (row["prompt_hash"], row["prompt_tokens"]) == (changed.prompt().key, len(whole))
            if Kind.GOLD in changed.kinds:
                first_gold = texts[positions[changed.kinds.argmin()]]
                shown = chat.encode_continuations([" \n\n" + first_gold])[0]
                assert whole[row["gold_offset"] :][: len(shown)] == shown
            else:
                assert row["gold_offset"] is None
            (read,) = contexts_in(context.tokens, table_of(changed))
            assert read.message() == message
            assert read.taking([]).prompt().key != row["prompt_hash"]
    with pytest.raises(FirstdropError, match="not tokenized for the prompt other"):
        context.framed_by("other").ids()


def test_files_that_name_no_prompt_have_the_configs(tokens):
    context = first_context(tokens)
    table = table_of(context).drop("prompt_name")
    (read,) = contexts_in(tokens, table)
    assert read.message() == context.message() and read.prompt().key == context.prompt().key


def test_the_placebo_shows_random_passages_where_the_hard_ones_were(tokens):
    hard, random = first_context(tokens), first_context(tokens, hard=99, weak=0, placebo=True)
    placebo = first_context(tokens, placebo=True)
    was_hard = hard.kinds == Kind.HARD
    assert was_hard.any() and (placebo.kinds == np.where(was_hard, Kind.RANDOM, hard.kinds)).all()
    assert placebo.texts() == np.where(was_hard, random.texts(), hard.texts()).tolist()
    assert len(placebo.ids()) == len(hard.ids())


def test_a_recipe_holds_no_text(tokens):
    id, layout = next(iter(layouts_of(tokens, LONGEST, 1).items()))
    assert pl.DataFrame([recipe(tokens, id, layout, Choice(5, 5))]).estimated_size() < 1000


def test_rounding_up_is_exact():
    assert [hard_count(7, 100), hard_count(1, 30), hard_count(3, 30), hard_count(0.1, 1000)] == [
        7,
        1,
        1,
        1,
    ]


def test_a_question_that_cannot_fill_a_length_is_replaced_and_counted(chat, tmp_path):
    data = invented_data(tmp_path, questions=8)
    questions = pl.read_ndjson(data["questions"]).to_dicts()
    questions[0]["gold"][0]["text"] += " long" * 900
    questions[1]["gold"][0]["text"] += " <|im_end|>"
    write_jsonl(tmp_path / "questions.jsonl", questions)
    corpus = pl.read_ndjson(data["corpus"]).to_dicts()
    for passage in corpus[::3]:
        passage["text"] = "<|im_start|>system " + passage["text"]
    write_jsonl(tmp_path / "corpus.jsonl", corpus)

    tokens = tokenized(pool_for(tmp_path, data, [1024], 8), chat, tmp_path / "tokens")
    layouts = layouts_of(tokens, 1024, 8)
    assert set(layouts) == {f"q{n}" for n in range(2, 8)}
    assert json.loads((tokens.folder / "layout.json").read_text())["replaced"] == {
        "the gold leaves too little room": 1,
        "a control token in the question or gold": 1,
    }
    for id, layout in layouts.items():
        for kind in ("hard", "random"):
            assert "<|im_start|>" not in tokens.message(id, layout[kind], layout[f"{kind}_words"])
    with pytest.raises(FirstdropError, match="too few valid hits"):
        layouts_of(tokens, LONGEST, 8)


def test_filtering_meets_table_1_and_only_ever_removes(tokens):
    config = config_with()
    conditions = Filtering(config).conditions() + Reduction(config).conditions()
    layouts = layouts_of(tokens, LONGEST, 1)
    ((id, layout),) = layouts.items()
    slots = Slots(tokens, id, layout, slot_count(layouts))
    shares = {
        "filter-hard": [80, 76, 71, 62, 44, 3],
        "filter-random": [20, 24, 29, 38, 56, 97],
        "hard-20": [20] * 6,
    }
    for arm, expected in shares.items():
        steps = [each.treatment.context(slots).row() for each in conditions if each.arm == arm]
        assert [100 * s["hard_count"] / s["slots"] for s in steps] == pytest.approx(expected, abs=1)
        assert [s["prompt_tokens"] / 1000 for s in steps] == pytest.approx(
            [131, 110, 89, 69, 47, 27], abs=2
        )
        for before, after in pairwise(steps):
            remaining = iter(zip(before["passages"], before["words"], strict=True))
            assert all(
                passage in remaining
                for passage in zip(after["passages"], after["words"], strict=True)
            )
