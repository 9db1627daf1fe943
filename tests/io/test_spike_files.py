"""One small recording, as sorters, simulators and people store it."""

import json
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from brian2 import ms, second

import reverie_brian as rb

# Unit 3 fires at 100 and 500 ms, and unit 7 at 110 ms.
IDS, MS = np.array([3, 7, 3]), np.array([100.0, 110.0, 500.0])
EXPECTED = [("3", 0.1), ("7", 0.11), ("3", 0.5)]


def listed(source, *arguments, **options):
    frame = rb.read_spikes(source, *arguments, **options).to_frame()
    return [(str(unit), round(time, 9), *trial) for unit, time, *trial in frame.itertuples(index=False)]


@pytest.fixture
def phy(tmp_path, write):
    """With a doubled spike in unit 3, a noise cluster 9 and a multi-unit cluster 12."""
    np.save(tmp_path / "spike_times.npy", np.array([3000, 3000, 3300, 4500, 4500, 6000, 15000], np.uint64))
    np.save(tmp_path / "spike_clusters.npy", np.array([3, 3, 7, 9, 9, 12, 3], np.uint32))
    write("params.py", "dat_path = 'D:\\données'\r\nsample_rate = 30000.\r\n".encode("cp1252"))
    write("cluster_KSLabel.tsv", "cluster_id\tKSLabel\n3\tmua\n7\tgood\n9\tgood\n12\tmua\n")
    write("cluster_group.tsv", "cluster_id\tgroup\n3\tgood\n9\tnoise\n")
    return tmp_path


def test_noise_is_left_out_and_doubled_spikes_are_counted(phy):
    assert listed(phy) == [*EXPECTED[:2], ("12", 0.2), EXPECTED[2]]
    assert "left out 1 noise cluster (9); dropped 1 doubled spike" in rb.read_spikes(phy).reading


def test_groups_units_and_a_window_can_be_chosen(phy):
    assert listed(phy, groups="good") == EXPECTED
    assert listed(phy, units=[9, "7"]) == [("7", 0.11), ("9", 0.15)]
    assert listed(phy, start=110 * ms, stop=0.5) == [("7", 0.11), ("12", 0.2)]
    for options, cause in [
        ({"groups": ["god"]}, "Did you mean 'good'"),
        ({"units": [4]}, "no unit '4'"),
        ({"start": 100}, "run from 0.1 to 0.5 s"),
        ({"sample_rate": 20_000}, "contradicts"),
        ({"where": {"group": "good"}}, "no columns"),
        ({"colums": {}}, "Did you mean 'columns'"),
    ]:
        with pytest.raises(rb.InputError, match=cause):
            rb.read_spikes(phy, **options)


def test_the_sorters_own_ids_are_shown(phy, write):
    write("cluster_si_unit_ids.tsv", "cluster_id\tsi_unit_id\n3\t7\n7\t31\n9\t3\n")
    assert listed(phy) == [("7", 0.1), ("31", 0.11), ("phy12", 0.2), ("7", 0.5)]


def test_the_command_says_how_it_read_and_the_provenance_keeps_it(phy, cli):
    chosen = ["--groups", "good,mua", "--units", "3,7", "--stop", "400ms"]
    status, out, err = cli("replay", phy, "--rule", "pair", *chosen, "--out", phy / "out")
    assert (status, out.splitlines()[1][:13]) == (0, "3,7,0.5060653")
    kept = json.loads((phy / "out/weights.json").read_bytes())["provenance"]["parameters"]["reading"]
    assert err == kept + "\n"
    assert "2 spikes of 2 units" in kept


@pytest.mark.parametrize(
    ("times", "clusters"),
    [
        ("spike_times_sec.npy", "spike_clusters.npy"),
        ("spike_times_sec_adj.npy", "spike_templates.npy"),
        ("spikes.times.npy", "spikes.clusters.npy"),
        ("_ibl_spikes.times.1f2e.npy", "_ibl_spikes.clusters.77ab.npy"),
    ],
)
def test_sorters_files_in_seconds(tmp_path, times, clusters):
    np.save(tmp_path / times, MS[:, None] / 1000)
    np.save(tmp_path / clusters, IDS)
    assert listed(tmp_path) == EXPECTED


