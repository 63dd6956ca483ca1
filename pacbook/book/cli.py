"""The pacbook command."""

import argparse
import logging
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from textwrap import shorten
from typing import Any

import yaml
from tqdm import tqdm

from pacbook.book.building import build
from pacbook.book.project import BuildError
from pacbook.io.files import read_text

MAX_PARAMETER_FILE_BYTES = 1_000_000


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that scratch files are removed
    try:
        return options.run(options)
    except (BuildError, OSError) as error:
        print(f"pacbook: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        logging.disable()  # or asyncio would print the traceback of the interrupted cell
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="pacbook", description="Build the pacbook book.")
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser(
        "build",
        help="execute chapters through papermill",
        description="Execute chapters through papermill. In an empty folder, write them first.",
    )
    command.add_argument(
        "chapters",
        nargs="*",
        metavar="CHAPTER",
        help="a number or a name; default: all but 10 and 14",
    )
    command.add_argument(
        "-p",
        dest="values",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a parameter in the chapters that have it",
    )
    command.add_argument("-f", dest="file", type=Path, help="a YAML file of parameters; -p wins")
    command.add_argument("--out", type=Path, metavar="DIR", help="write here, not into the book")
    command.add_argument(
        "--replace",
        action="store_true",
        help="overwrite the book with an edited chapter, or an earlier run in DIR with this one",
    )
    command.add_argument(
        "--timeout", type=int, default=1800, metavar="SECONDS", help="a cell's limit (%(default)s)"
    )
    command.set_defaults(run=_build)
    return parser


def _build(options: argparse.Namespace) -> int:
    values = (_read_values(options.file) if options.file else {}) | dict(options.values)
    failed = False
    for outcome in build(options.chapters, values, options.out, options.timeout, options.replace):
        if isinstance(outcome, BuildError):
            tqdm.write(f"pacbook: {outcome}", file=sys.stderr)
            failed = True
        else:
            notes = "".join(f"\n{'':9}{shorten(note, 300)}" for note in outcome.notes)
            tqdm.write(f"{outcome.seconds:5.0f} s  {outcome.path}{notes}")
    return int(failed)


def _read_values(path: Path) -> dict[str, Any]:
    try:
        values = yaml.safe_load(read_text(path, MAX_PARAMETER_FILE_BYTES))
    except yaml.YAMLError as error:
        raise BuildError(f"{path} is not YAML: {error}") from None
    except ValueError as error:
        raise BuildError(str(error)) from None
    if not isinstance(values, dict | None):
        raise BuildError(f"{path} must hold lines of the form `name: value`")
    return {str(name): value for name, value in (values or {}).items()}
