"""Files as people save them give the clean file's result, or a message that names the cause."""

import io

import numpy as np
import pandas as pd
import pytest
from brian2 import Network, SpikeGeneratorGroup, SpikeMonitor, ms
from hypothesis import given
from hypothesis import strategies as st

import reverie_brian as rb
from reverie_brian.io.delimited import parse_table
from reverie_brian.io.output import write_csv

SPIKES = "unit,time_s\n2,0.5\n10,0.25\n2,1.125\n"
PAIRINGS = (
    "label,pre_ms,post_ms,repetitions,frequency_hz,dw,sem\na,0 20.5,5,60,0.5,0.25,0.05\nb,10,0,30,1,-0.1,\n"
)
FORMS = {
    "byte-order mark and CRLF": lambda t: "\ufeff" + t.replace("\n", "\r\n"),
    "old Mac line ends": lambda t: t.replace("\n", "\r"),
    "semicolons and decimal commas": lambda t: t.replace(",", ";").replace(".", ","),
    "tabs": lambda t: t.replace(",", "\t"),
    "tabs and decimal commas": lambda t: t.replace(",", "\t").replace(".", ","),
    "spaces around cells": lambda t: t.replace(",", " , "),
    "a title and empty rows": lambda t: "Mouse 3, day 2\n\n" + t.replace("\n", "\n,,\n\n"),
    "a comment": lambda t: "# " + t + "# the end\n",
    "capitals": lambda t: t.partition("\n")[0].upper() + "\n" + t.partition("\n")[2],
    "extra columns": lambda t: "".join(f'x{k},{line},"a, b"\n' for k, line in enumerate(t.splitlines())),
    "a trailing delimiter": lambda t: t.replace("\n", ",\n").replace(",\n", "\n", 1),
    "quotes": lambda t: "".join('"' + line.replace(",", '","') + '"\n' for line in t.splitlines()),
}


def listed(spikes):
    return list(spikes.to_frame().itertuples(index=False, name=None))


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_a_table(write, form):
    assert listed(rb.read_spikes(write("my spikes.csv", FORMS[form](SPIKES)))) == [
        (10, 0.25),
        (2, 0.5),
        (2, 1.125),
    ]
    table = rb.load_data(write("d.csv", FORMS[form](PAIRINGS))).table
    assert [list(times) for times in table["pre_ms"]] == [[0, 20.5], [10]]
    np.testing.assert_array_equal(table.iloc[:, 3:7], [[60, 0.5, 0.25, 0.05], [30, 1, -0.1, np.nan]])


@given(st.lists(st.floats(-1e7, 1e7), min_size=1, max_size=5), st.sampled_from([",.", ";,", ";.", "\t."]))
def test_numbers_survive_a_round_trip_exactly(numbers, marks):
    text = f"k{marks[0]}x\n" + "".join(f"a{marks[0]}{repr(x).replace('.', marks[1])}\n" for x in numbers)
    text, numbers = f"{text}a{marks[0]}0{marks[1]}5\n", [*numbers, 0.5]  # which shows the decimal mark
    assert list(parse_table(text, "t", lambda name: name in ("k", "x")).numbers(1)) == numbers


@pytest.mark.parametrize(
    ("text", "unit", "expected"),
    [
        ("Time (ms),Neuron\n1500,b\n", None, [("b", 1.5)]),
        ("cluster_id\tspike time [µs]\n3.0\t2e6\n", None, [(3, 2)]),
        ("unit,time\n007,1500\n7,1500\n", "ms", [("007", 1.5), ("7", 1.5)]),
        ('unit,time_ms\nNA,"1,250.5"\n', None, [("NA", 1.2505)]),
        ("unit;time_ms\n1;1.250,5\n", None, [(1, 1.2505)]),
        ("unit time_s\n1   −2.5\n", None, [(1, -2.5)]),
    ],
)
def test_spike_headers_names_and_units(write, text, unit, expected):
    assert listed(rb.read_spikes(write("s.txt", text), unit)) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("7,0.5\n", "needs a header line"),
        ("unit,time_s\n", "no rows"),
        ("unit,time\n1,2\n", "'time' needs a unit"),
        ("unit,time_s,time_ms\n1,2,3\n", "mean the same"),
        ("unit,time_s\n1,2\n\n1,x\n", "line 4: time_s is 'x'"),
        ("unit,time_s\n1,2\n1,\n", "line 3: time_s is empty"),
        ("unit,time_s\n1,2\n1\n", "line 3: time_s is empty"),
        ("unit,time_s\n1,nan\n", "line 2: .* finite"),
        ("unit,time_s\na,1\nb,2\nTotal,3\n", "line 4: .*summary"),
        ("unit,time_s\n,2\n", "line 2: unit is empty"),
        ("unit,time_s\n1,0,5\n", "line 2: there are more fields"),
        ("unit,time_s\n1,0\n1,0,5,6\n", "line 3 has more fields"),
        ('unit,time_s\n1,"1,234"\n', "line 2: .*decimals or thousands"),
        ("unit;time_s\n1;0,5\n1;0,6\n1;0.7\n", "line 4: .*other decimal mark"),
        ("unit,time_s\n1,2\n3,2\n1,2\n", "line 4: unit 1 spikes twice"),
        ("unit,time_s\n1,2\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_spike_file_gets_one_message(write, cli, text, cause):
    path = write("bad.csv", text)
    with pytest.raises(rb.InputError, match=f"bad.csv.*{cause}"):
        rb.read_spikes(path)
    status, out, err = cli("replay", path, "--rule", "pair")
    assert (status, out, err.count("\n")) == (2, "", 1)


def test_a_time_unit_cannot_contradict_the_header(write):
    with pytest.raises(rb.InputError, match="contradicts"):
        rb.read_spikes(write("s.csv", SPIKES), "ms")


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2_100_000_000)
    with pytest.raises(rb.InputError, match="limit for such a file is 2,000 MB"):
        rb.read_spikes(tmp_path / "huge.csv")