def test_neuroscope(tmp_path, write):
    write("rat.res.1", "2000\n2100\n2200\n2300\n10000\n")
    first = write("rat.clu.1", "4\n3\n0\n7\n1\n3\n")
    with pytest.raises(rb.InputError, match="--sample-rate"):
        rb.read_spikes(tmp_path)
    assert listed(tmp_path, sample_rate=20_000) == EXPECTED
    write(
        "rat.xml",
        "<parameters><acquisitionSystem><samplingRate>20000</samplingRate></acquisitionSystem></parameters>",
    )
    write("rat.res.2", "4000\n")
    write("rat.clu.2", "1\n3\n")
    assert listed(tmp_path) == [("1:3", 0.1), ("1:7", 0.11), ("2:3", 0.2), ("1:3", 0.5)]
    assert listed(first) == EXPECTED


def test_nwb(tmp_path):
    pynwb = pytest.importorskip("pynwb")
    session = pynwb.NWBFile("made up", "id", datetime(2026, 1, 1, tzinfo=UTC))
    session.add_unit_column("quality", "the sorter's label")
    for unit, times, label in [(3, [0.1, 0.5], "good"), (7, [0.11], "good"), (9, [0.2], "noise")]:
        session.add_unit(id=unit, spike_times=times, quality=label, obs_intervals=[[0.0, 1.0]])
    assert listed(session.units.to_dataframe(), "s") == EXPECTED
    session.add_trial_column("drug", "in the bath")
    session.add_trial(0.0, 0.105, drug="none")
    session.add_trial(0.105, 0.3, drug="AP5")
    with pynwb.NWBHDF5IO(path := tmp_path / "a.nwb", "w") as file:
        file.write(session)
    with pytest.raises(rb.InputError, match="2 trials. Give --column trials=trial"):
        rb.read_spikes(path)
    assert listed(path, columns={"trials": "ignore"}) == EXPECTED
    assert listed(path, columns={"trials": "trial"}) == [("3", 0.1, 0), ("7", 0.11, 1)]
    assert listed(path, where={"drug": "AP5"}) == [("7", 0.11)]
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(rb.InputError, match="cannot be read as NWB"):
        rb.read_spikes(path)


NEST = "# NEST version: 3.6.0\n# RecordingBackendASCII version: 2\nsender\ttime_ms\n"


@pytest.mark.parametrize(
    ("files", "unit"),
    [
        ({"a.dat": NEST + "3\t100.000\n7\t110.000\n3\t500.000\n"}, None),
        ({"a-0.dat": NEST + "7\t110.000\n", "a-1.dat": NEST, "a-2.dat": NEST + "3\t100.0\n3\t500.0\n"}, None),
        ({"a-0.gdf": "3\t100.000\t\n3\t500.000\t\n", "a-1.gdf": "7\t110.000\t\n", "a-2.gdf": ""}, None),
        ({"a.csv": "i,t\n3,0.1\n7,0.11\n3,0.5\n"}, "s"),
        ({"a.txt": "1.0e+02 3.0e+00\n1.1e+02 7.0e+00\n5.0e+02 3.0e+00\n"}, "ms"),
        ({"3.txt": "100\n500\n", "7.txt": "110", "README.md": "Two cells", ".DS_Store": "\0"}, "ms"),
        ({"3.csv": "time_ms\n100\n500\n", "7.csv": "Time (s)\n0,11\n"}, None),
        ({"3.txt": "1e-1 0.5\n", "7.txt": "0.11"}, "s"),
        ({"a.csv": "3 (ms),7 (ms)\n100,110\n500,NaN\n"}, None),
        ({"a.csv": "3 (ms),7 (ms),notes\nms,ms,-\n100,110,fine\n500,,\n"}, None),
        ({"a.csv": "3_s;7_s\n0,1;0,11\n0,5\n"}, None),
        ({"a.csv": "unit,time_s,amplitude,channel,depth\n3,0.1,50,1,9\n7,0.11,50,4,8\n3,0.5,60,1,9\n"}, None),
        ({"a.csv": "unit,time_s,quality\n3,0.1,good\n7,0.11,mua\n9,0.2,Noise\n3,0.5,good\n"}, None),
        ({"a.csv": "# unit and time in s\nunit,time,sample\n,(s),\n3,0.1,1\n7,0.11,2\n3,0.5,3\n"}, None),
    ],
)
def test_files_of_simulators_and_people(tmp_path, write, files, unit):
    for name, text in files.items():
        write(name, text)
    assert listed(tmp_path, unit) == EXPECTED


