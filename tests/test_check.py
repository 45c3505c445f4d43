"""`snakemake check`: what it tries, what it catches, and when the estimate uses its rates."""

import json
import os
import re
import shutil
import signal
import socket
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from stub_server import completion
from support import ROOT, SMOL, config_with

from firstdrop import paths
from firstdrop.cells import AtProportion, hard_count
from firstdrop.checks import node, trial
from firstdrop.checks.apart import run_apart
from firstdrop.checks.samples import FACTS
from firstdrop.checks.trial import Timing
from firstdrop.engines import batching, devices
from firstdrop.engines.base import shared_length
from firstdrop.engines.checkpoints import resolve
from firstdrop.errors import FirstdropError
from firstdrop.plan.answers import RunPack
from firstdrop.plan.check_list import checks_of, gatekeepers
from firstdrop.plan.checking import CheckModel, CheckNode
from firstdrop.plan.counted import PromptCounter
from firstdrop.plan.estimate import bill, estimate_text
from firstdrop.plan.graph import Plan
from firstdrop.plan.machine import Machine
from firstdrop.plan.measured import Measurement, measurement_of, request_of
from firstdrop.plan.study import Study

HERE, CLUSTER = Machine(1, 0), Machine(None, 0)
PAPER = ROOT / "config/paper.yaml"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(trial, "TIMED_SECONDS", 0.01)


def plan_of(*overlays, machine=HERE):
    return Plan(Study(machine.fitted(config_with(*overlays)), ROOT))


def step_of(*overlays, verb="generate", kind=CheckModel):
    """With its model pinned, and invented prompts."""
    plan = plan_of(*overlays)
    check = next(check for check in checks_of(plan) if check.way.verb == verb)
    for length in getattr(check, "packs", ()):
        check.packs[length] = ()
    file = Path(paths.checkpoint(check.way.name))
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(resolve(check.model, paths.STORE)._asdict()))
    return kind(plan.study, HERE, check)


def tried(*overlays, verb="generate"):
    step = step_of(*overlays, verb=verb)
    return step.check.trial(step.study).run()


def one_model(length=256, **entry):
    return {"grid": {"models": ["m"], "lengths": [length]}, "models": {"m": entry}}


def reader(chat):
    def respond(message, _):
        asked = [fact.answer for fact in FACTS if fact.question in message]
        return completion(asked[0] if asked else "unsure", len(chat.message_ids(message)))

    return respond


def test_each_way_of_running_a_model_is_checked_at_its_longest():
    checks = {check.way.label: check for check in checks_of(plan_of(PAPER, machine=CLUSTER))}
    assert {label: check.longest for label, check in checks.items()} == {
        "qwen2.5-7b/filter_leaks": 0,
        "qwen2.5-7b/judge": 0,
        "qwen2.5-7b/generate": 32768,
        "qwen2.5-7b/generate-with-rope": 131072,
        "qwen3-next-80b/generate": 131072,
        "llama-3.2-1b/generate": 131072,
        "llama-3.2-1b/probe": 131072,
        "llama-3.1-8b/generate": 131072,
        "llama-3.1-8b/generate-at-0.9": 131072,
        "llama-3.1-8b/probe": 131072,
    }
    assert all(f.startswith("results/models/") for c in checks.values() for f in c.inputs)
    assert [check.longest for check in gatekeepers(list(checks.values()))] == [131072] * 4


def test_the_rankers_in_use_are_checked_and_no_others():
    def rankers(*overlays):
        return {c.way.name for c in checks_of(plan_of(*overlays)) if c.way.verb == "rank"}

    assert rankers() == set()
    assert rankers({"datasets": {"demo": {"retriever": "e5-small"}}}) == {"e5-small"}
    assert rankers({"experiments": ["defences"]}) == {"minilm"}


def test_a_real_model_passes_and_a_fault_in_its_fast_path_does_not(smol, monkeypatch):
    study = one_model(160, id=SMOL)
    findings = tried(study)
    assert re.search(r"invented prompt of 12[0-8] tokens", " ".join(findings.remarks))
    assert findings.shares_prefixes and findings.timings[0].seconds > 0

    from firstdrop.checks.prompts import Writer, own_answerer

    step = step_of(study)
    engine = own_answerer(step.check.setup(step.study)).engine
    writer = Writer(engine.chat, step.study.prompts["answer"], step.study.document)
    attend = batching.step_attention
    monkeypatch.setattr(batching, "step_attention", lambda *all: attend(*all[:-1], all[-1] / 2))
    with pytest.raises(FirstdropError, match=r"fast path is wrong.*models\.m\.dtype"):
        engine.compare_with_plain([writer.prompt(fact) for fact in FACTS[:3]])


