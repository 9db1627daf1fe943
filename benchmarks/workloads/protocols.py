"""Workload D: the triplet rule on Sjöström's ten frequency protocols. Times are for one set of parameters."""

import numpy as np
from common import choose_device, device_times, main, stopwatch

FREQUENCIES, INTERVALS = np.tile([0.1, 10, 20, 40, 50], 2), np.repeat([0.01, -0.01], 5)


def product(n_sets):
    """The whole call is timed, with its code generation. The first set is the published one."""
    from brian2 import ms

    import reverie_brian as rb

    scale, result = np.linspace(1, 2, int(n_sets)), {}
    rule, data = rb.load_rule("triplet"), rb.load_data("sjostrom2001_frequency")
    with stopwatch(result):
        dw = rb.predict_many(rule, data, {"a3_plus": 6.2e-3 * scale, "tau_y": 125 * ms * scale})
    return {"seconds": result["seconds"] / len(scale), "checks": {"dw": dw[0].sum()}}


def textbook():
    from brian2 import Network, SpikeGeneratorGroup, Synapses, second

    choose_device("cpp_standalone")
    starts, units = np.arange(60) / FREQUENCIES[:, None], np.arange(10).repeat(60)
    pre, post = (
        SpikeGeneratorGroup(10, units, (starts + np.maximum(sign * INTERVALS, 0)[:, None]).ravel() * second)
        for sign in (-1, 1)
    )
    taus = {"r1": 16.8, "r2": 101, "o1": 33.7, "o2": 125}
    synapses = Synapses(
        pre,
        post,
        "w : 1\n" + "\n".join(f"d{x}/dt = -{x} / ({tau} * ms) : 1 (event-driven)" for x, tau in taus.items()),
        on_pre="w -= o1 * (7e-3 + 2.3e-4 * r2); r1 += 1; r2 += 1",
        on_post="w += r1 * (5e-10 + 6.2e-3 * o2); o1 += 1; o2 += 1",
    )
    synapses.connect(j="i")
    Network(pre, post, synapses).run(590.1 * second, namespace={})
    return device_times() | {"checks": {"dw": synapses.w[:].sum()}}


if __name__ == "__main__":
    main(globals())
