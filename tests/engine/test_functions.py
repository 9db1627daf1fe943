"""Users' own functions, and the objects for which only Brian2 has code."""

import brian2
import numpy as np
import pytest
from brian2 import (
    Network,
    NeuronGroup,
    check_units,
    cm,
    implementation,
    ms,
    mV,
    nA,
    ohm,
    siemens,
    uF,
    um,
    volt,
)
from sympy import Matrix, Rational

import reverie_brian as rb


def in_cpp(code, **options):
    @implementation("cpp", code, **options)
    @check_units(x=1, result=1)
    def f(x):
        raise NotImplementedError

    return f


def values_of(f):
    """f(i) for three cells, from set-up code and from a step."""
    cells = NeuronGroup(3, "first : 1\nlater : 1", namespace={"f": f})
    cells.first = "f(i)"
    cells.run_regularly("later = f(i)")
    Network(cells).run(0.1 * ms)
    return [*cells.first, *cells.later]


def test_a_python_function_leaves_compiled_code_and_nothing_else_does(device):
    @check_units(x=1, result=1)
    def halve(x):
        return x / 2

    cells = NeuronGroup(2, "dv/dt = 1 / ms : 1", method="euler")
    cells.run_regularly("v = halve(v) + i", dt=1 * ms, when="end", name="halving")
    Network(cells).run(2 * ms)
    assert list(cells.v) == pytest.approx([1.425, 2.925])
    assert list(brian2.device.uncompiled) == ["halving"]


def test_a_cpp_function_needs_no_python_body(device):
    f = in_cpp(
        "double f(double x) { return std::abs(x - 1) + _namespacetable[(int)x]; }",
        namespace={"table": np.arange(3.0)},
    )
    assert values_of(f) == [1, 1, 3] * 2
    assert (brian2.device.uncompiled == {}) == (device == "reverie_cpp")


def test_two_cpp_functions_may_have_one_name():
    brian2.set_device("reverie_cpp")
    groups = [
        NeuronGroup(1, "v : 1", namespace={"f": in_cpp(f"double f(double x) {{ return {k}; }}")})
        for k in (1, 2)
    ]
    for group in groups:
        group.run_regularly("v = f(v)")
    Network(groups).run(0.1 * ms)
    assert [group.v[0] for group in groups] == [1, 2]


def test_an_edited_header_or_source_file_is_compiled_again(write, tmp_path):
    brian2.set_device("reverie_cpp")
    for gain, offset in ((2, 0), (3, 0), (3, 1)):
        write("gain.h", f"#pragma once\n#define GAIN {gain}\n")
        header = write("offset.h", "double offset();")
        source = write("offset.cpp", f"double offset() {{ return {offset}; }}")
        code = '#include "gain.h"\ndouble f(double x) { return GAIN * x + offset(); }'
        f = in_cpp(code, include_dirs=[str(tmp_path)], headers=[f'"{header}"'], sources=[str(source)])
        assert values_of(f) == [offset, gain + offset, 2 * gain + offset] * 2


def test_the_seed_governs_a_cpp_functions_draws():
    brian2.set_device("reverie_cpp")
    f = in_cpp(
        "double f(double x) { return _rand(0); }", dependencies={"rand": brian2.DEFAULT_FUNCTIONS["rand"]}
    )
    brian2.seed(7)
    assert values_of(f) == list(np.random.RandomState(7).rand(6))


def test_a_spatial_neuron_agrees_with_brians_runtime(device):
    def potentials():
        cable = brian2.Cylinder(n=10, diameter=1 * um, length=200 * um)
        equations = "Im = -leak * v : amp / meter**2\nI : amp (point current)"
        options = {"Cm": 1 * uF / cm**2, "Ri": 100 * ohm * cm, "namespace": {"leak": 1e-4 * siemens / cm**2}}
        neuron = brian2.SpatialNeuron(cable, equations, **options)
        neuron.I[0] = 0.02 * nA
        states = brian2.StateMonitor(neuron, "v", True)
        network = Network(neuron, states)
        network.run(2 * ms)
        neuron.Cm *= 2
        network.run(2 * ms)
        return states.v / mV

    found = potentials()
    assert list(brian2.device.uncompiled.values()) == ["only Brian2 has code for it"] * (
        device == "reverie_cuda"
    )
    brian2.set_device("runtime")
    np.testing.assert_allclose(found, potentials(), rtol=1e-12)
    assert found[0, -1] > 1


@pytest.mark.parametrize("seed", range(4))
def test_a_branched_neuron_with_channels_agrees_with_brians_runtime(seed):
    def recorded(device):
        brian2.set_device(device)
        rng = np.random.default_rng(seed)
        sections = [brian2.Cylinder(n=3, diameter=3 * um, length=9 * um)]
        for number in range(9):
            n = rng.choice([1, 2, 16, 17, 70])
            shape = {"diameter": rng.uniform(0.2, 2, n + 1) * um, "length": rng.uniform(0.1, 20, n) * um}
            sections[rng.integers(len(sections))][f"branch{number}"] = branch = brian2.Section(n=n, **shape)
            sections.append(branch)
        equations = """
        Im = (-70 * mV - v + 3 * gate * (50 * mV - v)) * msiemens / cm**2 : amp / meter**2
        dgate/dt = (1 / (1 + exp(-v / (9 * mV) - 4)) - gate) / ms : 1
        I : amp (point current)"""
        neuron = brian2.SpatialNeuron(
            sections[0], equations, Cm=1 * uF / cm**2, Ri=90 * ohm * cm, method="euler"
        )
        neuron.v, neuron.I[-1] = -70 * mV, 0.05 * nA
        states = brian2.StateMonitor(neuron, ["v", "Ic"], True)
        Network(neuron, states).run(3 * ms, namespace={})
        return states.v_.copy(), states.Ic_.copy()  # Brian2's views die with their monitor

    for found, expected in zip(recorded("reverie_cpp"), recorded("runtime"), strict=True):
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-8 * np.abs(expected).max())


