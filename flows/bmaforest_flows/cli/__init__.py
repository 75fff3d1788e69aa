"""The command line. Exit status: 0 done, 2 bad input or usage, 1 anything else."""

import argparse
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any, NamedTuple, NoReturn

from bmaforest.errors import DataWarning, InputError
from bmaforest.settings.database_urls import concealed, is_url
from bmaforest.version import __version__
from bmaforest_flows.cli.streams import print_any_letter
from bmaforest_flows.running.errors import PrefectLostError, RunError, brief


class Command(NamedTuple):
    """usage: its arguments, short of the optional flags. examples: whole command lines."""

    summary: str
    usage: str
    examples: Sequence[str]


COMMANDS = {
    "demo": Command(
        "run the paper's diagram on a simulated loan book, and compare the presets",
        "",
        ["demo --out demo"],
    ),
    "inspect": Command(
        "show each column's role and level, and why",
        "FILE",
        ["inspect loans.csv --target BAD --out loans.toml"],
    ),
    "train": Command(
        "train the paper's diagram, a scorecard or a forest on a table",
        "FILE --target COL",
        [
            "train loans.csv --target BAD --out run",
            "train loans.csv --target BAD --preset scorecard --time APPLIED --out run",
        ],
    ),
    "compare": Command(
        "train every preset on a table, and recommend one",
        "FILE --target COL",
        ["compare loans.csv --target BAD --out run"],
    ),
    "workbench": Command(
        "edit a scorecard's bins by eye, in the browser",
        "FILE --target COL",
        ["workbench loans.csv --target BAD --out card"],
    ),
    "import": Command(
        "make a model of a points table, a PMML Scorecard or SAS score code",
        "FILE... --out MODEL",
        [
            "import score.sas --data scored.csv --reconcile EM_EVENTPROBABILITY --out old.bmaf",
            "register old.bmaf loans --promote",
        ],
    ),
    "validate": Command(
        "review a model, or a column of scores, on a table with outcomes",
        "[MODEL] FILE",
        [
            "validate run/model.bmaf later.csv --out review",
            "validate --score OLD_PD later.csv --target BAD --out review",
        ],
    ),
    "revise": Command(
        "change a model's calibration, grades, cut-off, rules or wording",
        "MODEL --config FILE.toml --out MODEL",
        [
            "revise models:/loans@champion --config policy.toml --out revised.bmaf",
            "register revised.bmaf loans --promote",
        ],
    ),
    "register": Command(
        "add a model to MLflow's registry, and make it the champion if it earns that",
        "MODEL NAME",
        ["register run/model.bmaf loans --promote --data later.csv"],
    ),
    "score": Command(
        "score a table with a saved model",
        "MODEL FILE --out FILE",
        ["score run/model.bmaf new.csv --reasons 3 --out scores.csv"],
    ),
    "export": Command(
        "write a model as SQL, SAS, ONNX or PMML",
        "MODEL --to KIND",
        ["export run/model.bmaf --to sql --dialect postgres --table new --out score.sql"],
    ),
    "monitor": Command(
        "compare later periods with a model's training data",
        "MODEL FILE...",
        ["monitor run/model.bmaf january.csv february.csv --out watch"],
    ),
    "ui": Command("start Prefect's and MLflow's pages, and run the schedules", "", ["ui"]),
    "paper": Command(
        "reproduce du Toit and de Waal's tables on HMEQ", "[FILE]", ["paper --out paper"]
    ),
    "friedman": Command(
        "repeat Olaniran and Abdullah's study on Friedman's function",
        "",
        ["friedman --rows 100 --inputs 100 1000 --out study"],
    ),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")


def make_parser(commands: Sequence[str] = tuple(COMMANDS)) -> argparse.ArgumentParser:
    """The parser, with the flags of the given commands filled in."""
    # No abbreviations: a flag added later must not change what an old script means.
    parser = _Parser(
        prog="bmaforest",
        description="Models that people have to explain and defend.",
        epilog="'bmaforest COMMAND --help' gives a command's flags, and an example.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"bmaforest {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (summary, usage, examples) in COMMANDS.items():
        lines = "".join(f"\n  bmaforest {example}" for example in examples)
        command = subparsers.add_parser(
            name,
            help=summary,
            usage=" ".join(filter(None, ["%(prog)s", usage, "[options]"])),
            description=f"{summary[0].upper()}{summary[1:]}. For example:\n{lines}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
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
