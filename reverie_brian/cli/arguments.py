"""Every command's arguments. Nothing slow is imported here, so `--help` answers at once."""

from argparse import Action, ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from typing import NoReturn, TypedDict

from reverie_brian import __version__


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See {self.prog} --help.\n")


class _Settings(Action):
    """Collects repeated NAME=VALUE options in a dict."""

    def __call__(
        self,
        parser: ArgumentParser,
        arguments: Namespace,
        given: str | Sequence[object] | None,
        option: str | None = None,
    ) -> None:
        setting = str(given)
        # A header may have = in it, but a role has none.
        parts = setting.rpartition("=") if self.dest == "column" else setting.partition("=")
        name, equals, value = (part.strip() for part in parts)
        settings = getattr(arguments, self.dest)
        if not equals or not name:
            parser.error(f"{option} takes {self.metavar}, but got {setting!r}")
        if name in settings:
            parser.error(f"{option} names {name} twice")
        setattr(arguments, self.dest, settings | {name: value})


class _Option(TypedDict, total=False):
    """The keywords of `add_argument`."""

    action: type[Action]
    choices: list[str]
    default: int | float | dict[str, str]
    metavar: str
    help: str
    type: Callable[[str], int | float]


_SHARED: dict[str, _Option] = {
    "--target": {"choices": ["numpy", "cpp", "cuda"], "help": "default: the quickest that works"},
    "--seed": {"type": int, "default": 0, "metavar": "N", "help": "chooses the random numbers; default: 0"},
    "--test-fraction": {
        "type": float,
        "default": 0.2,
        "metavar": "F",
        "help": "the part held out; default: 0.2",
    },
    "--preset": {"help": "a named set of parameters, from `models NAME`"},
    "--set": {"action": _Settings, "default": {}, "metavar": "NAME=VALUE", "help": "as in tau_plus=16.8ms"},
    "--column": {
        "action": _Settings,
        "default": {},
        "metavar": "NAME=ROLE",
        "help": "say what the column with this header or number is, as in SE=sem or notes=ignore",
    },
    "--where": {
        "action": _Settings,
        "default": {},
        "metavar": "NAME=VALUE",
        "help": "use only the rows with this value in this column",
    },
    "--sheet": {"metavar": "NAME", "help": "of an Excel workbook with several"},
    "--decimal": {
        "choices": [".", ","],
        "metavar": "MARK",
        "help": ". or , if 1.000 could be read both ways",
    },
    "--model": {"metavar": "FILE", "help": "your edited copy of the model's TOML file"},
    "--traces": {"metavar": "FILE", "help": "the recorded potentials that a column `trace` names"},
}
_TABLE = ("--column", "--where", "--sheet", "--decimal")


def _names(text: str) -> list[str]:
    return text.split(",")


