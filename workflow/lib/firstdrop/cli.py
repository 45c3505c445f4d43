"""The `firstdrop` command. Studies themselves are run with `snakemake`."""

import argparse
import signal
import sys
from pathlib import Path

from firstdrop import __version__
from firstdrop.errors import FirstdropError
from firstdrop.project import init


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="firstdrop", description="Start a study, or look inside one. Run it with snakemake."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("init", help="make a folder in which to run a study").add_argument(
        "folder", metavar="DIR", type=Path
    )
    show = commands.add_parser("show", help="print a question's exact prompt, reply and verdict")
    show.add_argument(
        "cell", metavar="CELL", help="[experiment/]model/dataset/mix/length/proportion"
    )
    show.add_argument("question_id", metavar="QUESTION_ID")
    return parser


def main() -> None:
    arguments = _parser().parse_args()
    # Piping a long prompt into `head` is no error.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        if arguments.command == "init":
            init(arguments.folder)
            print(
                f"Made {arguments.folder}. In it, edit config/config.yaml and run: snakemake"
                " --cores 8"
            )
        else:
            from firstdrop.show import describe

            print(describe(arguments.cell, arguments.question_id))
    except (FirstdropError, OSError) as error:
        sys.exit(f"Error: {error}")
