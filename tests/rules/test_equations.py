"""Differential equations in a rule's file, against SciPy's matrix exponential and its integrator."""

from pathlib import Path

import numpy as np
import pytest
from brian2 import Network, NeuronGroup, StateMonitor, ms, second
from networks import generator
from scipy.integrate import solve_ivp
from scipy.linalg import expm

import reverie_brian as rb
from reverie_brian.rules.code import RuleCode

UNBOUNDED = "w_min = { default = -inf }\nw_max = { default = inf }\nw0 = { default = 0.5 }"
PRE, POST, END = np.array([0, 0.013, 0.04]), np.array([0.005, 0.04, 0.047]), 0.09
EVENTS = sorted([(t, "pre") for t in PRE] + [(t, "post") for t in POST])


def rule_file(write, equations, state, events="", parameters="", more=""):
    return write(
        "rule.toml",
        f'equations = """\n{equations}"""\n{more}\n[parameters]\n{UNBOUNDED}\n{parameters}\n'
        f"[state]\n{state}\n[events]\n{events}\n",
    )


def one_synapse(rule, **options):
    cells = generator([PRE, POST])
    synapses = rb.PlasticSynapses(cells[:1], cells[1:], rule, **options)
    synapses.connect()
    return cells, synapses


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.slow
def test_a_random_linear_chain_is_exact_even_where_time_constants_are_equal(seed, write, target):
    rng, names = np.random.default_rng(seed), ["a", "b", "c", "w"]
    taus = rng.choice([10, 10, 10.0001, 25], 4)
    decays, drives, starts = (
        [1, 1, seed % 2, seed % 3 == 0],
        rng.integers(0, 2, 4),
        [*rng.normal(size=3), 0.5],
    )
    links = np.tril(rng.normal(size=(4, 4)), -1)
    lines = []
    for k in rng.permutation(4):
        inputs = "".join(f" + {links[k, n]} * {names[n]}" for n in range(k))
        lines.append(f"d{names[k]}/dt = ({drives[k]}{inputs}{f' - {names[k]}' * int(decays[k])}) / tau{k}")
    kind = "positive = true" if seed < 3 else 'about = "of any sign"'
    rule = rule_file(
        write,
        "\n".join(lines),
        "\n".join(f"{name} = {{ initial = {start} }}" for name, start in zip("abc", starts, strict=False)),
        'pre = "a += 1"\npost = "b -= 0.5"',
        "\n".join(f'tau{k} = {{ default = "{tau} ms", {kind} }}' for k, tau in enumerate(taus)),
    )
    matrix = np.zeros((5, 5))
    matrix[:4] = np.column_stack([links - np.diag(decays), drives]) / (taus[:, None] * 1e-3)
    state, now = np.append(starts, 1), 0
    for time, side in [*EVENTS, (END, "")]:
        state, now = expm(matrix * (time - now)) @ state, time
        state[:2] += [side == "pre", -0.5 * (side == "post")]

    assert not RuleCode(rb.load_rule(rule), in_network=True).needs_ticks
    with rb.Simulation(target, dt=1 * ms) as simulation:
        synapses = [simulation.add(part) for part in one_synapse(rule)][1]
    simulation.run(END * second)
    found = [*(synapses.rule_variable(name)[0] for name in "abc"), synapses.w[0]]
    assert found == pytest.approx(state[:4], rel=1e-7, abs=1e-7)


def integrated(slopes, start, jumps, end=END):
    state, now = np.array(start, float), 0
    for time, side in [*EVENTS, (end, "")]:
        if time > now:
            state = solve_ivp(slopes, (now, time), state, rtol=1e-10, atol=1e-12, max_step=2e-4).y[:, -1]
        state, now = state + jumps.get(side, 0), time
    return state


TRACES = '[traces]\nx = { side = "pre", tau = "tau" }\ny = { side = "post", tau = "tau / 2" }'
TAU = 'tau = { default = "20 ms", positive = true }'
SYSTEMS = {  # the equations of c and w, the same in Python, and whether they are solved without a clock
    "a product of traces": (
        "dc/dt = (x * y - c) / tau\ndw/dt = c / tau",
        lambda x, y, c, w: (x * y - c, c),
        True,
    ),
    "a threshold": (
        "dc/dt = -c / tau\ndw/dt = (int(x < 0.6) - w * int(y > 0.3)) / tau",
        lambda x, y, c, w: (-c, (x < 0.6) - w * (y > 0.3)),
        True,
    ),
    "a function": (
        "dc/dt = (x * y - c) / tau\ndw/dt = c * (tanh(3 * c) - w) / tau",
        lambda x, y, c, w: (x * y - c, c * (np.tanh(3 * c) - w)),
        False,
    ),
    "a square": (
        "dc/dt = (x - c**2) / tau\ndw/dt = c * y / tau",
        lambda x, y, c, w: (x - c**2, c * y),
        False,
    ),
    "a loop": (
        "dc/dt = (w - c + x) / tau\ndw/dt = (c - 3 * w) / tau",
        lambda x, y, c, w: (w - c + x, c - 3 * w),
        False,
    ),
}


