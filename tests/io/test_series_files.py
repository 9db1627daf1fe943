"""Time series and symbols, as people keep them."""

import json

import numpy as np
import pandas as pd
import pytest

import reverie_brian as rb
from reverie_brian import read_series

X = np.random.default_rng(0).normal(size=60).round(3)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\n1.5,2\n3,4\n", [[1.5, 2], [3, 4]]),
        ("1.5,2\n3,4\n", [[1.5, 2], [3, 4]]),
        ("Run 3\n\nDate;a;b\n2026-01-01;1,5;2\n;;\n2026-01-02;3;4\n", [[1.5, 2], [3, 4]]),
        ("# a b\n1.5 2\n3 4\n", [[1.5, 2], [3, 4]]),
        (",a\n0,1.5\n1,3\n", [[1.5], [3]]),
        ("a\n1,5\n3,25\n", [[1.5], [3.25]]),
        ("a,note\n1.5,fine\n3,day 2\n", [[1.5], [3]]),
        ("1.5\n3\n", [[1.5], [3]]),
        ("Serum\nNa\n1.5\n3\n", [[1.5], [3]]),
        ("date,a,b\n,-,-\n2026-01-01,1.5,2\n", [[1.5, 2]]),
    ],
)
def test_forms_of_a_series(write, text, expected):
    np.testing.assert_array_equal(read_series(write("s.csv", text)).values, expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n3,\n5,6\n", "line 3: b is empty"),
        ("date,rain\n2020-01-13,NaN\n2020-01-14,NaN\n2020-01-15,2\n", "line 2: rain is 'NaN'"),
        ("rain\nNA\n1.5\n2.5\n", "line 2: rain is 'NA'"),
        ("a\n1\n\n2\n3\n", "line 3: .*gap"),
        ("1,5\n3,25\n", "two columns, or one"),
        ("0,1,2\n1.5,2,3\n", "header or data"),
        ("time,a\n1,1\n3,1\n2,1\n4,1\n", "line 4: .*Sort the rows"),
        ("sequence,label,a\n1,x,1\n1,y,2\n", "line 3: label .*differs"),
    ],
)
def test_a_bad_series_names_the_cause(write, text, cause):
    with pytest.raises(rb.InputError, match=cause):
        read_series(write("s.csv", text))


def dated(header, spelling, step, start="1967-11-01"):
    """The lines of a file whose clock has this header and spelling."""
    dates = pd.date_range(start, periods=len(X), freq=step)
    spell = spelling if callable(spelling) else lambda date: date.strftime(spelling)
    return [f"{header},x\n", *(f"{spell(date)},{x}\n" for date, x in zip(dates, X, strict=True))]


@pytest.mark.parametrize(
    "clock",
    [
        ("date", "%Y-%m-%d", "D"),
        ("Date", "%d/%m/%Y", "D"),
        ("Date", "%m/%d/%Y", "D"),
        ("Date", "%m/%d/%Y", "MS"),
        ("Datum", "%d.%m.%y", "W"),
        ("when", '"%A, %B %d, %Y"', "D"),
        ("date", "%d-%b-%y", "D"),
        ("date", "%Y%m%d", "D"),
        ("date", "%Y-%m-%d", "B"),
        ("timestamp", "%Y-%m-%dT%H:%M:%S+02:00", "h"),
        ("time", "%m/%d/%Y %I:%M %p", "h"),
        ("time", "%H:%M:%S", "h"),
        ("Date,Time", "%d/%m/%Y,%H:%M", "6h"),
        ("Month", "%Y-%m", "MS"),
        ("Month", "%b-%y", "MS"),
        ("Month", "%B %Y", "MS"),
        ("month", "%Y%m", "MS"),
        ("Year", "%Y", "YS"),
        ("year", lambda date: f"{date.year + (date.month - 0.5) / 12:.3f}", "MS"),
        ("Year,Month", "%Y,%m", "MS"),
        ("Month,Year", "%b,%Y", "MS"),
        ("year,month,day,hour", "%Y,%m,%d,%H", "12h"),
        ("year,doy", "%Y,%j", "2D"),
        ("year,week", "%G,%V", "W"),
        ("period", lambda date: f"Q{date.quarter} {date.year}", "QS"),
        ("Year,Quarter", lambda date: f"{date.year},Q{date.quarter}", "QS"),
        ("date,month", "%Y-%m-%d,%m", "W"),
        ("t", lambda date: (date - pd.Timestamp("1960")).days / 10, "D"),
    ],
)
def test_a_clock_orders_the_rows_and_shows_a_gap(write, clock):
    header, *rows = dated(*clock)
    for ordered in (rows, rows[::-1]):
        series = read_series(write("s.csv", "".join([header, *ordered])))
        assert series.values.to_dict("list") == {"x": list(X)}
        assert ("newest first" in series.reading) == (ordered is not rows)
    with pytest.raises(rb.InputError, match="line 32: .* a gap .*=order"):
        read_series(write("s.csv", "".join([header, *rows[:30], *rows[32:]])))


