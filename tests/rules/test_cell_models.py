"""Users' edited copies of multi_lag.toml and reservoir.toml."""

import ast
from pathlib import Path

import numpy as np
import pytest
from oracles import lag_network

import reverie_brian as rb
from reverie_brian.rules import load_declaration
from reverie_brian.rules.cell_models import built_in_model


@pytest.fixture
def edited(write):
    def edit(kind, *changes):
        text = load_declaration(kind).text
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in text
            text = text.replace(old, new, 1)
        return write("mine.toml", text)

    return edit


def test_an_edited_lag_rule_runs_as_written_and_travels_with_its_saved_network(edited, target, tmp_path):
    file = edited(
        "multi_lag",
        *("[parameters]", "[parameters]\nlimit = { default = 0.5 }"),
        *("rate_k * a_k_pre * a_0_post", "rate_k * a_k_pre * a_0_post * (limit - w_k) * 10**-1"),
        *("w_k -= rate_k * a_0_pre * a_k_post", "w_k -= 0 * rate_k * a_0_pre"),
        *("clip(baseline", "0.5 * clip(baseline"),
    )
    options = {"stdp_learning_rate": 4, "connection_decay": 0.1, "hebbian_rate": 0, "limit": 2}
    net, expected = rb.LagNetwork(2, 1, model=file, target=target, **options), 0.0
    for _ in range(3):
        net.run([[1, 0]], starts=[True])
        net.save(tmp_path / "net")
        file.unlink(missing_ok=True)
        net = rb.LagNetwork.load(tmp_path / "net", target=target)
        net.run([[0, 1]])
        expected = 0.81 * expected + 4 * 0.25 * (2 - 0.81 * expected) / 10
    assert net.connections[1, 0] == pytest.approx(expected, abs=1e-12)
    assert net.replace(gain=0.1).limit == 2


def test_an_edited_neuron_keeps_its_own_state_also_after_a_reload(edited, target, tmp_path):
    file = edited(
        "reservoir",
        *("[state]", '[state]\nfatigue = { initial = "2 * cost" }'),
        *("[parameters]", "[parameters]\ncost = { default = 1.5 }"),
        *("s = int(v > v_thresh", "fatigue = 0.95 * fatigue + cost * s\ns = int(v > fatigue + v_thresh"),
    )
    reservoir = rb.Reservoir(model=file, w=[[0]], w_in=[[1]], sigma=0, target=target)
    first = reservoir.run(np.full(60, 2.0), record="spikes").spikes[:, 0]
    reservoir.save(tmp_path / "lobe")
    second = (
        rb.Reservoir.load(tmp_path / "lobe", target=target)
        .run(np.full(90, 2.0), record="spikes")
        .spikes[:, 0]
    )
    v, fatigue, spikes = -65, 3, [False]
    for _ in range(150):
        v += 0 if any(spikes[-5:]) else (-65 - v) / 20 + 2
        fatigue = 0.95 * fatigue + 1.5 * spikes[-1]
        spikes.append(v > fatigue - 50)
        v = -70 if spikes[-1] else v
    assert [*first, *second] == spikes[1:]
    assert sum(spikes) > 4


def test_a_negative_activation_learns_too(edited):
    file = edited("multi_lag", 'cell = "a_0 = clip(', 'cell = "a_0 = u + 0 * clip(')
    net = rb.LagNetwork(2, 1, model=file, connection_decay=0)
    net.run([[-1, 0], [0, 1]])
    assert net.connections[1, 0] == pytest.approx(-0.03)
    with pytest.raises(rb.InputError, match="leave some"):
        rb.LagNetwork(2, model=edited("multi_lag", "1 - decay_k", "1 - 2 * decay_k"), connection_decay=0.7)


def test_the_readouts_period_is_a_parameter():
    reservoir = rb.Reservoir(w=[[0]], w_in=[[30]], w_out=[[0.1]], sigma=0, readout_period=7)
    weights = [reservoir.run([1]) and reservoir.w_out[0, 0] for _ in range(50)]
    # It spikes on ticks 1, 7, 13 and so on, so the output is first positive before a seventh tick at 13.
    assert (np.flatnonzero(np.diff(weights)) + 2).tolist() == [14]


