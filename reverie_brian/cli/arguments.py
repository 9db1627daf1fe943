"""Every command's arguments. Nothing slow is imported here, so `--help` answers at once."""

from argparse import Action, ArgumentParser, Namespace
from typing import Any, NoReturn

from reverie_brian import __version__


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See {self.prog} --help.\n")


class _Settings(Action):
    """Collects repeated NAME=VALUE options in a dict."""

    def __call__(
        self, parser: ArgumentParser, arguments: Namespace, setting: Any, option: Any = None
    ) -> None:
        name, equals, value = (part.strip() for part in setting.partition("="))
        settings = getattr(arguments, self.dest)
        if not equals or not name:
            parser.error(f"{option} takes {self.metavar}, but got {setting!r}")
        if name in settings:
            parser.error(f"{option} names {name} twice")
        setattr(arguments, self.dest, settings | {name: value})


_SHARED: dict[str, dict[str, Any]] = {
    "--target": {"choices": ["numpy", "cpp", "cuda"], "help": "default: the quickest that works"},
    "--seed": {"type": int, "default": 0, "metavar": "N"},
    "--preset": {"help": "a named set of parameters, from `models NAME`"},
    "--set": {"action": _Settings, "default": {}, "metavar": "NAME=VALUE", "help": "as in tau_plus=16.8ms"},
}


def build_parser() -> ArgumentParser:
    parser = _Parser(prog="reverie-brian", description="Plasticity rules for Brian2.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, about: str, *shared: str) -> Any:
        subparser = commands.add_parser(name, help=about, description=about)
        for option in shared:
            subparser.add_argument(option, **_SHARED[option])
        return subparser.add_argument

    add = command(
        "reproduce", "Run protocols, check their claims and draw their figures.", "--target", "--seed"
    )
    add("names", nargs="*", metavar="NAME", help="default: all")
    add("--out", default="figures", metavar="DIR", help="default: figures")
    add("--list", action="store_true", help="list the protocols and stop")

    add = command(
        "predict", "Predict a table of pairing experiments, as CSV.", "--preset", "--set", "--target"
    )
    add("rule", metavar="RULE", help="a built-in rule's name, or a TOML file")
    add("data", metavar="DATA", help="a published data set's name, or a CSV file")

    add = command(
        "replay", "Run a rule on a recording, and give the weights as CSV.", "--preset", "--set", "--target"
    )
    add("spikes", metavar="SPIKES", help="a table of unit and time, or a Kilosort or Phy folder")
    add("--rule", required=True, help="a built-in rule's name, or a TOML file")
    add("--w0", metavar="W", help="the starting weight; default: the middle of the bounds")
    add("--time-unit", metavar="UNIT", help="s, ms or us, if the header does not say")
    add("--out", metavar="DIR", help="also write the labelled matrix, its figure and the provenance")

    about = "Learn a file of symbols with the lag network, and score it beside n-grams."
    add = command("sequence", about, "--set", "--seed", "--target")
    add("file", metavar="FILE", help="text with one sequence on each line")
    add("--symbols", choices=["words", "characters"], help="default: words, unless no line has a space")
    add("--test-fraction", type=float, default=0.2, metavar="F", help="the part held out; default: 0.2")
    add("--max-symbols", type=int, default=1000, metavar="N", help="rarer ones share a cell; default: 1000")
    add("--out", default="results", metavar="DIR", help="for the figure and the network; default: results")

    add = command("models", "List the models and data sets, or show one model's equations and parameters.")
    add("name", nargs="?", metavar="NAME", help="a built-in model's name, or a TOML file")
    add("--format", choices=["text", "markdown", "latex"], default="text")
    add("--preset", **_SHARED["--preset"])
    return parser
