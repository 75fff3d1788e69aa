"""The command line. Exit status: 0 done, 2 bad input or usage, 1 anything else."""

import argparse
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any, NoReturn

from bmaforest.database_urls import concealed, is_url
from bmaforest.errors import DataWarning, InputError
from bmaforest.version import __version__
from bmaforest_flows.cli.streams import print_any_letter
from bmaforest_flows.running.errors import PrefectLostError, RunError, brief

COMMANDS = {
    "demo": "run the paper's diagram on a simulated loan book, and compare the presets",
    "paper": "reproduce du Toit and de Waal's tables on HMEQ",
    "inspect": "show each column's role and level, and why",
    "train": "train a forest on a table",
    "compare": "train every preset on a table, and recommend one",
    "workbench": "edit a scorecard's bins by eye, in the browser",
    "score": "score a table with a saved model",
    "import": "make a model of a points table, a PMML Scorecard or SAS score code",
    "revise": "change a model's calibration, grades, decisions or wording",
    "export": "write a model as SQL, SAS, ONNX or PMML",
    "monitor": "compare later periods with a model's training data",
    "friedman": "repeat Olaniran and Abdullah's study on Friedman's function",
    "ui": "start Prefect's and MLflow's web interfaces, and serve the deployments",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")


def make_parser(commands: Sequence[str] = tuple(COMMANDS)) -> argparse.ArgumentParser:
    """The parser, with the flags of the given commands filled in."""
    # No abbreviations: a flag added later must not change what an old script means.
    parser = _Parser(
        prog="bmaforest",
        description="Forests that people have to explain and defend.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"bmaforest {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = subparsers.add_parser(
            name, help=summary, description=description, allow_abbrev=False
        )
        if name in commands:
            module = import_module(f"bmaforest_flows.cli.commands.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def main(words: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if words is None else words
    print_any_letter()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            arguments = make_parser(words[:1]).parse_args(list(_without_passwords(words)))
            return arguments.run(arguments) or 0
    except InputError as error:
        return _fail(2, str(error))
    except BrokenPipeError:
        # The reader has gone, as after `| head`; Python would complain again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except PrefectLostError as error:
        _fail(1, str(error))
        # Prefect's exit handler would spend seconds on each event that it could not send.
        os._exit(1)
    except (RunError, OSError) as error:
        return _fail(1, str(error))
    except MemoryError:
        return _fail(1, "Out of memory. Use fewer rows, columns, trees or workers.")
    except KeyboardInterrupt:
        return _fail(1, "Interrupted.")


def _without_passwords(words: Sequence[str]) -> Iterator[str]:
    """Before anything can repeat a word, the parser's own messages included."""
    for word in words:
        flag, _, value = word.partition("=")
        yield from concealed([flag, value] if flag.startswith("--") and is_url(value) else [word])


def _fail(status: int, message: str) -> int:
    print(f"bmaforest: {brief(message)}", file=sys.stderr)
    return status


def _show_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    """Ours are for the user. Those of libraries are not, unless Python is asked with -W."""
    if issubclass(category, DataWarning) or sys.warnoptions:
        print(f"Warning: {brief(str(message))}", file=sys.stderr)
