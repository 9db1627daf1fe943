"""The reservoir's parameters. Its values are plain numbers in ms and mV."""

from collections.abc import Mapping

from reverie_brian.engine.simulated_model import Values
from reverie_brian.errors import InputError
from reverie_brian.rules.cell_models import CellModel

KIND = "reservoir"


class ReservoirParameters:
    """The type of each parameter in reservoir.toml, which says what they mean."""

    n_neurons: int
    connection_probability: float
    spectral_radius: float
    n_in: int
    n_out: int
    input_gain: float
    input_bias: float
    bias_spread: float
    input_delay: int
    input_synapses: int
    delay_scale: float
    ticks_per_frame: int
    read_ticks: int
    read: str
    restart: bool
    tau_m: float
    tau_spread: float
    tau_synapse: float
    recurrent_delay: int
    tau_trace: float
    v_rest: float
    v_thresh: float
    v_reset: float
    sigma: float
    inhibition: float
    plasticity: str
    reflex_eta: float
    readout_period: int
    recurrent_eta: float
    delta_eta: float
    w_max: float
    hist_depth: int
    cov_subsample: int


class ReservoirValues(Values, ReservoirParameters):
    """The checked parameters of a reservoir."""


def resolve(model: CellModel, preset: str | None, changes: Mapping[str, object]) -> ReservoirValues:
    """Every parameter, checked."""
    values = ReservoirValues(model.resolve(preset, changes))
    if values.v_reset >= values.v_thresh:
        raise InputError("v_reset must be below v_thresh, or a neuron would spike while it is held.")
    return values


def n_taps(values: ReservoirValues) -> int:
    """Each input at each delay is a tap: first all the inputs with no delay, then all of one frame ago."""
    return values.n_in * (values.input_delay + 1)
