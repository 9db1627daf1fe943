"""A delayed reward strengthens the synapse that was tagged, and without it only the baseline term acts.

In the rule of Izhikevich 2007, a pair of spikes leaves a fading tag on its synapse, the eligibility trace,
which dopamine turns into a change of weight. At one synapse a presynaptic spike comes 10 ms before a
postsynaptic one, which tags it. At another the two are 400 ms apart. A reward reaches both, up to 3 s later,
and its effect falls with the trace. In a last trial there is no reward, so only the constant baseline of
dopamine acts.
"""

import numpy as np
import pandas as pd
from brian2 import Quantity, SpikeGeneratorGroup, ms, second

import reverie_brian as rb
from reverie_brian.cli import run_as_script
from reverie_brian.report import BLUE, GREY, ORANGE, Claim, Outcome, panels

DELAYS = np.array([0.25, 0.5, 1, 1.5, 2, 3])  # in seconds
PRE_TIMES = [390, 0]  # in ms, at the tagged and the untagged synapse
POST_TIME = 400


def run(target: str, seed: int, *, end: Quantity = 15 * second) -> Outcome:
    """`end` is the length of each trial."""
    rule = rb.load_rule("reward", w0=1)
    with rb.Simulation(target, dt=1 * ms, seed=seed) as simulation:
        pre = simulation.add(SpikeGeneratorGroup(2, [0, 1], PRE_TIMES * ms))
        post = simulation.add(SpikeGeneratorGroup(1, [0], [POST_TIME] * ms))
        reward = simulation.add(SpikeGeneratorGroup(1, [], [] * ms))
        synapses = simulation.add(rb.PlasticSynapses(pre, post, rule, inputs={"reward": reward}))
        synapses.connect()
    changes = []
    for trial, delay in enumerate([*DELAYS, None]):
        reward_times = [] if delay is None else [POST_TIME + 1000 * delay]
        with simulation:
            for group, times in ((pre, PRE_TIMES), (post, [POST_TIME]), (reward, reward_times)):
                group.set_spikes(range(len(times)), trial * end + times * ms)
            synapses.w = rule.w0
        simulation.run(end)
        changes.append(synapses.w[:] - rule.w0)
    tagged, untagged = np.transpose(changes)

    p = rule.numbers
    tag = p["a_plus"] * np.exp(-0.01 / p["tau_plus"]) / p["tau_w"]
    baseline = tag * p["d0"] * p["tau_c"]

    def theory(delay: np.ndarray) -> np.ndarray:
        return np.asarray(
            baseline + tag * np.exp(-delay / p["tau_c"]) * p["d_reward"] / (1 / p["tau_c"] + 1 / p["tau_d"])
        )

    claims = [
        Claim.close("The tagged synapse gains what the closed form says", tagged[:-1], theory(DELAYS), 1e-6),
        Claim.close("With no reward it gains only the baseline term", tagged[-1], baseline, 1e-6),
        Claim.close("The untagged synapse gains nothing", untagged, 0, 1e-6),
    ]

    figure, (ax,) = panels(1)
    fine = np.linspace(0, 3)
    ax.plot(fine, theory(fine), color=GREY, label="Closed form")
    ax.plot(DELAYS, tagged[:-1], "o", color=BLUE, label="Tagged synapse")
    ax.axhline(tagged[-1], color=BLUE, linestyle="--", linewidth=0.8, label="Tagged, with no reward")
    ax.plot(DELAYS, untagged[:-1], "s", color=ORANGE, label="Untagged synapse")
    ax.set(xlabel="Delay of the reward (s)", ylabel="Weight change")
    ax.legend()
    table = pd.DataFrame(
        {
            "delay_s": [*DELAYS, np.inf],
            "tagged": tagged,
            "untagged": untagged,
            "theory": [*theory(DELAYS), baseline],
        }
    )
    return Outcome(claims, figure, table, {"rule": rule})


if __name__ == "__main__":
    run_as_script(__file__)
