"""Pair STDP gives the exponential window, and each kind of delay shifts it its own way.

In spike-timing-dependent plasticity (STDP), the change of a weight depends on the interval Δt = t_post −
t_pre between a presynaptic and a postsynaptic spike. Each synapse here gets one such pair, once in a
simulated network and once as given times that lie off its time grid. An axonal delay makes the presynaptic
spike arrive late, which moves the window to the right. A dendritic delay moves it to the left.
"""

import numpy as np
import pandas as pd
from brian2 import SpikeGeneratorGroup, ms

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import BLUE, GREY, ORANGE, Claim, Outcome, panels, zero_line

DELAY = 10  # in ms, as all times here are
# Each case's axonal and dendritic delay
CASES = {
    "No delay": (0, 0),
    f"Axonal delay, {DELAY} ms": (DELAY, 0),
    f"Dendritic delay, {DELAY} ms": (0, DELAY),
}


def in_a_network(rule: rb.Rule, intervals: np.ndarray, target: str) -> np.ndarray:
    cells = np.arange(len(intervals))
    with rb.Simulation(target) as simulation:
        pre = simulation.add(SpikeGeneratorGroup(len(cells), cells, np.full(len(cells), 70) * ms))
        post = simulation.add(SpikeGeneratorGroup(len(cells), cells, (70 + intervals) * ms))
        synapses = simulation.add(rb.PlasticSynapses(pre, post, rule))
        synapses.connect(j="i")
    simulation.run(150 * ms)
    return np.diag(synapses.weight_matrix()) - rule.w0


def run(
    target: str,
    seed: int,
    *,
    a_plus: float = 0.01,
    a_minus: float = 0.006,
    tau_plus: float = 17.0,
    tau_minus: float = 34.0,
) -> Outcome:
    """The window has the heights `a_plus` and `a_minus`, and the widths `tau_plus` and `tau_minus` in ms."""

    def closed_form(interval: np.ndarray) -> np.ndarray:
        potentiation = a_plus * np.exp(-abs(interval) / tau_plus)
        depression = -a_minus * np.exp(-abs(interval) / tau_minus)
        return np.select([interval > 0, interval < 0], [potentiation, depression], default=0)

    rule = rb.load_rule(
        "pair", a_plus=a_plus, a_minus=a_minus, tau_plus=tau_plus * ms, tau_minus=tau_minus * ms
    )
    on_grid = np.arange(-60.0, 61, 5)
    off_grid = np.sort(np.random.default_rng(seed).uniform(-60, 60, 15))
    pairs = [([0] * ms, [interval] * ms) for interval in off_grid]
    figure, axes = panels(3, sharey=True)
    claims, tables = [], []

    for ax, (case, (axonal, dendritic)) in zip(axes, CASES.items(), strict=True):
        delayed = rule.replace(axonal_delay=axonal * ms, dendritic_delay=dendritic * ms)
        shift = axonal - dendritic
        given = rb.final_weights(delayed, pairs, target=target) - rule.w0
        for way, intervals, dw, marker, colour in (
            ("Network", on_grid, in_a_network(delayed, on_grid, target), "o", BLUE),
            ("Given times", off_grid, given, "x", ORANGE),
        ):
            theory = closed_form(intervals - shift)
            claims.append(Claim.close(f"{case}, {way.lower()}: Δw equals the closed form", dw, theory, 1e-12))
            tables.append(
                pd.DataFrame({"case": case, "way": way, "dt_ms": intervals, "dw": dw, "theory": theory})
            )
            ax.plot(intervals, dw, marker, color=colour, label=way)
        # The NaN breaks the line where the window jumps.
        fine = np.append(np.linspace(-60 - shift, -1e-9, 200), [np.nan, *np.linspace(1e-9, 60 - shift, 200)])
        ax.plot(fine + shift, closed_form(fine), color=GREY, zorder=1, label="Closed form")
        zero_line(ax).set(title=case, xlabel="$t_\\mathrm{post} - t_\\mathrm{pre}$ (ms)")

    axes[0].set(ylabel="Weight change")
    axes[0].legend(loc="upper left", handletextpad=0.4, handlelength=1.2, borderaxespad=0)
    return Outcome(claims, figure, pd.concat(tables), {"rule": rule, "delay": DELAY * ms})


if __name__ == "__main__":
    run_as_script(__file__)
