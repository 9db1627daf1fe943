import io
from pathlib import Path
from typing import get_type_hints

import numpy as np
import oracles
import pandas as pd
import pytest
from brian2 import Network, SpikeGeneratorGroup, ms, mV

import reverie_brian as rb
from reverie_brian.reservoir.model import ReservoirParameters
from reverie_brian.reservoir.ridge import Ridge, stretches
from reverie_brian.reservoir.training import segment_means

MODES = ["readout_only", "recurrent_stdp", "none"]


def close(got, expected):
    np.testing.assert_allclose(got, expected, rtol=0, atol=1e-9)


def matrices(seed, n=45):
    """Recurrence strong enough to decide which neurons spike."""
    rng = np.random.default_rng(seed)
    w = np.clip(rng.normal(0, 2, (n, n)), -3, 3) * (rng.random((n, n)) < 0.3)
    return {"w": w, "w_in": rng.normal(0, 2, (n, 3)), "w_out": rng.normal(0, 1.5, (4, n))}, rng


@pytest.mark.parametrize("mode", [*MODES, "delta"])
@pytest.mark.parametrize(
    "extras", [{}, {"tau_synapse": 3, "input_bias": 0.5, "recurrent_delay": 4, "tau_m": 35}]
)
def test_it_matches_the_oracle(target, mode, extras):
    given, rng = matrices(len(mode))
    inputs, taught = rng.normal(0.5, 1, (233, 3)), rng.normal(size=(233, 4))
    taught[::3] = np.nan
    per_tick = {"inhibition": rng.uniform(-1, 0.5, 233), "reflex_eta": rng.uniform(0, 0.3, 233)}
    per_tick["inhibition"][100] = 7
    per_tick |= {"targets": taught} if mode == "delta" else {}
    parameters = {
        "plasticity": mode,
        "w_max": 3,
        "recurrent_eta": 0.1,
        "input_gain": 1.5,
        "tau_trace": 12,
        **extras,
    }
    reservoir = rb.Reservoir(sigma=0, hist_depth=100, target=target, **given, **parameters)
    result, expected = (
        reservoir.run(inputs, record="spikes", **per_tick),
        oracles.reservoir(inputs, **given, **per_tick, **parameters),
    )
    assert 10 < result.rate_hz == pytest.approx(1000 * expected["spikes"].mean())
    np.testing.assert_array_equal(result.spikes, expected["spikes"])
    np.testing.assert_array_equal(result.spike_counts, expected["spikes"].sum(axis=1))
    close(result.output, expected["output"])
    close([reservoir.trace_pre, reservoir.trace_post], [expected["trace"]] * 2)
    close(reservoir.w_out, expected["w_out"])
    close(reservoir.w.toarray(), expected["w"])
    assert (reservoir.hist_idx, reservoir.hist_full) == (33, True)
    np.testing.assert_array_equal(np.roll(reservoir.history, -33, axis=0), expected["spikes"][-100:])


@pytest.mark.parametrize("mode", [*MODES[:2], "delta"])
def test_one_run_equals_pieces_steps_a_reload_and_a_reset(target, mode, tmp_path):
    given, rng = matrices(0)
    options = {
        "plasticity": mode,
        "hist_depth": 50,
        "w_max": 3,
        "recurrent_delay": 3,
        "tau_synapse": 2,
        "seed": 4,
    }
    whole, reservoir = (rb.Reservoir(target=target, **options, **given) for _ in "ab")
    inputs = rng.normal(0.5, 1, (120, 3))

    def taught(rows):
        return {"targets": inputs[rows][:, [0, 1, 2, 0]]} if mode == "delta" else {}

    got = [reservoir.run(inputs[:37], **taught(slice(37))).output, *map(reservoir.step, inputs[37:62])]
    reservoir.save(tmp_path / "reservoir.npz")
    reservoir = rb.Reservoir.load(tmp_path / "reservoir.npz", target=target)
    got.append(reservoir.run(inputs[62:]).output)
    expected = [whole.run(inputs[:37], **taught(slice(37))).output, whole.run(inputs[37:]).output]
    np.testing.assert_allclose(
        np.vstack(got), np.vstack(expected), rtol=0, atol=1e-12 if target == "cuda" else 0
    )
    np.testing.assert_array_equal(reservoir.history, whole.history)
    if mode != "recurrent_stdp":
        reservoir.reset()
        assert (reservoir.tick, reservoir.hist_full, reservoir.history.any()) == (0, False, False)
        reservoir.run(inputs)
        np.testing.assert_array_equal(reservoir.history, whole.history)


def test_each_parameter_has_its_declared_type():
    parameters = rb.Reservoir(5, connection_probability=0, target="numpy").parameters
    assert {name: type(value) for name, value in parameters.items()} == get_type_hints(ReservoirParameters)


