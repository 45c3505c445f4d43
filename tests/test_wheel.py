"""Install the built wheel into a new environment, away from the checkout, and run a study from it."""

import subprocess
import sys

import pytest
from support import ROOT, Project

pytestmark = pytest.mark.wheel


def run(*command):
    subprocess.run(list(map(str, command)), check=True)


def test_a_study_runs_from_the_wheel(tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)
    run(sys.executable, "-m", "venv", tmp_path / "env")
    python = tmp_path / "env/bin/python"
    run(
        python,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--constraint",
        ROOT / "requirements.txt",
        *tmp_path.glob("*.whl"),
    )
    folder = tmp_path / "my study"
    run(tmp_path / "env/bin/firstdrop", "init", folder)

    config = folder / "config/config.yaml"
    config.write_text(config.read_text().replace("questions: 24", "questions: 2"))
    project = Project(folder, {"grid": {"lengths": [256]}}, snakefile="Snakefile", python=python)
    assert "runtime=" in project.run("--dry-run", "--profile", "slurm")
    project.run("--cores", 8)
    assert set(project.table("accuracy")["n"]) == {2}
    assert "Findings" in (folder / "results/report.html").read_text()