def expected_weight(system, end):
    def slopes(t, state):
        return np.array([-state[0], -2 * state[1], *SYSTEMS[system][1](*state)]) / 0.02

    return integrated(slopes, [0, 0, 0, 0.5], {"pre": np.eye(4)[0], "post": np.eye(4)[1]}, end)[3]


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.slow
def test_what_is_not_linear_is_integrated_on_the_clock(system, write, anywhere):
    equations, _, is_exact = SYSTEMS[system]
    rule = rb.load_rule(rule_file(write, equations, f"c = {{}}\n{TRACES}", parameters=TAU))
    assert RuleCode(rule, in_network=True).needs_ticks != is_exact
    expected, found = expected_weight(system, END), anywhere(lambda: one_synapse(rule), END * second)[1].w[0]
    assert abs(expected - 0.5) > 0.02
    # A step is a two-hundredth of tau, and the method is of first order where an equation looks back.
    assert found == pytest.approx(expected, rel=1e-7 if is_exact else 3e-3)


def test_a_rule_on_the_clock_runs_on_given_spike_times_and_converges_with_its_step(write):
    parameters = f'{TAU}\nh = {{ default = "0.5 ms", positive = true }}'
    path = rule_file(write, SYSTEMS["a function"][0], f"c = {{}}\n{TRACES}", "", parameters, 'step = "h"')
    expected, trains = expected_weight("a function", 0.6), [(PRE * second, POST * second)]
    coarse, fine = (
        abs(rb.final_weights(rb.load_rule(path, h=h), trains)[0] - expected) for h in [0.5, 0.1] * ms
    )
    assert coarse < 1e-3 and fine < coarse / 10
    for refuses in (lambda: rb.replay([PRE, POST], path, time_unit="s"), lambda: rb.STDP(rule=path)):
        with pytest.raises(rb.InputError, match="must be integrated between spikes"):
            refuses()


def test_initial_values_follow_the_parameters_and_can_be_assigned(write):
    path = rule_file(
        write, "dc/dt = -c / tau", 'c = { initial = "2 * c0" }', "", f"{TAU}\nc0 = {{ default = 1 }}"
    )
    cells = generator([[], []])
    early = rb.PlasticSynapses(cells, cells, path)
    early.connect(j="i")
    early.rule_variable("c0")[:] = 3
    early.rule_variable("c")[1] = 1
    network = Network(cells, early)
    network.run(20 * ms)
    late = rb.PlasticSynapses(cells, cells, path)
    late.connect(j="i")
    network.add(late)
    network.run(20 * ms)
    assert list(early.rule_variable("c")[:]) == pytest.approx(np.exp(-2) * np.array([6, 1]))
    assert list(late.rule_variable("c")[:]) == pytest.approx([2 * np.exp(-1)] * 2)


@pytest.mark.parametrize("delay", [None, "0 * ms"])
def test_every_trace_can_be_monitored(anywhere, delay):
    def build():
        cells, synapses = one_synapse(["pair", "short_term"], axonal_delay=delay)
        return cells, synapses, StateMonitor(synapses, ["x_stdp", "y_stdp", "R_stdp"], record=[0])

    _, synapses, monitor = anywhere(build, 13 * ms, dt=1 * ms)
    t = np.arange(13) / 1000
    assert list(monitor.x_stdp[0]) == pytest.approx(np.exp(-t / 0.02) * (t > 0))
    assert list(monitor.y_stdp[0]) == pytest.approx(np.exp(-(t - 0.005) / 0.02) * (t > 0.0055))
    assert list(monitor.R_stdp[0]) == pytest.approx(1 - 0.5 * np.exp(-t / 0.8) * (t > 0))
    assert synapses.rule_variable("x")[0] == pytest.approx(np.exp(-13 / 20))