def test_a_table_that_was_not_recorded_names_the_remedy():
    result = rb.Reservoir(5, connection_probability=0, target="numpy").run(np.ones((3, 14)), record="v")
    assert result.v.shape == (3, 5)
    with pytest.raises(AttributeError, match="record='spikes'"):
        result.spikes.sum()


def test_files_in_format_1_still_open():
    given, rng = matrices(0)
    inputs, saved = rng.normal(0.5, 1, (60, 3)), Path(__file__).parents[1] / "saved"
    close(
        rb.Reservoir.load(saved / "reservoir_1.npz").run(inputs[25:]).output,
        oracles.reservoir(inputs, **given, plasticity="readout_only")["output"][25:],
    )
    lobes = [
        oracles.reservoir(inputs, **given, plasticity="readout_only", tau_m=tau)["output"]
        for tau in (10, 25, 50, 100)
    ]
    close(
        rb.Ensemble.load(saved / "ensemble_1.npz").run(inputs[25:]).output,
        np.tensordot([0.4, 0.3, 0.2, 0.1], lobes, 1)[25:],
    )


def test_a_saved_reservoir_carries_on_with_the_noise_that_it_would_have_had(target):
    reservoir = rb.Reservoir.load(Path(__file__).parents[1] / "saved/reservoir_1_noisy.npz", target=target)
    reservoir.run(np.ones((60, 1)))
    # As the release that saved it went on.
    close(reservoir.v[:4], [-111.79076139988337, -70.0, -57.3890839265016, -69.09176565190012])


def test_one_seed_fixes_everything_on_every_target(target):
    inputs = np.random.default_rng(0).normal(size=(150, 14))
    ours, reference, other = (
        rb.Reservoir(200, connection_probability=0.1, seed=s, target=t)
        for s, t in ((1, target), (1, "cpp"), (2, "cpp"))
    )
    spikes = [reservoir.run(inputs, record="spikes").spikes for reservoir in (ours, reference, other)]
    np.testing.assert_array_equal(spikes[0], spikes[1])
    assert (ours.w != reference.w).nnz == 0 < (ours.w != other.w).nnz
    assert np.any(spikes[0] != spikes[2])


def test_results_do_not_depend_on_the_number_of_threads(monkeypatch):
    found = []
    for threads in "123":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        reservoir = rb.Reservoir(
            20_000, input_gain=3, spectral_radius=10, plasticity="recurrent_stdp", target="cpp"
        )
        found.append(
            [reservoir.run(np.ones((40, 14))).output, reservoir.v, reservoir.w.data, reservoir.w_out]
        )
    for arrays in found[1:]:
        for ours, theirs in zip(arrays, found[0], strict=True):
            np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(("n", "p"), [(30, 1), (60, 0.1), (300, 0.01), (500, 0.2), (2048, 0.02)])
@pytest.mark.slow
def test_random_weights_have_the_stated_statistics(n, p):
    reservoir = rb.Reservoir(n, connection_probability=p, target="numpy")
    w, possible = reservoir.w.toarray(), n * (n - 1)
    assert not w.diagonal().any()
    assert np.count_nonzero(w) == pytest.approx(possible * p, abs=4 * np.sqrt(possible * p * (1 - p)) + 1e-9)
    assert np.count_nonzero(np.triu(w)) / np.count_nonzero(w) == pytest.approx(
        0.5, abs=2 / np.sqrt(possible * p)
    )
    assert np.abs(np.linalg.eigvals(w.astype(np.float32))).max() == pytest.approx(0.9, rel=0.05)
    assert [reservoir.w_in.std(), reservoir.w_out.std()] == pytest.approx(np.sqrt([2 / 14, 2 / n]), rel=0.1)


def test_the_noise_has_its_stated_size():
    reservoir = rb.Reservoir(2000, connection_probability=0, v_thresh=1000 * mV, tau_m=20 * ms)
    assert reservoir.run(np.zeros((150, 14)), record="v").v[-1].std() == pytest.approx(
        2 / np.sqrt(1 - 0.95**2), rel=0.05
    )


@pytest.mark.parametrize("gain", [0.3, 8])  # few spikes are counted in pairs, and many multiplied
def test_the_covariance_and_its_rule_match_numpy(gain):
    reservoir = rb.Reservoir(
        150, connection_probability=0.1, hist_depth=70, cov_subsample=100, input_gain=gain, w_max=0.3
    )
    inputs = np.random.default_rng(0).normal(0.3, 1, (111, 14))
    spikes = [reservoir.run(inputs[:69], record="spikes").spikes]
    assert reservoir.covariance() is None
    with pytest.raises(rb.InputError, match="needs 70 ticks"):
        reservoir.apply_covariance_rule()
    spikes = np.vstack([*spikes, reservoir.run(inputs[69:], record="spikes").spikes])[-70:]
    matrix, neurons = reservoir.covariance()
    assert list(neurons) == sorted(set(neurons)) and len(neurons) == 100
    close(matrix, np.cov(spikes[:, neurons].T))
    close(reservoir.covariance([140, 3, 77])[0], np.cov(spikes[:, [140, 3, 77]].T))
    w = reservoir.w.toarray()
    reservoir.apply_covariance_rule(5)
    close(reservoir.w.toarray(), (w != 0) * np.clip(w + 5 * np.cov(spikes.T, bias=True), -0.3, 0.3))


