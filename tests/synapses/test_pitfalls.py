"""Ways in which plain Brian2 gives a wrong weight. Each has the right value here, or is refused.

Times are in ms. The basic pair is pre at 10 and post at 15.
"""

import re
from math import exp, inf

import brian2
import numpy as np
import pytest
from brian2 import (
    BrianObjectException,
    Hz,
    Network,
    NeuronGroup,
    PoissonGroup,
    SpikeGeneratorGroup,
    ms,
    second,
)

import reverie_brian as rb

BASIC = 0.01 * exp(-5 / 20)


def rule(**changes):
    return rb.load_rule("pair", **{"a_minus": 0.012, "w_min": -inf, "w_max": inf, **changes})


def cells(*trains, **options):
    units = [unit for unit, train in enumerate(trains) for _ in train]
    return SpikeGeneratorGroup(len(trains), units, np.concatenate(trains) * ms, **options)


def neurons(*times, equations=""):
    """Ordinary neurons that each spike once."""
    group = NeuronGroup(len(times), f"due : second\n{equations}", threshold="abs(t - due) < dt / 2", reset="")
    group.due = times * ms
    return group


def run(*synapses, duration=30):
    groups = {group for s in synapses for group in (s.source, s.target)}
    network = Network(*groups, *synapses)
    network.run(duration * ms)
    return network


def connected(pre, post, plasticity=None, **options):
    groups = [cells(side) if isinstance(side, list) else side for side in (pre, post)]
    synapses = rb.PlasticSynapses(*groups, plasticity or rule(), **options)
    synapses.connect()
    return synapses


def weights(*arguments, duration=30, **options):
    synapses = connected(*arguments, **options)
    run(synapses, duration=duration)
    return list(synapses.w[:])


def refusal(synapses):
    with pytest.raises(BrianObjectException) as error:
        run(synapses)
    assert isinstance(error.value.__cause__, rb.InputError)
    return str(error.value.__cause__)


def near(*values):
    return pytest.approx(values, abs=5e-7)


@pytest.mark.parametrize(
    ("pre", "post", "changes", "expected"),
    [
        pytest.param([10], [10], {}, 0, id="a tie"),
        pytest.param([10], [12], {"axonal_delay": 2 * ms}, 0, id="a tie made by a delay"),
        pytest.param([10], [12], {"axonal_delay": 5 * ms}, -0.010328, id="axonal delay"),
        pytest.param([10], [12], {"dendritic_delay": 5 * ms}, 0.007047, id="dendritic delay"),
        pytest.param([10], [8], {"dendritic_delay": 4 * ms}, 0.009048, id="dendritic delay swaps the order"),
        pytest.param([18], [12], {"axonal_delay": 5 * ms}, -0.006923, id="a late arrival"),
        pytest.param([5, 10], [15], {}, 0.013853, id="all to all"),
        pytest.param([5, 10], [15], {"pairing": "nearest"}, 0.007788, id="nearest"),
        pytest.param([10, 20], [15], {"w_min": 0, "w_max": 1, "w0": 1}, 0.990654, id="clipped at each spike"),
    ],
)
def test_conventions_hold_in_a_network_and_on_given_times(pre, post, changes, expected):
    assert weights(pre, post, rule(**changes)) == near(expected)
    assert weights(pre, post, rule(**changes), grows=True) == near(expected)  # traces on the synapse
    assert rb.final_weights(rule(**changes), [(pre * ms, post * ms)]) == near(expected)


def test_synchronous_cells_and_self_connections_do_not_pair():
    group = cells([10, 500], [10, 500])
    assert weights(group, group, duration=20) == [0, 0, 0, 0]


@pytest.mark.parametrize("start", [-0.5, 5, np.nan])
def test_a_starting_weight_outside_the_bounds_is_refused(start):
    synapses = connected([10], [15], rb.load_rule("pair"))
    synapses.w = start
    assert "within the bounds, 0 to 1" in refusal(synapses)


@pytest.mark.slow
def test_a_standalone_program_refuses_it_too(tmp_path, capfd):
    brian2.set_device("cpp_standalone", directory=str(tmp_path))
    brian2.get_device().extra_compile_args = ["-O0"]
    synapses = connected([10], [15], rb.load_rule("pair"), grows=True)
    synapses.w = "1 + rand()"
    with pytest.raises(RuntimeError):
        run(synapses)
    assert "within the bounds, 0 to 1" in capfd.readouterr().err


def test_an_amplitude_cannot_have_a_unit():
    with pytest.raises(rb.InputError, match="a_plus has no unit"):
        rule(a_plus=0.01 * brian2.siemens)


def test_a_spike_delivers_the_weight_from_before_its_own_update():
    target = neurons(10, equations="received : 1")
    assert weights([15], target, rb.load_rule("pair", a_minus=0.012), on_pre="received += w") == near(
        0.490654
    )
    assert target.received[0] == 0.5