def build_parser() -> ArgumentParser:
    parser = _Parser(prog="reverie-brian", description="Plasticity rules for Brian2.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, about: str, *shared: str) -> Callable[..., Action]:
        """Add a command with some of the shared options, and give the function that adds its own."""
        subparser = commands.add_parser(name, help=about, description=about)
        for option in shared:
            subparser.add_argument(option, **_SHARED[option])
        return subparser.add_argument

    add = command(
        "reproduce", "Run protocols, check their claims and draw their figures.", "--target", "--seed"
    )
    add("names", nargs="*", metavar="NAME", help="a protocol's name, or your own .py file; default: all")
    add("--out", default="figures", metavar="DIR", help="default: figures")
    add("--full", action="store_true", help="run the paper's size, where a protocol is scaled down")
    add("--set", **_SHARED["--set"] | {"help": "change a setting of the named protocols"})
    add("--list", action="store_true", help="list the protocols and stop")

    about = "Predict a table of experiments, as CSV."
    add = command("predict", about, "--preset", "--set", "--target", *_TABLE, "--traces")
    add("rule", metavar="RULE", help="a built-in rule's name, or a TOML file")
    add("data", metavar="DATA", help="a published data set's name, or a CSV or Excel file")

    about = "Run a rule on a recording, and give the weights as CSV."
    add = command("replay", about, "--preset", "--set", "--seed", "--target", *_TABLE)
    add(
        "spikes",
        nargs="+",
        metavar="SPIKES",
        help="a table, a sorter's folder, an NWB file, or a file for each cell",
    )
    add("--rule", required=True, help="a built-in rule's name, or a TOML file")
    add("--w0", metavar="W", help="the starting weight; default: the middle of the bounds")
    add("--time-unit", metavar="UNIT", help="s, ms or us, if the header does not say")
    add("--sample-rate", metavar="HZ", help="for times that count samples, if the files do not say")
    add(
        "--groups",
        type=_names,
        action="extend",
        metavar="A,B",
        help="the sorter's labels; default: all but noise",
    )
    add("--units", type=_names, action="extend", metavar="A,B", help="the units to keep; default: all")
    add("--start", metavar="TIME", help="leave out earlier spikes; in seconds, or as in 500ms")
    add("--stop", metavar="TIME", help="leave out spikes from this time on")
    add("--drop-doubled", action="store_true", help="drop a unit's second spike at one moment, however many")
    add(
        "--surrogates",
        type=int,
        metavar="N",
        help="test each weight against N jittered recordings, such as 200",
    )
    add("--jitter", metavar="TIME", help="the range within which a surrogate's spikes move; default: 100ms")
    add("--out", metavar="DIR", help="also write the labelled matrix, its figure and the provenance")

    about = "Fit rules to experiments, cross-validate and rank them."
    add = command("compare", about, "--seed", "--target", *_TABLE, "--traces")
    add("--rule", action="append", default=[], help="a name or a TOML file; default: every built-in rule")
    add(
        "--data",
        action="append",
        default=[],
        help="a name, or a CSV or Excel file; default: Sjöström 2001 and Wang 2005",
    )
    add("--out", required=True, metavar="DIR")
    add("--fix", action=_Settings, default={}, metavar="NAME=VALUE", help="hold a parameter")
    add("--free", action="append", default=[], metavar="NAME", help="fit a parameter that is normally held")
    add(
        "--bound", action=_Settings, default={}, metavar="NAME=LOW:HIGH", help="fit a parameter in this range"
    )
    add("--bootstrap", type=int, default=200, metavar="N", help="resamples for 95%% intervals; default: 200")
    add("--no-cv", action="store_true", help="skip the leave-one-protocol-out error")

    about = "Train the reservoir on a time series or on labelled sequences, and score it beside baselines."
    add = command("reservoir", about, "--model", "--preset", "--set", "--seed", "--target", *_TABLE)
    add("file", metavar="FILE", help="a table or .npy file with a row for each frame")
    add(
        "--predict",
        action="append",
        default=[],
        metavar="COLUMN",
        help="default: every column, one frame ahead",
    )
    add(
        "--input",
        action="append",
        default=[],
        dest="inputs",
        metavar="COLUMN",
        help="read only this column, and others so named",
    )
    add(
        "--ahead",
        type=int,
        default=0,
        metavar="FRAMES",
        help="also forecast so far past the end, with 95%% intervals",
    )
    add(
        "--horizon",
        type=int,
        metavar="FRAMES",
        help="how far ahead; default: 1, or 0 when --predict infers columns from others. "
        "With --ahead, or an --input that is also predicted, it is still 1",
    )
    add("--test-fraction", **_SHARED["--test-fraction"])
    add("--out", default="results", metavar="DIR", help="for the figure and the reservoir; default: results")

    about = "Learn a file of symbols with the lag network, and score it beside n-grams."
    add = command("sequence", about, "--model", "--set", "--seed", "--target")
    add("file", metavar="FILE", help="text with one sequence on each line, or FASTA")
    add("--symbols", choices=["words", "characters"], help="default: words, unless no line has a space")
    add("--test-fraction", **_SHARED["--test-fraction"])
    add("--max-symbols", type=int, default=1000, metavar="N", help="rarer ones share a cell; default: 1000")
    add("--out", default="results", metavar="DIR", help="for the figure and the network; default: results")

    add = command("sweep", "Run a protocol, task or function over a grid of parameters and seeds.")
    add("file", metavar="FILE", help="the sweep's TOML file")
    add("--out", metavar="DIR", help="where it is written and resumed; default: FILE without its suffix")
    add("--workers", type=int, metavar="N", help="local processes; default: one for each core")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers")

    command("doctor", "Show which targets work on this machine, and why the others do not.")

    add = command("models", "List the models and data sets, or show one model's equations and parameters.")
    add("name", nargs="?", metavar="NAME", help="a built-in model's name, or a TOML file")
    add("--format", choices=["text", "markdown", "latex"], default="text")
    add("--preset", **_SHARED["--preset"])
    return parser
