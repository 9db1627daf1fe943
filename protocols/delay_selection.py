"""Pair STDP on many delays picks the one that matches a sequence's lag, and grows the lag rule's matrices.

This protocol links pair STDP to the multi-lag network, whose rule keeps one matrix of weights for each lag.
In every tick of 40 ms, one of four cue cells spikes at random, and so does the echo cell that stands for the
cue of two ticks ago. Each pair of cells has a synapse for every axonal and every dendritic delay up to three
ticks.

An axonal delay just short of k ticks potentiates the pairs at lag k, and such a dendritic delay depresses the
reverse pairs. With a narrow window, their sum is the lag rule's matrix for lag k. Synapses do not compete
here, so other lags gain their chance share. In the control the echoes are shuffled.
"""

import numpy as np
import pandas as pd
from brian2 import SpikeGeneratorGroup, ms

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import BLUE, GREY, ORANGE, Claim, Outcome, panels, plot_lags, zero_line
from reverie_brian.tasks import one_hot

SYMBOLS = 4
TICK = 40  # ms
TAU = 2  # the width of the STDP window, in ms
RATE = 0.001  # the lag rule's learning rate
LAGS = np.arange(1, 4)
DELAYS = np.arange(-LAGS[-1] * TICK, LAGS[-1] * TICK + 1)  # axonal above zero, and dendritic below


def pair_weights(active: np.ndarray, target: str) -> np.ndarray:
    """As (delays, post, pre), for a table that says which cells spike in each tick."""
    amplitude = RATE * np.exp(1 / TAU)  # so that spikes 1 ms apart change a weight by the lag rule's rate
    rule = rb.load_rule(
        "pair",
        a_plus=amplitude,
        a_minus=amplitude,
        tau_plus=TAU * ms,
        tau_minus=TAU * ms,
        w_min=-np.inf,
        w_max=np.inf,
    )
    ticks, units = np.nonzero(active)
    with rb.Simulation(target, dt=1 * ms) as simulation:
        cells = SpikeGeneratorGroup(2 * SYMBOLS, units, ticks * TICK * ms)
        delay, post, pre = np.indices((len(DELAYS), len(cells), len(cells))).reshape(3, -1)
        axonal = np.maximum(DELAYS[delay], 0) * ms
        dendritic = np.maximum(-DELAYS[delay], 0) * ms
        synapses = rb.PlasticSynapses(cells, cells, rule, axonal_delay=axonal, dendritic_delay=dendritic)
        synapses.connect(i=pre, j=post)
    simulation.run((len(active) + LAGS[-1] + 1) * TICK * ms)
    return np.reshape(synapses.w[:], (len(DELAYS), len(cells), len(cells)))


def cue_to_echo(weights: np.ndarray, mapping: np.ndarray) -> np.ndarray:
    """For each axonal delay, the mean weight from a cue's cell to its echo's."""
    return np.asarray(weights[DELAYS >= 0][:, SYMBOLS + mapping, range(SYMBOLS)].mean(axis=1))


def run(target: str, seed: int, *, ticks: int = 1000, lag: int = 2) -> Outcome:
    if lag not in LAGS:
        raise rb.InputError(f"lag must be from 1 to {LAGS[-1]}, since the delays reach no further.")
    rng = np.random.default_rng(seed)
    cues = rng.integers(SYMBOLS, size=ticks)
    mapping = rng.permutation(SYMBOLS)  # each cue's echo
    echoes = mapping[np.roll(cues, lag)]
    ordered = np.hstack([one_hot(cues, SYMBOLS), one_hot(echoes, SYMBOLS)])
    shuffled = np.hstack([one_hot(cues, SYMBOLS), one_hot(rng.permutation(echoes), SYMBOLS)])
    weights = pair_weights(ordered, target)
    control = pair_weights(shuffled, target)
    network = rb.LagNetwork(
        2 * SYMBOLS,
        len(LAGS),
        stdp_learning_rate=[RATE] * len(LAGS),
        hebbian_rate=0,
        connection_decay=0,
        target=target,
    )
    network.run(ordered)

    to_echo = cue_to_echo(weights, mapping)
    to_shuffled = cue_to_echo(control, mapping)
    just_short = LAGS * TICK - 1  # the delay that matches each lag
    axonal = weights[np.searchsorted(DELAYS, just_short)]
    dendritic = weights[np.searchsorted(DELAYS, -just_short)]
    matrices = axonal + dendritic
    by_chance = RATE * ticks / SYMBOLS**2
    claims = [
        Claim.close(
            "From a cue to its echo, the strongest delay is 1 ms short of the lag",
            np.argmax(to_echo),
            lag * TICK - 1,
            0,
        ),
        Claim.close(
            "It has gained the rate at every cue", to_echo.max(), RATE * (ticks - lag) / SYMBOLS, RATE
        ),
        Claim.close(
            "With shuffled echoes, no delay gains much more than by chance",
            to_shuffled.max() / by_chance,
            1,
            0.25,
        ),
        # The window's tail reaches the neighbouring ticks, with exp(−38 ms / 2 ms) of its height.
        Claim.close("The weights add up to the lag rule's matrices", matrices, network.lag_connections, 1e-8),
    ]

    figure, (profile, scatter, *maps) = panels(2, 2, height=2.2)
    profile.plot(to_echo, color=BLUE, label="Echo")
    profile.plot(to_shuffled, color=ORANGE, linewidth=0.9, label="Shuffled")
    zero_line(profile).set(
        xlabel="Axonal delay (ms)", ylabel="Weight from a cue to its echo", xticks=[0, *LAGS * TICK]
    )
    profile.legend(loc="upper left")
    scatter.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    scatter.plot(network.lag_connections.ravel(), matrices.ravel(), "o", color=BLUE)
    scatter.set(xlabel="Lag rule's weight, all lags", ylabel="Pair STDP's weight")
    names = [*"ABCD", *"abcd"]
    plot_lags(maps, np.array([matrices[lag - 1], network.lag_connections[lag - 1]]), names)
    for ax, name in zip(maps, ("Pair STDP", "Lag rule"), strict=True):
        ax.set(title=f"{name}, lag {lag}")
    tables = [
        pd.DataFrame({"delay_ms": DELAYS[DELAYS >= 0], "echo": to_echo, "shuffled": to_shuffled}),
        pd.DataFrame({"pair_stdp": matrices.ravel(), "lag_rule": network.lag_connections.ravel()}),
    ]
    return Outcome(claims, figure, pd.concat(tables), {"tick": TICK * ms, "tau": TAU * ms, "rate": RATE})


if __name__ == "__main__":
    run_as_script(__file__)