def test_given_times_are_not_rounded():
    trains = [([10.08] * ms, [10.02] * ms), ([10.01, 10.06] * ms, [15] * ms), ([5] * ms, [215_000] * second)]
    assert rb.final_weights(rule(), trains) == near(-0.011964, 0.015603, 0)


@pytest.mark.parametrize(
    ("units", "times", "options", "cause"),
    [
        ([0, 1, 0], [10.01, 10.03, 10.06], {}, "Unit 0 .* spikes twice"),
        ([0, 1, 2], [5, 2, 8], {"sorted": True}, "not sorted"),
        ([0, 1, 2], [2, np.nan, 5], {}, "finite"),
        ([0, 1], [5, 215_000_000], {}, r"2\^31 steps"),
        ([0.9, 1.9], [1, 2], {}, "whole numbers"),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_spikes_that_a_generator_would_misplay_are_refused(units, times, options, cause):
    source = SpikeGeneratorGroup(3, units, times * ms, **options)
    assert re.search(cause, refusal(connected(source, [15])))


@pytest.mark.parametrize("grows", [False, True])
def test_single_precision_loses_neither_time_nor_small_changes(grows):
    brian2.prefs.core.default_float_dtype = np.float32
    late = 1e7
    large, small = (
        connected([late], [late + 0.1], grows=grows),
        connected([late], [late + 5], rb.load_rule("pair", a_plus=1e-8), grows=grows),
    )
    network = Network(*(part for s in (large, small) for part in (s, s.source, s.target)))
    network.t_ = late / 1000 - 0.001
    network.run(10 * ms)
    assert large.w[:] == near(0.009950)
    assert small.w[0] - 0.5 == pytest.approx(7.788e-9, rel=1e-3)


def test_the_weight_matrix_is_post_by_pre_and_sums_repeated_pairs():
    synapses = rb.PlasticSynapses(cells([1], [2]), cells([3], [4], [5]), rule())
    synapses.connect(i=[1, 0, 1, 0, 0], j=[0, 0, 1, 1, 1])
    synapses.w = "10 * i + j"
    np.testing.assert_array_equal(synapses.weight_matrix(), [[0, 10], [2, 11], [0, 0]])
    assert np.isnan(synapses.weight_matrix(missing=np.nan)[2]).all()


def test_delays_read_back_as_they_are_used_and_halves_round_up():
    synapses = connected(
        [10], cells([15], [15], [15]), axonal_delay=[0.04, 0.15, 0.25] * ms, dendritic_delay=0.15 * ms
    )
    run(synapses)
    assert synapses.axonal_delay[:] / ms == near(0, 0.2, 0.3)
    assert synapses.dendritic_delay[:] / ms == near(0.2, 0.2, 0.2)
    assert synapses.w[:] == near(*(0.01 * exp(-d / 20) for d in (5.2, 5, 4.9)))


def test_negative_delays_are_refused():
    with pytest.raises(rb.InputError, match="not negative"):
        connected([10], cells([1], [2]), axonal_delay=[-0.5, 2] * ms)
    assert "not negative" in refusal(connected([10], cells([1], [2]), axonal_delay="(j - 0.5) * ms"))


def test_mixed_clocks_keep_each_sides_own_time():
    assert weights(cells([10], dt=1 * ms), [10.9]) == near(0.01 * exp(-0.9 / 20))
    assert weights([10.1], cells([11], dt=1 * ms)) == near(0.01 * exp(-0.9 / 20))
    brian2.defaultclock.dt = 1 * ms  # which the synapses and their traces must not pick up
    fine = brian2.Clock(0.1 * ms)
    assert weights(cells([10.1], clock=fine), cells([10.9], clock=fine)) == near(0.009608)


def test_dt_can_change_only_if_no_spike_can_be_in_transit():
    plain, delayed = connected([1], [6]), connected([1], [6], axonal_delay=3.1 * ms)
    networks = run(plain, duration=2), run(delayed, duration=2)
    brian2.defaultclock.dt = 0.2 * ms
    networks[0].run(10 * ms)
    assert plain.w[:] == near(BASIC)
    with pytest.raises(BrianObjectException) as error:
        networks[1].run(10 * ms)
    assert "in transit" in str(error.value.__cause__)


@pytest.mark.parametrize(
    "assign",
    [
        lambda s: setattr(s, "delay", [1, 5] * ms),
        lambda s: setattr(s, "axonal_delay", "(1 + 4 * j) * ms"),
        lambda s: setattr(s.pre, "delay", [1, 5] * ms),
        lambda s: s.delay.__setitem__([0, 1], [1, 5] * ms),
        lambda s: (setattr(s, "delay", 1 * ms), s.delay.__setitem__("j == 1", 5 * ms)),
    ],
)
def test_delays_assigned_after_construction_are_exact(assign):
    synapses = connected([10], cells([14], [14]))
    assign(synapses)
    run(synapses)
    assert synapses.w[:] == near(0.008607, -0.011415)
    with pytest.raises(rb.InputError, match="cannot change after a run"):
        assign(synapses)


def test_traces_are_shared_exactly_where_that_is_exact():
    def stored(synapses):
        return {name for name in synapses.variables if name.endswith("_held")}

    synapses = connected([10], cells([12], [12]), dendritic_delay=1 * ms)
    synapses.delay = 6 * ms
    assert stored(synapses) == set()
    run(synapses)
    assert synapses.w[:] == near(-0.010328, -0.010328)
    assert stored(connected([10], [12], axonal_delay="rand() * ms")) == {"stdp_x_held"}


def test_several_targets_and_several_rules_raise_a_trace_once():
    source, target = cells([10]), cells([15], [15], [15])
    both = [connected(source, target, r) for r in (rule(), rule(), rule(tau_plus=40 * ms))]
    run(*both)
    assert [w for s in both for w in s.w[:]] == near(*[0.007788] * 6, *[0.008825] * 3)


def test_a_rule_cannot_consume_a_trace(write):
    text = '[parameters]\nt = {default = "9 ms"}\n[traces]\nx = {side = "pre", tau = "t"}\n'
    text += '[events]\npost = "w += x; x = 0"'
    with pytest.raises(rb.InputError, match="cannot change 'x'"):
        rb.load_rule(write("consume.toml", text))


def test_subgroups_keep_their_offsets():
    group = neurons(1, 10, 5, 15)
    synapses = rb.PlasticSynapses(group[1:3], group[3:], rule())
    synapses.connect(i=0, j=0)
    Network(group, synapses).run(30 * ms)
    assert synapses.weight_matrix().ravel() == near(BASIC, 0)


def test_a_synapse_made_later_knows_nothing_of_earlier_spikes():
    fixed, growing = connected([10], [15]), connected([10], [15], grows=True)
    run(fixed, duration=12)
    with pytest.raises(rb.InputError, match="grows=True"):
        fixed.connect()
    network = run(growing, duration=12)
    growing.w = 0.25
    growing.connect()
    network.run(10 * ms)
    assert growing.w[:] == near(0.25 + BASIC, 0)


def test_any_spike_source_works_and_is_left_unchanged():
    source, target = PoissonGroup(1, 1 / brian2.defaultclock.dt + 1 * Hz), neurons(0.2)
    before = [set(group.variables) for group in (source, target)]
    assert weights(source, target, duration=0.3) == near(0.01 * (exp(-0.2 / 20) + exp(-0.1 / 20)))
    assert [set(group.variables) for group in (source, target)] == before


def test_the_neurons_names_do_not_clash_with_the_rules():
    target = neurons(15, equations="tau_plus : second\nx : 1\nw : 1\ng : 1")
    target.tau_plus = 5 * ms
    with pytest.raises(rb.InputError, match="weight='w_syn'"):
        connected([10], target)
    synapses = connected([10], target, rule(w0=0.5), weight="w_syn", on_pre="g += w_syn")
    run(synapses)
    assert [synapses.weight_matrix().item(), target.g[0], target.w[0]] == near(0.5 + BASIC, 0.5, 0)


def test_freezing_stops_learning_but_not_transmission_or_traces():
    target = neurons(15, 15, 15, 15, equations="g : 1")
    synapses = connected([10], target, rule(w0=0.5), on_pre="g += w")
    synapses.freeze()
    network = run(synapses, duration=12)
    first_free = 2  # noqa: F841  (found by name, as in any Brian2 string)
    synapses.resume("j >= first_free")
    network.run(10 * ms)
    assert synapses.w[:] == near(0.5, 0.5, 0.5 + BASIC, 0.5 + BASIC)
    assert list(target.g) == [0.5] * 4


def test_traces_decay_while_the_synapses_are_inactive():
    synapses = connected([10], [15])
    network = run(synapses, duration=11)
    synapses.active = False
    network.run(3 * ms)
    synapses.active = True
    network.run(5 * ms)
    assert synapses.w[:] == near(BASIC)


def test_each_object_keeps_its_own_parameters():
    both = [connected([10], [15], rule(a_plus=amplitude)) for amplitude in (0.01, 0.02)]
    run(*both)
    assert [s.w[0] for s in both] == near(0.007788, 0.015576)


def test_store_and_restore_cover_traces_and_spikes_in_transit():
    synapses = connected([8, 10], [15], axonal_delay=3 * ms)
    network = run(synapses, duration=12)
    network.store()
    for _ in range(2):
        network.run(10 * ms)
        assert synapses.w[:] == near(0.01 * (exp(-4 / 20) + exp(-2 / 20)))
        network.restore()


def test_plain_run_finds_the_traces_and_the_scripts_constants():
    brian2.start_scope()
    scale, lag = 3, 1 * ms  # noqa: F841
    source, target = cells([9]), neurons(15, equations="g : 1")
    synapses = rb.PlasticSynapses(source, target, rule(w0=0.5), on_pre="g += scale * w", axonal_delay="lag")
    synapses.connect("i < scale")
    synapses.w = "w * scale"
    brian2.run(20 * ms)
    assert [synapses.w[0], target.g[0]] == near(1.5 + BASIC, 4.5)