def test_a_monitor_that_would_miss_a_traces_move_is_refused():
    cells, synapses = one_synapse("pair")
    monitor = StateMonitor(synapses, "x_stdp", record=[0])
    synapses.axonal_delay = [1] * ms
    with pytest.raises(Exception) as refusal:
        Network(cells, synapses, monitor).run(1 * ms)
    assert "after the delays" in str(refusal.value.__cause__)


def test_an_input_from_outside_sees_what_the_neurons_hold(write, anywhere):
    path = rule_file(
        write,
        "dm/dt = (v - m) / tau",
        'm = { side = "post", initial = "v" }\n[reads]\nv = { side = "post" }',
        'reward = { do = "w += gain * m" }',
        f"{TAU}\ngain = {{ default = 1 }}",
    )

    def build():
        cells, reward = NeuronGroup(4, "v : 1\ng : 1", threshold="False"), generator([[0.002]])
        cells.v, cells.g = [1, 2, 3, 4], [10, 20, 30, 40]
        options = {"inputs": {"reward": reward}, "reads": {"gain": "g_pre"}}
        synapses = rb.PlasticSynapses(cells[1:3], cells[2:], path, **options)
        synapses.connect()
        return cells, reward, synapses

    np.testing.assert_allclose(anywhere(build, 3 * ms)[2].weight_matrix(), 0.5 + np.outer([3, 4], [20, 30]))


@pytest.mark.parametrize("name", ["calcium", "reward"])
def test_a_released_file_with_solved_integrals_means_what_the_equations_do(name):
    released, rng = Path(__file__).parents[1] / f"saved/{name}_1.toml", np.random.default_rng(0)
    trains = [tuple(np.sort(rng.random(40)) * second for _ in range(2)) for _ in range(5)]
    old, new = rb.final_weights(released, trains), rb.final_weights(name, trains)
    assert np.ptp(old) > 0.01
    np.testing.assert_allclose(new, old, rtol=1e-12)


def test_a_released_file_may_use_the_new_words_as_its_own(write):
    text = """
        [parameters]
        positive = { default = 2 }
        xi = { default = 3 }
        tau = { default = "10 ms" }
        [traces]
        pre = { side = "pre", tau = "tau" }
        [events]
        post = "release = positive * pre; exprel = release * xi; w += exprel / 100"
    """
    with rb.Simulation("numpy") as simulation:
        synapses = [simulation.add(part) for part in one_synapse(write("old.toml", text))][1]
    simulation.run(10 * ms)
    assert synapses.w[0] == pytest.approx(0.5 + 0.06 * np.exp(-0.5))


@pytest.mark.parametrize(
    ("equations", "state", "cause"),
    [
        ("dc/dt = -c", "c = {}", "units of dc/dt do not match"),
        ("dc/dt = -c / tau : 1", "c = {}", "A unit goes in"),
        ("dc/dt = -c / tau", "", "Unknown name|list it under"),
        ("dc/dt = 1 / tau\ndc/dt = 2 / tau", "c = {}", "two equations"),
        ("a = b\nb = a\ndw/dt = a / tau", "", "defined by each other"),
        ("dw/dt + 1", "", "not an equation"),
        ("dc/dt = w / tau", 'c = { side = "post" }', "cannot depend on w"),
        ("dc/dt = -c / tau", 'c = { initial = "tau" }', "units of the initial c"),
        ("dw/dt = xi", "", "units of dw/dt"),
        ("dw/dt = tanh(xi * sqrt(tau)) / tau", "", "noise xi must be a plain factor"),
        (
            "\n".join(["p0 = w", *(f"p{k + 1} = p{k} * p{k}" for k in range(40)), "dw/dt = p40 / tau"]),
            "",
            "too long",
        ),
    ],
)
def test_a_bad_equation_names_its_cause(write, equations, state, cause):
    with pytest.raises(rb.InputError, match=f"rule.toml: .*({cause})"):
        rb.load_rule(rule_file(write, equations, state, parameters=TAU))


@pytest.mark.slow
def test_variables_that_drive_each_other_are_integrated_to_second_order(write):
    text = """title = "Ring"
equations = "da/dt = -(a + 4 * b) / tau; db/dt = (4 * a - b) / tau; dw/dt = b**2 / tau"
[parameters]
tau = { default = "20 ms", positive = true }
w0 = { default = 0.5 }
[state]
a = {}
b = {}
[events]
pre = "a += 1"
"""
    (weight,) = rb.final_weights(write("ring.toml", text.replace("; ", "\\n")), [([0] * ms, [] * ms)])
    assert weight - 0.5 == pytest.approx(4 / 17, rel=0.005)  # the integral of (exp(-s) sin(4 s))²
