"""The documented example against llama.cpp's server, whose requests share one context."""

import shutil

import pytest
from gguf_models import write_gguf
from real_server import check_against_the_local_engine, documented_study, free_port, running

pytestmark = [
    pytest.mark.server,
    pytest.mark.skipif(not shutil.which("llama-server"), reason="llama-server is not on the PATH"),
]
OPTIONS = "--ctx-size 512 --cache-type-k f32 --cache-type-v f32 --flash-attn off".split()


def test_prompts_that_fit_only_one_at_a_time_give_the_local_engines_replies(tmp_path, smol):
    model, port = tmp_path / "model.gguf", free_port()
    write_gguf(smol.checkpoint, model)
    command = ["llama-server", "--model", model, "--host", "127.0.0.1", "--port", str(port)]
    with running([*command, *OPTIONS], port, tmp_path):
        project = documented_study(tmp_path, port)
        project.change({"models": {"served": {"retries": 0}}})
        check_against_the_local_engine(project)
    assert "Context size has been exceeded" in (tmp_path / "server.log").read_text()
