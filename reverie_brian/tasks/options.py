"""The arguments that a task passes on to its model."""

from numpy.typing import DTypeLike

from reverie_brian.engine.simulated_model import Setting
from reverie_brian.io.files import PathLike
from reverie_brian.reservoir.weights import Matrix
from reverie_brian.rules.cell_models import CellModel

type Option = Setting | Matrix | DTypeLike | PathLike | CellModel | None
type Options = dict[str, Option]