def test_another_models_template_is_caught(random_model):
    folder = random_model()
    (folder / "chat_template.jinja").write_text(
        "{% for m in messages %}<|start_header_id|>{{ m.role }}<|end_header_id|>\n\n"
        "{{ m.content }}<|eot_id|>{% endfor %}<|start_header_id|>assistant<|end_header_id|>\n\n"
    )
    with pytest.raises(FirstdropError, match=r"another model's template.*models\.m\.id"):
        tried(one_model(id=str(folder)))


def test_a_model_that_cannot_read_the_gold_is_caught(random_model):
    with pytest.raises(FirstdropError, match=r"answered 0 of 8.*template_options"):
        tried(one_model(id=str(random_model()), reply_tokens=2))


def test_the_probe_is_tried(random_model):
    findings = tried(
        one_model(id=str(random_model())), {"experiments": ["attention"]}, verb="probe"
    )
    assert 210 < findings.timings[0].tokens <= 224


def test_a_missing_gpu_is_caught_without_the_weights(random_model):
    folder = random_model()
    (folder / "model.safetensors").write_bytes(b"")
    with pytest.raises(FirstdropError, match=r"this job has none.*models\.m\.gpus"):
        step_of(one_model(id=str(folder), gpus=1), kind=CheckNode).run()


def test_a_length_that_cannot_fit_is_caught_by_arithmetic(random_model, monkeypatch):
    folder = str(random_model(max_position_embeddings=2**40))
    with pytest.raises(FirstdropError, match=r"does not fit in memory.*grid\.lengths"):
        step_of(one_model(2**36, id=folder), kind=CheckNode).run()
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "100")
    with pytest.raises(FirstdropError, match=r"may use 0\.1 GB"):
        step_of(one_model(2**20, id=folder), kind=CheckNode).run()


@pytest.mark.parametrize(
    ("config", "numbers"),
    [
        ({}, 2 * 32 * 8 * 128),
        ({"sliding_window": 4096}, 0),
        ({"sliding_window": 4096, "use_sliding_window": False}, 2 * 32 * 8 * 128),
        ({"layer_types": ["sliding_attention", "full_attention"] * 16}, 2 * 16 * 8 * 128),
        ({"full_attention_interval": 4, "head_dim": 256}, 2 * 8 * 8 * 256),
        ({"kv_lora_rank": 512}, 0),
        ({"mamba_d_state": 128}, 0),
    ],
)
def test_the_arithmetic_never_asks_for_more_than_a_model_keeps(config, numbers):
    llama = {"num_hidden_layers": 32, "num_attention_heads": 32, "num_key_value_heads": 8}
    assert node._cached_numbers(llama | {"hidden_size": 4096} | config) == numbers


@dataclass
class Killed:
    def run(self):
        os.kill(os.getpid(), signal.SIGKILL)


def test_a_process_that_is_killed_is_reported_with_what_to_change():
    with pytest.raises(FirstdropError, match=r"m was killed.*Shorten it"):
        run_apart(Killed(), "m", "Shorten it")


def test_a_dead_server_is_caught(smol):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unlistening.getsockname()[1]}/v1"
        with pytest.raises(FirstdropError, match=r"m at .* could not be reached.*base_url"):
            tried(one_model(id="x", engine="openai", base_url=url, tokenizer=SMOL))


@pytest.mark.parametrize("verb", ["judge", "filter_leaks"])
def test_a_judge_must_tell_right_from_wrong(server, verb):
    study = {
        "models": {"j": {"id": "stub", "engine": "openai", "base_url": server.url}},
        "judge": {"name": "j"},
        "leak_filter": {"model": "j"},
    }
    yes, no = ("CORRECT", "INCORRECT") if verb == "judge" else ("YES", "NO")

    def respond(message, _):
        (answer,) = json.loads(re.search(r"<accepted_answers>(.*?)<", message)[1])
        return completion(yes if answer in message.partition("</accepted_answers>")[2] else no)

    server.respond = respond
    assert tried(study, verb=verb).remarks == ["was right in 16 of 16 plain cases"]
    server.respond = lambda *_: completion(yes)
    with pytest.raises(FirstdropError, match=r"right in 8 of 16.*(judge\.name|leak_filter\.model)"):
        tried(study, verb=verb)