def test_a_sorters_folder_is_read_and_never_run(tmp_path, write):
    np.save(tmp_path / "spike_times.npy", np.array([[15_000], [7_500]], np.uint64))
    np.save(tmp_path / "spike_clusters.npy", np.array([2, 10], np.int32))
    write("params.py", "raise SystemExit\n# sample_rate = 1\nsample_rate = 30000.  # Hz\r\n")
    assert listed(rb.read_spikes(tmp_path)) == [(10, 0.25), (2, 0.5)]
    write("params.py", "sample_rate = 30 * 1000\n")
    with pytest.raises(rb.InputError, match="sample_rate = 30000.0"):
        rb.read_spikes(tmp_path)
    np.save(tmp_path / "spike_clusters.npy", np.array([{}, {}]))
    with pytest.raises(rb.InputError, match="not a complete .npy"):
        rb.read_spikes(tmp_path)


def test_a_spike_monitor_keeps_its_silent_units():
    source = SpikeGeneratorGroup(3, [2, 0], [1, 2] * ms)
    monitor = SpikeMonitor(source)
    Network(source, monitor).run(3 * ms)
    spikes = rb.read_spikes(monitor)
    assert (spikes.names, listed(spikes)) == ([0, 1, 2], [(2, 0.001), (0, 0.002)])


def test_neo_trains_go_in_and_out():
    neo = pytest.importorskip("neo")
    trains = [neo.SpikeTrain([250, 500], 1000, "ms", name="a"), neo.SpikeTrain([0.375], 1, "s", name="b")]
    spikes = rb.read_spikes(trains)
    assert (
        listed(spikes) == listed(rb.read_spikes(spikes.to_neo())) == [("a", 0.25), ("b", 0.375), ("a", 0.5)]
    )


def test_elephant_accepts_the_trains():
    statistics = pytest.importorskip("elephant.statistics")
    trains = rb.read_spikes({"a": [0.1, 0.2, 0.7], "b": [], "c": [1.9]}, "s").to_neo(0, 2)
    assert [float(statistics.mean_firing_rate(train)) for train in trains] == [1.5, 0, 0.5]


def test_bare_numbers_need_a_unit():
    with pytest.raises(rb.InputError, match="needs a unit of time"):
        rb.read_spikes({"a": [1, 2]})


def test_the_short_form_and_percentages(write):
    for header, values in (("dw,sem", "25%,5%"), ("dw (%),SEM (%)", "25,5")):
        data = rb.load_data(
            write("d.csv", f"dt (ms),Repetitions,Frequency (Hz),{header}\n-10,2,20,{values}\n")
        )
        assert list(data.table.loc[0, ["label", "dw", "sem"]]) == ["20Hz_dt-10", 0.25, 0.05]
        np.testing.assert_allclose(data.trains[0], [[0.01, 0.06], [0, 0.05]])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0 20.5", '"0,20"', "line 2: pre_ms .*one number or several"),
        ("0 20.5", "0 2000", "line 2: .*twice at once"),
        ("0 20.5", "0 x", "line 2: pre_ms .*must be a number"),
        (",30,", ",2.5,", "line 3: repetitions .*whole number"),
        (",30,", ",1e12,", "line 3: .*limit of 10,000,000 spikes"),
        (",0.5,", ",0,", "line 2: frequency_hz .*positive"),
        ("0.05", "0", "line 2: sem .*positive"),
        ("frequency_hz", "rate", "no column 'frequency_hz'"),
    ],
)
def test_a_bad_experiment_table_names_the_cause(write, old, new, cause):
    with pytest.raises(rb.InputError, match=cause):
        rb.load_data(write("d.csv", PAIRINGS.replace(old, new, 1)))


def test_text_cannot_become_a_formula():
    out = io.StringIO()
    write_csv(pd.DataFrame({"=a": ["=1+1", "@x", "-10", "-cmd", "plain"], "b": -0.1}), out)
    assert out.getvalue().split() == [
        "'=a,b",
        "'=1+1,-0.1",
        "'@x,-0.1",
        "-10,-0.1",
        "'-cmd,-0.1",
        "plain,-0.1",
    ]