@pytest.mark.parametrize(
    ("source", "unit"),
    [
        ({"senders": IDS, "times": MS}, None),
        ({"i": IDS, "t": MS * ms, "count": np.zeros(8), "N": 3}, None),
        ((IDS, MS), "ms"),
        (pd.DataFrame({"unit": IDS, "time": pd.to_timedelta(MS, "ms")}), None),
        (pd.DataFrame({"unit": [*IDS, 9], "t_min": [*MS / 6e4, 1], "type": ["GOOD"] * 3 + ["NOISE"]}), None),
        ([IDS, MS * ms], None),
        ((MS / 1000, IDS), "s"),
        (np.column_stack([IDS, MS]), "ms"),
        (np.vstack([IDS, MS]), "ms"),
        (pd.Series([[100, 500], [110]], index=[3, 7]), "ms"),
        (pd.Series(MS, pd.Index(IDS, name="unit"), name="time_ms"), None),
        (pd.DataFrame({3: [100, 500], 7: [110, np.nan]}), "ms"),
    ],
)
def test_objects(source, unit):
    assert listed(source, unit) == EXPECTED


def test_a_list_of_two_trains_stays_two_trains():
    assert listed([[1, 2], [1.5, 2.5]], "s") == [("0", 1), ("1", 1.5), ("0", 2), ("1", 2.5)]
    assert listed(([1, 2] * second, [3, 4] * second)) == [("0", 1), ("0", 2), ("1", 3), ("1", 4)]


def test_one_neo_train_is_one_unit_and_segments_are_trials():
    neo = pytest.importorskip("neo")
    assert listed(neo.SpikeTrain([1, 2, 3], 4, "s", name="a")) == [("a", 1), ("a", 2), ("a", 3)]
    block = neo.Block()
    for trains in ({"a": [1], "b": [3]}, {"b": [1], "a": [2]}):
        block.segments.append(neo.Segment())
        block.segments[-1].spiketrains.extend([neo.SpikeTrain(t, 4, "s", name=n) for n, t in trains.items()])
    assert listed(block) == [("a", 1, 0), ("b", 3, 0), ("b", 1, 1), ("a", 2, 1)]
    for trial, segment in enumerate(block.segments):
        for train in segment.spiketrains:
            train.annotate(trial_id=trial)
    assert listed([train for segment in block.segments for train in segment.spiketrains]) == listed(block)


def test_each_cells_file_may_have_trials(tmp_path, write):
    write("a.csv", "trial,time_s\n10,1\n")
    write("b.csv", "trial,time_s\n9,3\n10,2\n")
    write("c.csv", "trial,time_s\n")
    assert listed(tmp_path) == [("b", 3, 0), ("a", 1, 1), ("b", 2, 1)]


def test_a_failed_formula_is_neither_a_comment_nor_a_header(write):
    with pytest.raises(rb.InputError, match="line 2: a is '#DIV/0!'"):
        rb.read_spikes(write("s.csv", "a,b\n#DIV/0!,1.5\n2.5,3.5\n"), "s")


def test_a_role_cannot_contradict_the_headers_unit():
    frame = pd.DataFrame({"unit": IDS, "Zeit (ms)": MS})
    assert listed(frame, columns={"Zeit (ms)": "time"}) == EXPECTED
    with pytest.raises(rb.InputError, match="=time_ms"):
        rb.read_spikes(frame, columns={"Zeit (ms)": "time_s"})