def test_cards_are_read_from_nvidia_smi(tmp_path, monkeypatch):
    program = tmp_path / "nvidia-smi"
    rows = ["0, GPU-a, NVIDIA H100 80GB HBM3, 81559, 4", "1, GPU-b, NVIDIA GB10, [N/A], [N/A]"]
    program.write_text(f"#!/bin/sh\n{shutil.which('cat')} <<E\n" + "\n".join(rows) + "\nE\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    for listed, cards in {"0": 1, "GPU-a": 1, "1": 0, "MIG-c": 0}.items():
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", listed)
        assert devices.visible_cards() == [("NVIDIA H100 80GB HBM3", 81559 * 2**20, 2**22)] * cards


def measure(plan, hardware, on_cluster=False):
    """As if each prompt had taken a second."""
    (check,) = checks_of(plan)
    found = Measurement(
        settings=check.settings(plan.study),
        hardware=hardware,
        request=request_of(plan.study, check) if on_cluster else None,
        date="2030-01-01",
        startup_seconds=60,
        peak_memory_gb=1,
        peak_gpu_memory_gb=None,
        timings=[Timing(10, length - 32, 10) for length in check.packs],
        shares_prefixes=False,
        slot_tokens=10,
    )
    Path(check.way.file).parent.mkdir(parents=True)
    Path(check.way.file).write_text(found.model_dump_json())


def is_measured(*overlays, machine=HERE):
    plan = plan_of(*overlays, machine=machine)
    return "Measured by" in estimate_text(plan, machine)


def test_the_estimate_uses_rates_of_these_settings_and_this_hardware_only():
    sweep = {"experiments": ["sweep"]}
    plan = plan_of(sweep)
    digests = [job.digest for job in plan.jobs]
    assert not is_measured(sweep)
    measure(plan, devices.describe_hardware([], 1))
    rates = {check.way: measurement_of(plan.study, HERE, check) for check in checks_of(plan)}
    line = bill(plan, HERE, rates)["smollm2-135m", "sweep"]
    assert (line.minutes, line.loading) == pytest.approx((2 * 7 * 24 / 60, 1))
    assert [job.digest for job in plan_of(sweep).jobs] == digests

    assert is_measured({"grid": {"questions": 99}})
    assert not is_measured({"models": {"smollm2-135m": {"dtype": "bfloat16"}}})
    assert not is_measured({"grid": {"lengths": [384, 4096]}})
    assert not is_measured(machine=CLUSTER) and not is_measured(machine=Machine(1, 1))
    assert "Checked with other settings" in estimate_text(plan, CLUSTER)


def test_a_clusters_rates_hold_on_its_login_node_until_other_cards_are_asked_for():
    study = {"grid": {"models": ["llama-3.1-8b"]}, "cluster": {"gpu": {"type": "a100"}}}
    measure(plan_of(study, machine=CLUSTER), "1 x NVIDIA A100", on_cluster=True)
    assert is_measured(study, machine=CLUSTER) and is_measured(study)
    assert not is_measured(study, machine=Machine(8, 1))
    assert not is_measured(study, {"cluster": {"gpu": {"type": "h100"}}}, machine=CLUSTER)


def test_the_expected_savings_are_those_of_random_layouts():
    proportions = [0, 1, 2, 5, 10, 20, 40, 60, 90, 100]
    plan = plan_of({"grid": {"lengths": [1100], "proportions": proportions, "questions": 1}})
    pack = next(job for job in plan.jobs_of(RunPack) if len(job.cells) == 2 * len(proportions))
    work = PromptCounter(plan).likely_work(pack, slot_tokens=100)
    chance, computed = np.random.default_rng(0), []
    for _ in range(400):
        # The last in this order is the gold.
        order = chance.permutation(11)
        prompts = {
            tuple(np.where((order < hard_count(t.percent, 10)) | (order == 10), 0, len(t.mix)))
            for t in (cell.condition.treatment for cell in pack.cells)
            if isinstance(t, AtProportion)
        }
        rows = np.array(sorted(prompts))
        computed.append(len(rows) - sum(map(shared_length, rows, rows[1:], strict=False)) / 11)
    assert len(work) == len(rows)
    assert sum(1 - each.shared / each.tokens for each in work) == pytest.approx(
        np.mean(computed), rel=0.1
    )


def test_batches_grow_until_one_is_worth_timing(monkeypatch):
    monkeypatch.setattr(trial, "TIMED_SECONDS", 20)
    clock = [0.0]
    monkeypatch.setattr(trial.time, "perf_counter", lambda: clock[0])

    def ask(batch):
        clock[0] += 0.1 * len(batch)

    batch, seconds = trial.timed_batch(ask, ([n] for n in count()), 10_000)
    assert 10 <= seconds <= 21 and len(batch) == round(10 * seconds)
    assert len(trial.timed_batch(ask, ([n] for n in count()), 9)[0]) == 8


def test_check_runs_the_studys_own_prompts_and_the_study_finds_their_replies(served, server, chat):
    server.respond = reader(chat)
    served.change({"experiments": ["sweep"]})
    output = served.run("check", "--cores", 1)
    assert "ran the study's prompt of" in output and "Measured by `snakemake check`" in output
    files = (served.folder / paths.STORE).glob("v1/replies/*/own/900/*.log")
    stored = {line[:32] for file in files for line in file.read_text().splitlines()}
    assert stored and stored <= set(served.rows("contexts/served/own/**/*")["prompt_hash"])