def test_the_ensemble_sums_its_lobes_and_gates_the_fastest(target):
    given, rng = matrices(3)
    inputs, signal, taus = (
        rng.normal(0.5, 1, (80, 3)),
        rng.choice([0, 0.1, -0.11, 0.5], 80),
        (25, 10, 50, 100),
    )
    ensemble = rb.Ensemble(sigma=0, tau_m=taus, reflex_eta=0.01, target=target, **given)
    etas = [np.where(np.abs(signal) > 0.1, 0.05, 0.01) if tau == 10 else 0.01 for tau in taus]
    lobes = [
        oracles.reservoir(inputs, **given, plasticity="readout_only", tau_m=t, reflex_eta=e)["output"]
        for t, e in zip(taus, etas, strict=True)
    ]
    close(ensemble.run(inputs, reflex_signal=signal).output, np.tensordot([0.4, 0.3, 0.2, 0.1], lobes, 1))


def test_an_interrupted_ensemble_does_not_carry_on_out_of_step():
    ensemble = rb.Ensemble(40, connection_probability=0.2)
    ensemble.lobes["Fast"].step(np.ones(14))
    with pytest.raises(rb.InputError, match="reset"):
        ensemble.step(np.ones(14))


@pytest.mark.parametrize("on", ["runtime", "cpp"])
def test_the_readout_on_a_users_own_population(on):
    given, rng = matrices(1)
    expected = oracles.reservoir(
        rng.normal(0.5, 1, (45, 3)), **given, plasticity="readout_only", reflex_eta=0.05
    )
    ticks, neurons = np.nonzero(expected["spikes"])

    def build():
        cells = SpikeGeneratorGroup(45, neurons, (ticks + rng.integers(10, size=len(ticks)) / 10) * ms)
        return cells, rb.TraceReadout(cells, 4, w_out=given["w_out"], reflex_eta=0.05)

    if on == "runtime":
        Network(parts := build()).run(45.5 * ms)
    else:
        with rb.Simulation(on) as simulation:
            parts = [simulation.add(part) for part in build()]
        simulation.run(45.5 * ms)
    close(parts[1].w_out, expected["w_out"])
    close(parts[1].output, expected["output"][-1])
    close(parts[1].trace, expected["trace"])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda reservoir: reservoir.run(np.ones((5, 2))), r"shape \(ticks, 3\)"),
        (lambda reservoir: reservoir.run([[1, 1, 1], [1, 1, np.nan]]), r"nan at \[1, 2\]"),
        (lambda reservoir: reservoir.run(np.ones((5, 3)), inhibition=[1, 2]), "inhibition must have shape"),
        (lambda reservoir: reservoir.run(np.ones((5, 3)), inhibition=np.nan), "inhibition must be a number"),
        (lambda reservoir: reservoir.run(np.ones((5, 3)), reflex_eta=-1), "at least 0"),
        (lambda reservoir: reservoir.run(np.ones((5, 3)), targets=np.ones((5, 4))), "plasticity='delta'"),
        (lambda reservoir: reservoir.run(np.ones((5, 3)), record="spike"), "Did you mean 'spikes'"),
        (lambda reservoir: reservoir.fit(np.ones((99, 3)), np.ones(98)), "targets must have shape"),
        (lambda reservoir: reservoir.fit([np.ones((2, 3)), np.ones((0, 3))], [0, 1]), "Sequence 1 is empty"),
        (lambda reservoir: reservoir.predict(np.ones((5, 3))), r"fit\(\) before"),
        (lambda reservoir: reservoir.covariance([45]), "from 0 to 44"),
        (lambda reservoir: setattr(reservoir, "w_out", np.ones((4, 44))), "shape"),
        (lambda reservoir: rb.Reservoir(10_000_000), r"needs about [\d,.]+ GB"),
        (lambda reservoir: rb.Ensemble(10_000_000), "ensemble of 4"),
        (lambda reservoir: rb.Reservoir(10, w=np.ones((9, 9))), r"shape \(10, 10\)"),
        (lambda reservoir: rb.Reservoir(10, tau_m=3 * mV), "tau_m needs a unit"),
        (lambda reservoir: rb.Reservoir(10, plasticity="hebbian"), "plasticity must be"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(call, cause):
    given, rng = matrices(2)
    reservoir, inputs = rb.Reservoir(sigma=0, **given), rng.normal(0.5, 1, (40, 3))
    reservoir.run(inputs[:15])
    with pytest.raises(rb.InputError, match=cause):
        call(reservoir)
    close(
        reservoir.run(inputs[15:]).output,
        oracles.reservoir(inputs, **given, plasticity="readout_only")["output"][15:],
    )


@pytest.mark.parametrize(("bias", "word"), [(0, "silent"), (100, "saturated")])
def test_a_silent_or_saturated_reservoir_is_reported(bias, word):
    with pytest.warns(UserWarning, match=word):
        rb.Reservoir(20, connection_probability=0, sigma=0, input_bias=bias).run(np.zeros((300, 14)))


@pytest.mark.parametrize("n_features", [6, 70])
def test_ridge_matches_refitting_by_the_normal_equations(n_features):
    rng = np.random.default_rng(0)
    x = rng.normal(3, 1, (50, n_features))
    y, folds = x[:, :2] + rng.normal(size=(50, 2)), stretches(50)
    ridge = Ridge.fit(x, y, folds)

    def refit(rows, tested):
        mx, my = x[rows].mean(0), y[rows].mean(0)
        gram = (x[rows] - mx).T @ (x[rows] - mx) + ridge.penalty * np.eye(n_features)
        return (x[tested] - mx) @ np.linalg.solve(gram, (x[rows] - mx).T @ (y[rows] - my)) + my

    close(ridge.predict(x), refit(folds >= 0, folds >= 0))
    held_out = np.vstack([refit(folds != fold, folds == fold) for fold in range(5)])
    close(ridge.validation_error, np.mean((held_out - y) ** 2))


def test_segments_share_out_frames_of_any_number():
    frames = np.array([[7.0], [1], [2], [3], [3], [9]])
    close(
        segment_means(iter([frames[:2], frames[2:]]), np.array([1, 3, 2])), [[7, 7, 7], [1, 2, 3], [3, 6, 9]]
    )


def sign_task(rng, count):
    """The class is whether the two channels agree in sign, which no linear reading can tell."""
    signs = rng.choice([-1, 1], (count, 2))
    sequences = [s * rng.uniform(0.5, 1.5) + rng.normal(0, 0.2, (rng.integers(4, 9), 2)) for s in signs]
    return sequences, np.where(signs[:, 0] == signs[:, 1], "=same", "differ")


def test_sequences_of_unequal_length_are_classified_also_after_a_reload(tmp_path):
    sequences, labels = sign_task(np.random.default_rng(0), 120)
    reservoir = rb.Reservoir(200, n_in=2, preset="classify").fit(sequences[:80], labels[:80])
    reservoir.save(tmp_path / "reservoir")
    assert list(rb.Reservoir.load(tmp_path / "reservoir").predict(sequences[80:])) == list(labels[80:])


def scores(cli, *arguments):
    status, out, err = cli("reservoir", *arguments, "--set", "n_neurons=300")
    assert status == 0, err
    return pd.read_csv(io.StringIO(out), index_col="model").iloc[:, 0]


def test_the_command_classifies(cli, tmp_path):
    sequences, labels = sign_task(np.random.default_rng(1), 150)
    rows = [(f"s{k}", labels[k], *frame) for k, sequence in enumerate(sequences) for frame in sequence]
    pd.DataFrame(rows, columns=["Sequence", "Label", "a", "b"]).to_csv(tmp_path / "s.csv", index=False)
    found = scores(cli, tmp_path / "s.csv", "--out", tmp_path)
    assert found["reservoir"] == 1 > 0.8 > max(found["linear"], found["commonest class"])
    assert "'=same" in (tmp_path / "reservoir_predictions.csv").read_text()


@pytest.mark.slow
def test_the_command_forecasts_and_never_sees_the_future(cli, tmp_path):
    rng = np.random.default_rng(0)
    u = rng.uniform(-1, 1, 1500)
    pd.DataFrame({"time (s)": np.arange(1500), "u": u, "$y$": u**2}).to_csv(tmp_path / "s.csv", index=False)
    found = scores(cli, tmp_path / "s.csv", "--predict", "$y$", "--out", tmp_path)
    assert found["reservoir"] < 0.9 < found["linear"] < found["persistence"]
    np.save(tmp_path / "noise.npy", u)
    found = scores(cli, tmp_path / "noise.npy", "--out", tmp_path)
    assert found["persistence"] == pytest.approx(np.sqrt(np.mean(np.diff(u)[-300:] ** 2)) / u[-300:].std())
    assert found.min() > 0.97