@pytest.mark.parametrize(
    ("kind", "old", "new", "cause"),
    [
        (
            "multi_lag",
            "rate_k * a_k_pre * a_0_post",
            "rate_k * a_k_pre * a_0_pots",
            "Did you mean 'a_0_post'",
        ),
        (
            "multi_lag",
            "rate_k * a_k_pre * a_0_post",
            "rate_k * (a_k_pre - 0.1) * a_0_post",
            "the factor a_k_pre",
        ),
        ("multi_lag", "rate_k * a_k_pre * a_0_post", "rate_k**2 * a_k_pre", "proportional to rate_k"),
        ("multi_lag", "w_k *= 1 - decay_k", "w_k -= decay_k", r"with \*="),
        ("multi_lag", "w_k *= 1 - decay_k", "w_k *= 1 - w_k", "cannot depend on w_k"),
        ("multi_lag", '"a_0 = first', '"other = first', "never read: 'other'"),
        ("multi_lag", "\ndecay = ", "\ndecai = ", "Did you mean 'decay'"),
        ("multi_lag", "\ngain = ", "\ngane = ", "lacks 'gain'"),
        ("multi_lag", 'kind = "multi_lag"', "", "a kind"),
        ("reservoir", "sigma * xi", "__import__('os')", "plain arithmetic|Unknown function"),
        ("reservoir", "y_pre += w * s_post", "y_pre += w * trace_post", "the factor s_post"),
        ("reservoir", "arriving_post += w", "w += 1", "cannot change 'w'"),
        (
            "reservoir",
            '"20 ms", range = ["1 ms", inf], about = "Mem',
            '"0.02 s", about = "Mem',
            "keep its kind",
        ),
        ("reservoir", "held = 5 * s", "hled = 5 * s", "never read: 'hled'"),
        ("reservoir", "[state]", "[state]\nt = {}", "'t' is taken"),
        ("reservoir", 'initial = "v_rest"', 'initial = "v_rets"', "Did you mean 'v_re"),
    ],
)
def test_a_slip_in_a_copy_is_named_when_it_loads(edited, cli, kind, old, new, cause):
    file = edited(kind, old, new)
    with pytest.raises(rb.InputError, match=f"mine.toml.*({cause})"):
        (rb.LagNetwork if kind == "multi_lag" else rb.Reservoir)(5, model=file)
    assert cli("models", file)[0] == 2


def test_a_block_is_parsed_once_for_each_set_of_meanings(monkeypatch):
    model = built_in_model("multi_lag")
    plain, renamed = model.code("decay"), model.code("decay", {"decay_k": "loss"})
    assert (plain, renamed) == ("w_k *= 1.0 - decay_k", "w_k *= 1.0 - loss")
    with monkeypatch.context() as patch:
        patch.delattr(ast, "parse")
        again = model.code("decay"), model.code("decay", {"decay_k": "loss"})
    assert again == (plain, renamed)


def test_a_file_of_another_kind_is_refused():
    for model in ("reservoir", "pair"):
        with pytest.raises(rb.InputError, match="kind"):
            rb.LagNetwork(model=model)


def test_files_of_the_second_format_carry_on():
    saved, inputs = Path(__file__).parents[1] / "saved", np.eye(3)[[0, 1, 1, 2] * 10]
    given = {"learning_rule": "error", "error_rate": 0.1}
    net = rb.LagNetwork.load(saved / "lag_network_2.npz")
    net.run(inputs[21:])
    np.testing.assert_allclose(
        net.prediction, lag_network(inputs, 2, pairs=np.array([[1, 4]]), **given)[1][-1]
    )

    reservoir = rb.Reservoir.load(saved / "reservoir_2.npz")
    again = rb.Reservoir(**reservoir.parameters, w=reservoir.w, w_in=reservoir.w_in, w_out=reservoir.w_out)
    expected = again.run(inputs, record="v").v[21:]
    np.testing.assert_allclose(reservoir.run(inputs[21:], record="v").v, expected)
