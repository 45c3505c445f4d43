"""Run a job from its script, and keep it from overlapping with a job of an earlier run."""

import errno
import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from firstdrop import paths, store
from firstdrop.hashing import key_of
from firstdrop.jobs import job as logged
from firstdrop.jobs import log
from firstdrop.plan.job import Job
from firstdrop.plan.receipts import inputs_digest, receipt_file, write_receipt


@contextmanager
def alone(*jobs: Job) -> Iterator[None]:
    """Wait until no other process is running one of `jobs`, or with none given, any job.

    Jobs outlive a Snakemake that is killed. Each holds one byte of a file locked until it ends.
    """
    paths.RECEIPTS.mkdir(parents=True, exist_ok=True)
    spans = sorted((1, key_of(job.outputs[0]) % 2**30) for job in jobs) or [(0, 0)]
    with (paths.RECEIPTS / ".running").open("a") as file:
        try:
            for span in spans:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, *span)
        except BlockingIOError, PermissionError:
            log.warning("Waiting for another run's jobs in this folder to end.")
            for span in spans:
                fcntl.lockf(file, fcntl.LOCK_EX, *span)
        except OSError as error:
            # Some cluster file systems have no locks.
            if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
                raise
        yield


@contextmanager
def receipted(job: Job) -> Iterator[None]:
    """If the block ends well, the job's outputs get their receipt."""
    receipt_file(job).unlink(missing_ok=True)
    inputs = inputs_digest(job)
    store.files_read.clear()
    yield
    write_receipt(job, inputs, store.files_read)


@contextmanager
def running[J: Job](snakemake: Any, kind: type[J]) -> Iterator[J]:
    """The script's job."""
    job = snakemake.params.job
    if not isinstance(job, kind):
        raise TypeError(f"this script runs {kind.__name__}, not {type(job).__name__}")
    with logged(snakemake.log[0]), alone(job), receipted(job):
        yield job