def test_a_gap_is_taken_as_continuous_only_when_asked(write):
    header, *rows = dated("date", "%d.%m.%Y", "D")
    path = write("s.csv", "".join([header, *(rows[:5] + rows[50:])[::-1]]))
    with pytest.raises(rb.InputError, match="a gap of 46 days"):
        read_series(path)
    assert list(read_series(path, columns={"date": "order"}).values["x"]) == [*X[:5], *X[50:]]


def test_a_rows_number_hides_neither_the_order_nor_a_gap(write):
    header, *rows = dated("date", "%Y-%m-%d", "D")

    def numbered(rows):
        return write("s.csv", "".join([f",{header}", *(f"{k},{row}" for k, row in enumerate(rows))]))

    assert list(read_series(numbered(rows[::-1])).values["x"]) == list(X)
    with pytest.raises(rb.InputError, match="gap"):
        read_series(numbered(rows[:9] + rows[10:]))


@pytest.mark.parametrize(
    ("columns", "cause", "answer", "expected"),
    [
        ({"Jahr": np.arange(1900, 1960)}, "--column Jahr=time", {"columns": {"Jahr": "time"}}, {"x": X}),
        ({"T": X[::-1]}, "--column T=channel", {"columns": {"T": "channel"}}, {"T": X[::-1], "x": X}),
        ({"site": ["N", "S"] * 30}, "--where site=N", {"where": {"site": "S"}}, {"x": X[1::2]}),
        ({"mouse": [1] * 40 + [2] * 20}, "--where mouse=1", {"where": {"mouse": 2}}, {"x": X[40:]}),
        ({"trial": [1] * 40 + [2] * 20}, "--where trial=1", {"where": {"trial": 2}}, {"x": X[40:]}),
        ({"date": ["juillet 2020"] * 60}, "--column date=ignore", {"columns": {1: "ignore"}}, {"x": X}),
    ],
)
def test_a_doubtful_column_is_asked_about(tmp_path, columns, cause, answer, expected):
    pd.DataFrame(columns | {"x": X}).to_csv(tmp_path / "s.csv", index=False)
    with pytest.raises(rb.InputError, match=cause):
        read_series(tmp_path / "s.csv")
    pd.testing.assert_frame_equal(read_series(tmp_path / "s.csv", **answer).values, pd.DataFrame(expected))


def test_a_dataframes_dated_index_is_its_clock():
    frame = pd.DataFrame({"x": X}, pd.date_range("2020", periods=len(X)))
    assert list(read_series(frame[::-1]).values["x"]) == list(X)
    with pytest.raises(rb.InputError, match="gap"):
        read_series(frame.drop(frame.index[9]))


def test_each_labelled_sequence_has_its_own_clock(write):
    series = read_series(write("s.csv", "sequence,label,t,x\na,p,1,11\nb,q,1,21\na,p,0,10\nb,q,0,20\n"))
    frames = {number: list(part["x"]) for number, part in series.values.groupby(series.sequences)}
    assert (frames, list(series.labels)) == ({0: [10, 11], 1: [20, 21]}, ["p", "q"])


@pytest.mark.slow
def test_the_command_says_how_it_read_and_the_provenance_keeps_it(cli, tmp_path):
    frame = pd.DataFrame({"Year": np.arange(1800, 2000), "x": np.sin(np.arange(200)), "site": "north"})
    frame.to_excel(tmp_path / "s.xlsx", index=False)
    status, _, err = cli("reservoir", tmp_path / "s.xlsx", "--set", "n_neurons=50", "--out", tmp_path)
    reading = json.loads((tmp_path / "reservoir.json").read_bytes())["provenance"]["parameters"]["reading"]
    assert (status, err.splitlines()[0]) == (0, reading)
    assert reading.endswith("200 frames of 1 channel; Year as time, x as channel; left out site.")


@pytest.mark.parametrize("name", ["genes.fasta", "genes.txt"])
def test_fasta(write, name):
    text = ">one, made up\r\nACGT\r\nacg\r\n\r\n; a comment\r\n>empty\r\n>two\r\n  1 TTGA CC\r\n"
    assert rb.read_symbols(write(name, text)) == [list("ACGTACG"), list("TTGACC")]


def test_quoted_prose_is_not_fasta_and_fastq_is_named(write):
    assert rb.read_symbols(write("a.txt", "> so he said\nand left.\n"))[1] == ["and", "left."]
    with pytest.raises(rb.InputError, match="FASTQ"):
        rb.read_symbols(write("reads.txt", "@r1\nACGT\n+\nIIII\n"))