@pytest.mark.parametrize("header", ["Channel", "Tetrode", "shank_id"])
def test_unit_1_of_each_electrode_is_a_cell_of_its_own(write, header):
    path = write("s.csv", f"{header},Unit,Timestamp\n1,1,0.1\n2,1,0.11\n2,2,0.5\n")
    assert listed(path, "s") == [("1:1", 0.1), ("2:1", 0.11), ("2:2", 0.5)]


@pytest.mark.parametrize(
    ("text", "cause", "answer", "expected"),
    [
        (
            "Durchgang,unit,time_s\n1,a,1\n2,a,2\n",
            "--column Durchgang=trial",
            {"columns": {"Durchgang": "trial"}},
            [("a", 1, 0), ("a", 2, 1)],
        ),
        (
            "mouse,unit,time_s\nm1,a,1\nm1,a,2\nm2,b,3\n",
            "--where mouse=m1",
            {"where": {"mouse": "m2"}},
            [("b", 3)],
        ),
        ("mouse,unit,time_s\nm1,a,1\nm2,b,3\n", "--where mouse=m1", {"where": {"mouse": "m2"}}, [("b", 3)]),
        (
            "ch,unit,time_s\n10,5,1\n11,5,2\n",
            "--column ch=ignore",
            {"columns": {"ch": "ignore"}},
            [("5", 1), ("5", 2)],
        ),
        (
            "nr,stamp\n1,0.5\n2,0.75\n",
            "--column nr=unit",
            {"columns": {"nr": "unit", "stamp": "time_s"}},
            [("1", 0.5), ("2", 0.75)],
        ),
        (
            "5 20\n8 30\n",
            "--column 1=unit",
            {"columns": {1: "unit", 2: "time_ms"}},
            [("5", 0.02), ("8", 0.03)],
        ),
        ("unit,time_s\n1,2\n1,2\n", "--drop-doubled", {"drop_doubled": True}, [("1", 2)]),
        ("unit;time_ms\n1;1.250\n", "--decimal", {"decimal": ","}, [("1", 1.25)]),
        ("unit,sample\n1,600\n", "--sample-rate", {"sample_rate": 300}, [("1", 2)]),
    ],
)
def test_a_doubtful_table_is_asked_about(write, text, cause, answer, expected):
    with pytest.raises(rb.InputError, match=cause):
        rb.read_spikes(write("s.csv", text))
    assert listed(write("s.csv", text), **answer) == expected


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ((np.array([7, 12]), np.array([0.1, 0.11])), "two trains, or"),
        (np.eye(3), "raster"),
        (pd.DataFrame({"a": [np.nan, 2.5], "b": [1.5, 2.5]}), "more times follow"),
        ({"a": [[1, 2], [3, 4]]}, "flat list"),
        (pd.DataFrame({"a": [1.5, 2.5, 0], "b": [1.5, 2.5, 3.5]}), "must rise"),
        (pd.DataFrame({"trial 1": [1.5, 2.5], "trial 2": [1.5, 3.5]}), "a column for each trial"),
        (pd.DataFrame({"sig001a": [1.5, 2.5], "Event001": [1.5, 3.5]}), "Event001=ignore"),
        (pd.DataFrame({"unit": [1, 2, 3], "time": 1.5, "is_noise": [0, 0, 1]}), "--where is_noise=0"),
        (pd.DataFrame({"spike_times": [[1], [2]], "is_good": [True, False]}), "--where is_good=True"),
        (
            pd.DataFrame({"unit": [1, 2] * 15, "time": np.arange(30) % 10 + np.arange(30) / 99}),
            "row 10: .*start again",
        ),
    ],
)
def test_a_doubtful_object_is_refused(source, cause):
    with pytest.raises(rb.InputError, match=cause):
        rb.read_spikes(source, "s")


@pytest.mark.parametrize(
    ("name", "cause"),
    [("a.plx", "Plexon.*Neo"), ("a.mat", "MATLAB"), ("a.xls", "as .xlsx"), ("a.raw", "binary")],
)
def test_another_format_is_named(write, name, cause):
    with pytest.raises(rb.InputError, match=cause):
        rb.read_spikes(write(name, b"\x00\x00\xff\x01" * 9))
