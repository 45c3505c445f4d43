"""A real one-node Slurm on loopback, with a character device standing in for its GPU. Needs root."""

import os
import shutil
import socket
import stat
import subprocess
import time
from pathlib import Path

import pytest
from support import ROOT, Project

pytestmark = pytest.mark.slurm
CONFIGS = [Path("/etc/slurm/slurm.conf"), Path("/etc/slurm/gres.conf")]
SLURM_CONF = """\
ClusterName=local
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={home}/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
MinJobAge=86400
ReturnToService=2
GresTypes=gpu
StateSaveLocation={home}
SlurmdSpoolDir={home}
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=20000 Gres=gpu:1
PartitionName=main Nodes=ALL Default=YES State=UP
"""


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


def wait_for(condition, seconds):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return found


@pytest.fixture
def slurm(tmp_path_factory):
    assert shutil.which("slurmctld") and os.geteuid() == 0, (
        "run as root, with slurmctld, slurmd, slurm-client and munge installed"
    )
    # The plugin drops SLURM_CONF before srun, so the config has to go in the default place.
    assert not any(file.exists() for file in CONFIGS), (
        "this machine has a Slurm config already, and it is left alone"
    )
    home = tmp_path_factory.mktemp("slurm")
    (home / "key").write_bytes(os.urandom(128))
    (home / "key").chmod(0o600)
    os.mknod(home / "gpu0", stat.S_IFCHR | 0o666, os.makedev(1, 3))
    munge_files = [f"--{name}={home}/munge.{name}" for name in ("socket", "pid-file", "seed-file")]
    daemons = []
    try:
        CONFIGS[0].write_text(SLURM_CONF.format(host=socket.gethostname().split(".")[0], home=home))
        CONFIGS[1].write_text(f"Name=gpu File={home}/gpu0\n")
        with (home / "daemons.log").open("w") as log:
            for command in (
                ["munged", "--foreground", "--force", f"--key-file={home}/key", *munge_files],
                ["slurmctld", "-D"],
                ["slurmd", "-D"],
            ):
                daemons.append(subprocess.Popen(command, stdout=log, stderr=log))
                wait_for((home / "munge.socket").exists, 10)
        wait_for(lambda: "idle" in output_of("sinfo", "--noheader"), 60)
        yield
        output_of("scancel", "--user=root")
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait(30)
        for file in CONFIGS:
            file.unlink(missing_ok=True)


def test_a_study_runs_on_slurm_and_a_cancelled_job_resumes(slurm, tmp_path):
    (tmp_path / "slurm").symlink_to(ROOT / "slurm")
    project = Project(tmp_path, {
        "grid": {"lengths": [256], "proportions": [0, 10, 100], "mixes": ["easy"], "questions": 40},
        "models": {"smollm2-135m": {"gpus": 1, "dtype": "float32", "reply_tokens": 16}},
    })  # fmt: skip
    options = [
        "--profile",
        "slurm",
        "--max-threads",
        2,
        "--slurm-init-seconds-before-status-checks",
        2,
        "--seconds-between-status-checks",
        2,
    ]
    with (tmp_path / "output").open("w") as output:
        process = project.start("results/tables/accuracy.csv", *options, output=output)
    try:
        wait_for(lambda: process.poll() is not None or project.stored(), 600)
        assert process.poll() is None, (tmp_path / "output").read_text()[-5000:]
        (job,) = output_of("squeue", "--noheader", "--format=%i").split()
        assert "gres:gpu:1" in output_of("scontrol", "show", "job", job).replace("gres/", "gres:")
        output_of("scancel", job)
        before = len(project.stored())
        assert process.wait(900) == 0, (tmp_path / "output").read_text()[-5000:]
    finally:
        process.kill()
    assert "CANCELLED" in output_of("squeue", "--states=all", "--jobs", job, "--format=%T")
    assert project.table("accuracy")["n"].to_list() == [40, 40, 40]
    assert 0 < before < len(project.stored()) == len(set(project.stored())) == 120
