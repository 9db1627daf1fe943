"""The covariance recovers planted assemblies, and its learning rule ignores independent neurons.

Three groups of 30 neurons each share a noisy input, which makes them assemblies. A fourth group fires as
fast, but independently. The reservoir keeps a history of its spikes s, and takes their covariance from that.
Plain Hebbian learning, η⟨s_i s_j⟩, strengthens every pair that fires. The covariance rule subtracts what
chance explains, η⟨s_i⟩⟨s_j⟩.
"""

import numpy as np
import pandas as pd

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import Claim, Outcome, panels, plot_bars, plot_weights

REVISION = 2
SIZE = 30
GROUP = np.arange(4).repeat(SIZE)  # of each neuron
IN_ASSEMBLY = GROUP < 3


def run(target: str, seed: int, *, eta: float = 0.001) -> Outcome:
    n = len(GROUP)
    rng = np.random.default_rng(seed)
    shared_inputs = np.eye(4)[GROUP, :3]  # one for each assembly
    private_inputs = np.eye(n)[:, -SIZE:]  # one for each neuron of the fourth group
    w_in = 6 * np.hstack([shared_inputs, private_inputs])
    reservoir = rb.Reservoir(
        w_in=w_in, connection_probability=0.5, input_bias=1, sigma=1, seed=seed, target=target
    )
    reservoir.run(rng.normal(size=(reservoir.hist_depth - 1, reservoir.n_in)))
    too_early = reservoir.covariance()
    reservoir.run(rng.normal(size=(1, reservoir.n_in)))
    covariance, _ = reservoir.covariance() or (np.zeros((n, n)), None)
    np.fill_diagonal(covariance, np.nan)

    before = reservoir.w.toarray()
    is_synapse = before != 0
    spikes = reservoir.history.astype(float)
    reservoir.apply_covariance_rule(eta)
    changes = {
        "Covariance rule": reservoir.w.toarray() - before,
        "Plain Hebbian": eta * spikes.T @ spikes / len(spikes),
    }
    same = GROUP[:, None] == GROUP
    pairs = {"Within an assembly": same & IN_ASSEMBLY, "Independent": same & ~IN_ASSEMBLY}
    rows = [
        (kind, rule, dw[chosen & is_synapse].mean())
        for kind, chosen in pairs.items()
        for rule, dw in changes.items()
    ]
    table = pd.DataFrame(rows, columns=["pairs", "rule", "dw"])
    dw = table.set_index(["pairs", "rule"])["dw"]
    chance = eta * spikes[:, ~IN_ASSEMBLY].mean() ** 2
    partner = np.nanargmax(covariance, axis=1)
    claims = [
        Claim.true("The covariance is None until the history is full", too_early is None),
        Claim.same(
            "Each assembly neuron covaries most with one of its own",
            GROUP[partner][IN_ASSEMBLY],
            GROUP[IN_ASSEMBLY],
        ),
        Claim.above(
            "The rule strengthens assemblies by more than chance would",
            dw["Within an assembly", "Covariance rule"],
            chance,
        ),
        Claim.close(
            "Plain Hebbian learning adds η × rate² to independent pairs",
            dw["Independent", "Plain Hebbian"] / chance,
            1,
            0.1,
        ),
        Claim.close(
            "The covariance rule adds nothing, on that scale",
            dw["Independent", "Covariance rule"] / chance,
            0,
            0.1,
        ),
        Claim.close(
            "It changes each synapse by η × the covariance of its two neurons",
            changes["Covariance rule"][is_synapse],
            eta * np.cov(spikes.T, bias=True)[is_synapse],
            1e-12,
        ),
    ]

    figure, (matrix, bars) = panels(2, height=2.7)
    plot_weights(matrix, covariance, centre=0, label="Covariance of spikes")
    matrix.set(xlabel="Neuron", ylabel="Neuron")
    plot_bars(bars, table.assign(dw=table["dw"] * 1e6), "pairs", "rule", "dw")
    bars.set(ylabel="Mean weight change (× 10⁻⁶)")
    entries = (
        pd.DataFrame(covariance).rename_axis(index="i", columns="j").stack().reset_index(name="covariance")
    )
    return Outcome(claims, figure, pd.concat([table, entries]), {"eta": eta, **reservoir.parameters})


if __name__ == "__main__":
    run_as_script(__file__)