def test_a_soma_and_its_dendrite_take_the_exact_implicit_step():
    """Brian2's own solver loses half its digits at a soma, so the reference is worked out in fractions."""
    brian2.set_device("reverie_cpp")
    soma = brian2.Soma(20 * um)
    soma.dendrite = brian2.Cylinder(n=2, diameter=1 * um, length=50 * um)
    neuron = brian2.SpatialNeuron(soma, "Im = -3 * v * siemens / meter**2 : amp / meter**2", Ri=90 * ohm * cm)
    neuron.v = before = [-70, -20, 10] * mV
    Network(neuron).run(0.1 * ms, namespace={})

    area, inward, outward = (
        list(map(Rational, x)) for x in (neuron.area_, neuron.r_length_1_, neuron.r_length_2_)
    )
    first, second = (Rational(10, 9) / (1 / outward[k] + 1 / inward[k + 1]) for k in range(2))
    axial = Matrix([[first, -first, 0], [-first, first + second, -second], [0, -second, second]])
    charges = Matrix(
        [90 * a * Rational(v) for a, v in zip(area, before / volt, strict=True)]
    )  # Cm / dt is 90
    exact = (axial + (90 + 3) * Matrix.diag(area)).solve(charges)
    np.testing.assert_allclose(neuron.v_, np.array(exact, float).ravel(), rtol=1e-14)


@pytest.mark.parametrize("order", ["dense", "sparse", "shuffled", "short"])
@pytest.mark.parametrize("term", ["w * u_pre", "w * sin(u_pre - u_post)"])
def test_summed_variables_agree_with_brians_runtime(order, term, monkeypatch):
    def totals(device):
        brian2.set_device(device)
        brian2.seed(1)
        cells = NeuronGroup(420, "u : 1\nonward : 1\nback : 1")
        cells.u, cells.onward, cells.back = "rand()", 7, 7
        cells.run_regularly("u = 0.9 * u + 0.001 * (onward - back)")
        model = f"w : 1\nonward_post = {term} : 1 (summed)\nback_pre = {term} : 1 (summed)"
        source, target = cells[5:400], cells[17:]
        synapses = brian2.Synapses(source, target, model)
        network = Network(cells, synapses)
        for _ in range(2):  # connecting again leaves the synapses unsorted
            if order == "shuffled":
                synapses.connect(i=np.random.randint(395, size=20_000), j=np.random.randint(403, size=20_000))
            else:
                synapses.connect(p={"dense": 1, "sparse": 0.3, "short": 0.003}[order])
            synapses.w = "rand()"
            network.run(1 * ms, namespace={})
        return np.array([cells.u, cells.onward, cells.back])

    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    found = totals("reverie_cpp")
    np.testing.assert_allclose(found, totals("runtime"), rtol=1e-11, atol=1e-12)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    np.testing.assert_array_equal(found, totals("reverie_cpp"))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_logarithm_is_within_two_units_in_the_last_place(dtype):
    limits, rng = np.finfo(dtype), np.random.default_rng(0)
    anywhere = 2.0 ** rng.uniform(np.log2(limits.smallest_subnormal), limits.maxexp - 1, 20_000)
    special = [0, -0.0, -1, 1, np.inf, -np.inf, np.nan, limits.max, limits.tiny, limits.smallest_subnormal]
    x = np.concatenate([anywhere, rng.uniform(0.5, 2, 20_000), 1 + rng.normal(0, 1e-5, 999), special]).astype(
        dtype
    )
    with rb.Simulation("cpp", dtype=dtype) as simulation:
        cells = NeuronGroup(len(x), "x : 1\ny : 1")
        cells.run_regularly("y = log(x)")
    simulation.array(cells, "x")[:] = x
    simulation.run(1)
    with np.errstate(all="ignore"):
        exact = np.log(x.astype(np.longdouble))
    found, is_finite = simulation.array(cells, "y"), np.isfinite(exact)
    np.testing.assert_array_equal(found[~is_finite], exact[~is_finite])
    errors = np.abs(found[is_finite] - exact[is_finite]) / np.spacing(np.abs(exact[is_finite]).astype(dtype))
    assert errors.max() < 2


@pytest.mark.parametrize("also", ["", "total_post += w"], ids=["own variables", "a neuron's too"])
def test_costly_synapses_onto_repeated_neurons_agree_with_brian(also):
    def run(target):
        with rb.Simulation(target, seed=0) as simulation:
            cells = NeuronGroup(5, "total : 1\nu : 1", threshold="True", reset="")
            code = f"w = log(2 + w * u_post) + exp(-w) + exp(-u_pre) + log(1 + u_post)\n{also}"
            synapses = brian2.Synapses(cells, cells, "w : 1", on_pre=code)
            synapses.connect(n=9)
            cells.u, synapses.w = np.arange(5), np.linspace(0, 1, 225)
        simulation.run(3)
        return [*synapses.w, *cells.total]

    np.testing.assert_allclose(run("cpp"), run("numpy"), rtol=1e-12)
