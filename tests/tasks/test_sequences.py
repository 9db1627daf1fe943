import io
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reverie_brian as rb
from reverie_brian.tasks import Stream, hits, last_symbol_accuracy, ngram_hits, streams
from reverie_brian.tasks.contexts import telling_contexts


def test_a_tie_scores_its_share():
    np.testing.assert_allclose(
        hits(np.array([[1, 1 + 1e-15, 0], [0, 0, 0], [0, 1, 2], [0, 1, 2]]), [0, 2, 2, 1]),
        [1 / 2, 1 / 3, 1, 0],
    )


LINES = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=9), min_size=1, max_size=6)


@given(LINES, LINES, st.integers(1, 4))
def test_ngrams_match_plain_counting(train, test, order):
    expected = []
    for line in test:
        for t, answer in enumerate(line):
            for n in range(min(order - 1, t), -1, -1):
                seen = Counter(
                    s[k] for s in train for k in range(n, len(s)) if s[k - n : k] == line[t - n : t]
                )
                if seen:
                    break
            best = [symbol for symbol, count in seen.items() if count == max(seen.values())]
            expected.append((answer in best) / len(best))
    np.testing.assert_allclose(ngram_hits(Stream.of(train), Stream.of(test), order), expected)


def test_the_sequence_command(cli, write, tmp_path, monkeypatch):
    """After 'x y', only the word before tells what comes next."""
    text = "$a$ x y <b>\r\n=c x y d\r\n\r\n" * 20
    arguments = (
        "sequence",
        write("s.txt", "\ufeff" + text),
        "--out",
        tmp_path,
        "--set",
        "stdp_learning_rate=1 1 1",
    )
    status, out, _ = cli(*arguments)
    scores = pd.read_csv(io.StringIO(out), index_col="model")["accuracy"]
    assert (status, scores["lag network, K = 3"], scores["4-gram"]) == (0, 1, 1)
    assert scores["1-gram"] < scores["2-gram"] == scores["3-gram"] < 1
    assert rb.LagNetwork.load(tmp_path / "sequence.npz").n_cells == 6
    monkeypatch.setattr(streams, "_CHUNK", 30)
    assert cli(*arguments)[1] == out


@pytest.mark.parametrize(
    ("text", "cause"), [("\n", "no symbols"), ("a\nb\n", "too little"), ("a,b\nb,a\n", "Use spaces")]
)
def test_a_bad_symbol_file_names_the_cause(cli, write, text, cause):
    status, _, err = cli("sequence", write("s.txt", text))
    assert status == 2
    assert cause in err


@pytest.mark.slow
def test_only_the_error_rule_learns_repeats_and_what_two_symbols_decide_together():
    rng = np.random.default_rng(0)
    lines = [[a, b, a ^ b, a ^ b] for a, b in rng.integers(2, size=(400, 2)).tolist()]
    found = rb.learn_sequences(lines).scores.set_index("model")["accuracy"]
    # The second symbol is a coin's toss, so at best two and a half of the three predictions are right.
    assert found["error rule, K = 6"] == pytest.approx(2.5 / 3, abs=0.04)
    assert found["lag network, K = 3"] < 0.6


def test_a_coincidence_cell_goes_only_to_a_context_that_corrects_a_shorter_one():
    stream = Stream.of([[0, 1, 2]] * 3 + [[2, 1, 0]] * 2)
    assert telling_contexts(stream.symbols, stream.starts, 3, 2).tolist() == [[[1, 1], [2, 2]]]


def test_scoring_in_parts_forgets_nothing(monkeypatch):
    """With full retention, the first symbol still decides the prediction thousands of ticks later."""
    net = rb.LagNetwork(3, 1, retention=1)
    net.lag_connections = [[[0, 0, 0], [0, 0, 0], [1, 0, 0]]]
    monkeypatch.setattr(streams, "_CHUNK", 300)
    assert last_symbol_accuracy(net, [[0, *[1] * 2500, 2]]) == 1
