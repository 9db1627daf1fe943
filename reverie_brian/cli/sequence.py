"""The `sequence` command: train the lag network on a file of symbols, and score it beside n-grams."""

import math
import sys
from argparse import Namespace

import reverie_brian as rb
from reverie_brian.cli.common import messages, settings
from reverie_brian.io.files import staged
from reverie_brian.io.output import write_csv
from reverie_brian.lags.model import KIND, PER_LAG, resolve
from reverie_brian.report import panels, plot_lags, save_result, style
from reverie_brian.rules.cell_models import load_model

_OPTIONS = ("test_fraction", "max_symbols", "seed", "target")
_DRAWN_LAGS = 12
_DRAWN_SYMBOLS = 30


def run(arguments: Namespace) -> None:
    parameters = {name: _listed_if_per_lag(name, text) for name, text in settings(arguments).items()}
    model = load_model(KIND, arguments.model)
    resolve(model, parameters)  # a wrong name is refused before the file is read
    sequences = rb.read_symbols(arguments.file, arguments.symbols)
    messages.print(sequences.reading)
    result = rb.learn_sequences(
        sequences,
        test_fraction=arguments.test_fraction,
        max_symbols=arguments.max_symbols,
        seed=arguments.seed,
        target=arguments.target,
        model=model,
        **parameters,
    )
    net = result.net
    with staged(arguments.out) as stage, style():
        matrices = net.lag_connections[:_DRAWN_LAGS, :_DRAWN_SYMBOLS, :_DRAWN_SYMBOLS]
        figure, axes = panels(min(len(matrices), 3), math.ceil(len(matrices) / 3), height=2.6)
        plot_lags(
            axes, matrices, [str(symbol).replace(" ", "␣") for symbol in result.symbols[:_DRAWN_SYMBOLS]]
        )
        if net.n_cells > _DRAWN_SYMBOLS:
            figure.suptitle(f"The {_DRAWN_SYMBOLS} commonest of {net.n_cells:,} symbols")
        used = {
            "file": arguments.file,
            "reading": sequences.reading,
            "model": model.stored,
            **{name: getattr(arguments, name) for name in _OPTIONS},
            **net.parameters,
        }
        save_result(
            stage, "sequence", figure, result.scores, used, net.target, arguments.seed, symbols=result.symbols
        )
        net.save(stage / "sequence.npz")
    write_csv(result.scores, sys.stdout)
    messages.print(f"Wrote {arguments.out}/sequence.png")


def _listed_if_per_lag(name: str, text: str) -> str | list[str]:
    """A parameter that may differ between the lags takes several numbers, with spaces between them."""
    numbers = text.split()
    return numbers if name in PER_LAG and len(numbers) > 1 else text
