"""Start jobs by forking a process that has imported what they all need.

Importing takes half a second, and two for a figure, which is longer than most jobs work. A starter
only imports and forks, so each job still has a process of its own and leaves nothing to the next.
"""

import atexit
import gc
import importlib
import os
import runpy
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from multiprocessing.connection import Connection, Pipe

# Only modules that compute nothing on import: a fork does not copy a pool of threads.
ALWAYS = ("snakemake.iocontainers", "polars", "firstdrop.plan.graph", "firstdrop.plan.running")
# What Snakemake sets for a job of one thread.
ONE_THREAD = {
    f"{name}_THREADS": "1"
    for name in "OMP_NUM GOTO_NUM OPENBLAS_NUM MKL_NUM VECLIB_MAXIMUM NUMEXPR_NUM".split()
}
MOST_IDLE = 8
_SERVE = (
    "import sys; sys.path[:] = sys.argv[2:]; from firstdrop.plan.starters import serve; serve()"
)


def serve() -> None:
    """A starter's life: it forks for each script that it is sent, and answers with the exit status."""
    connection = Connection(int(sys.argv[1]))
    # Ctrl-C reaches the job itself.
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()
    while True:
        try:
            script, modules, variables = connection.recv()
            for module in modules:
                importlib.import_module(module)
            # A collection would otherwise copy every page of the modules.
            gc.freeze()
            if not (job := os.fork()):
                break
            connection.send(os.waitstatus_to_exitcode(os.waitpid(job, 0)[1]))
        except EOFError, ConnectionError:
            os._exit(0)
    connection.close()
    gc.enable()
    signal.signal(signal.SIGINT, on_interrupt)
    os.environ.update(variables)
    # Taking its objects apart at the end can take as long as a job's work.
    atexit.register(gc.freeze)
    sys.argv = [script]
    runpy.run_path(script, run_name="__main__")


class _Starter:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            command = [sys.executable, "-c", _SERVE, str(theirs.fileno()), *map(str, sys.path)]
            self.process = subprocess.Popen(
                command, env=os.environ | ONE_THREAD, pass_fds=[theirs.fileno()]
            )

    def close(self) -> int:
        self.connection.close()
        return self.process.wait()


class Starters:
    """As many starters as there are jobs at once. Threads may share it."""

    def __init__(self) -> None:
        self.idle: list[_Starter] = []

    def run(self, script: str, modules: Sequence[str], variables: Mapping[str, str]) -> None:
        """Run a script on one thread. Its starter imports `modules` first, and keeps them."""
        try:
            starter = self.idle.pop()
        except IndexError:
            starter = _Starter()
        try:
            starter.connection.send((script, [*ALWAYS, *modules], dict(variables)))
            status = starter.connection.recv()
        except EOFError, ConnectionError:
            raise subprocess.CalledProcessError(starter.close() or 1, script) from None
        if len(self.idle) < MOST_IDLE:
            self.idle.append(starter)
        else:
            starter.close()
        if status:
            raise subprocess.CalledProcessError(status, script)

    def close(self) -> None:
        while self.idle:
            self.idle.pop().close()
