"""One small study, as electrophysiologists write it down."""

import json

import numpy as np
import pandas as pd
import pytest

import reverie_brian as rb

PROTOCOLS = ["dt_ms,repetitions,frequency_hz", "10,60,1", "20,60,1", "-10,60,1"]
EXPECTED = [[0.4, 0.08], [0.2, 0.05], [-0.3, 0.06]]  # dw and sem


def study(write, columns, title=""):
    """The three protocols, with more columns given as 'header|row|row|row'."""
    rows = [f"{protocol},{more}\n" for protocol, more in zip(PROTOCOLS, columns.split("|"), strict=True)]
    return write("study.csv", title + "".join(rows))


def measured(path, **options):
    return rb.load_data(path, **options).table[["dw", "sem"]].to_numpy()


@pytest.mark.parametrize(
    "columns",
    [
        "dw (%),sem|40,8|20,5|-30,6",
        "dw,sem|40%,8|20%,5|-30%,6",
        "% change,S.E.M.|+40,8|+20,5|−30,6",
        "Δw,SE|0.4,0.08|0.2,0.05|-0.3,0.06",
        "Weight change,Std. error (%)|0.4,8|0.2,5|-0.3,6",
        "dw,SD,n|0.4,0.16,4|0.2,0.15,9|-0.3,0.24,16",
        "dw,sd,sem,N cells|0.4,0.16,,4|0.2,,0.05,|-0.3,0.24,0.06,16",
        "dw|0.40 ± 0.08|0.20±0.05|-0.30 +/- 0.06",
        "dw|40 ± 8%|20% ± 5%|-30 ± 6 %",
        "dw (mean ± SD)|0.4 ± 0.16 (n = 4)|0.2 ± 0.15 (n=9)|-0.3 ± 0.24 (n = 16)",
        "% change from baseline,SEM|40,8|20,5|-30,6",
        "fold change,sem|1.4,0.08|1.2,0.05|0.7,0.06",
        "dw (% of baseline)|140±8 (4)|120±5 (9)|70±6 (16)",
        "dw (%) ± SEM|40 ± 8|20 ± 5|-30 ± 6",
        "EPSP (% of baseline),SEM|140,8|120,5|70,6",
        "dw (% of baseline),sem (% of baseline)|140,8|120,5|70,6",
        "Normalized EPSP slope,sem|1.4,0.08|1.2,0.05|0.7,0.06",
        "dw,sem,notes,species,p|0.4,0.08,a,rat,0.1|0.2,0.05,a,rat,0.2|-0.3,0.06,,rat,0.01",
    ],
)
def test_changes_and_error_bars_as_people_write_them(write, columns):
    np.testing.assert_allclose(measured(study(write, columns)), EXPECTED, rtol=1e-12)


@pytest.mark.parametrize(
    ("columns", "name", "role"),
    [
        ("dw (%),sem (%)|140,8|120,5|70,6", "dw (%)", "dw_percent_of_baseline"),
        ("dw,sem|140,8|120,5|70,6", "dw", "dw_percent_of_baseline"),
        ("dw,sem|40,8|20,5|-30,6", "dw", "dw_percent"),
        ("dw,sem|1.4,0.08|1.2,0.05|0.7,0.06", "dw", "dw_ratio"),
        ("dw (%),sem|0.4,0.08|0.2,0.05|-0.3,0.06", "dw (%)", "dw"),
        ("dw (% of baseline),sem|40,8|20,5|-30,6", "dw (% of baseline)", "dw_percent"),
        ("dw (%),sem|40,0.08|20,0.05|-30,0.06", "sem", "sem_fraction"),
        ("dw,sem|0.4,8|0.2,5|-0.3,6", "sem", "sem_percent"),
        ("dw,SD|0.4,0.08|0.2,0.05|-0.3,0.06", "SD", "sem"),
        ("dw,err|0.4,0.08|0.2,0.05|-0.3,0.06", "err", "sem"),
        ("% change,sem|140,8|120,5|70,6", "% change", "dw_percent_of_baseline"),
        ("dw,sem,drug|0.4,0.08,none|0.2,0.05,AP5|-0.3,0.06,TTX", "drug", "ignore"),
        ("dw,sem,post spikes|0.4,0.08,3|0.2,0.05,3|-0.3,0.06,3", "post spikes", "ignore"),
    ],
)
def test_a_doubtful_column_is_asked_about_and_the_answer_settles_it(write, columns, name, role):
    with pytest.raises(rb.InputError) as refusal:
        rb.load_data(study(write, columns))
    assert f"--column {name}={role}" in str(refusal.value).replace("'", "")
    found = measured(study(write, columns), columns={name: role})
    np.testing.assert_allclose(found, EXPECTED, rtol=1e-12)


def test_a_title_that_speaks_of_sd_is_heeded(write):
    path = study(write, "dw,n|0.4 ± 0.16,4|0.2 ± 0.15,9|-0.3 ± 0.24,16", title="Values are mean ± SD\n")
    with pytest.raises(rb.InputError, match="±=sd"):
        rb.load_data(path)
    np.testing.assert_allclose(measured(path, columns={"±": "sd"}), EXPECTED)


def test_headers_as_people_write_them_and_thousands(write):
    text = "Δt (ms);No. of pairings;Frequency;Δw\n;;Hz;\n10;60;0,1;0,05\n-10;1.000;40;0,25\n"
    table = rb.load_data(write("d.csv", text)).table
    assert (list(table["repetitions"]), list(table["frequency_hz"])) == ([60, 1000], [0.1, 40])


def test_a_condition_in_the_labels_is_asked_about_and_a_loaded_table_loads_again():
    frame = pd.DataFrame(
        {"label": ["control", "AP5"] * 2, "dt_ms": [10, 10, -10, -10], "dw": [0.4, 0, -0.3, 0]}
    )
    frame = frame.assign(repetitions=60, frequency_hz=1)
    with pytest.raises(rb.InputError, match="--where label=control"):
        rb.load_data(frame)
    table = rb.load_data(frame, where={"label": "control"}).table
    assert list(table["dw"]) == [0.4, -0.3]
    pd.testing.assert_frame_equal(rb.load_data(table).table, table)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("H,dw,Protocol\n10,60,1,.4,pre-post\n10,60,1,-.3,post-pre\n", {}, "--where Protocol=pre-post"),
        ("H,dw,Cell\n10,60,1,.4,L5\n10,60,1,.3,L5\n10,60,1,0,L23\n", {}, "--where Cell=L5"),
        ("H,dw,drug\n10,60,1,0,AP5\n10,60,1,.3,\n10,60,1,.4,\n", {}, "--where drug= to keep"),
        ("H,dw\n# control\n10,60,1,.4\n# AP5\n10,60,1,0\n", {}, "line 4: the same protocols come again"),
        ("H,dw\n10,60,1,.4 ± .2\n# mean ± SD\n", {}, "an SEM or an SD"),
        ("H,dw (mean ± 95% CI)\n10,60,1,.4 ± .2\n", {}, "column '95% CI'"),
        ("H,LTP (%)\n10,60,1,140\n", {}, "140 as dw_percent_of_baseline"),
        ("H,LTP (%)\n10,60,1,140\n", {"columns": {"LTP (%)": "dw"}}, "in per cent"),
    ],
)
def test_conditions_and_scales_do_not_slip_through(write, text, options, cause):
    with pytest.raises(rb.InputError, match=cause):
        rb.load_data(write("d.csv", text.replace("H", PROTOCOLS[0])), **options)


def test_a_period_and_the_other_sign_of_the_interval(write):
    path = write("d.csv", "t_pre - t_post (ms),Pairings,Interval (s)\n10,2,5\n")
    np.testing.assert_allclose(rb.load_data(path, columns={3: "period_s"}).trains[0], [[0.01, 5.01], [0, 5]])


def test_merged_cells_count_and_hidden_or_uncalculated_ones_are_refused(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in (["dt_ms", "repetitions", "frequency_hz", "sem"], [10, 60, 5, 0.1], [20, 60, None, 0.1]):
        book.active.append(row)
    book.active.merge_cells("C2:C3")
    book.save(path := tmp_path / "d.xlsx")
    assert list(rb.load_data(path).table["frequency_hz"]) == [5, 5]
    book.active["D3"] = "=D2"
    book.save(path)
    with pytest.raises(rb.InputError, match="formula with no value in D3"):
        rb.load_data(path)
    book.active.row_dimensions[3].hidden = True
    book.save(path)
    with pytest.raises(rb.InputError, match="row 3 is hidden"):
        rb.load_data(path)


def test_a_workbook(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["These are notes"])
    sheet = book.create_sheet("Control")
    sheet.append([None, "Table 1"])
    sheet.append([None, *PROTOCOLS[0].split(","), "dw (%)", "sem"])
    for protocol, values in zip(PROTOCOLS[1:], EXPECTED, strict=True):
        sheet.append([None, *map(int, protocol.split(",")), *values])
        for cell in sheet[sheet.max_row][-2:]:
            cell.number_format = "0%"  # stored as 0.4, and shown as 40%
    book.save(path := tmp_path / "d.xlsx")
    np.testing.assert_allclose(measured(path), EXPECTED)
    book.copy_worksheet(sheet).title = "AP5"
    book["AP5"]["E4"] = "lost"
    book.save(path)
    with pytest.raises(rb.InputError, match="'Control', 'AP5'. Choose one with --sheet"):
        rb.load_data(path)
    np.testing.assert_allclose(measured(path, sheet="Control"), EXPECTED)
    with pytest.raises(rb.InputError, match=r"\(AP5\), row 4: dw \(%\) is 'lost'"):
        rb.load_data(path, sheet="AP5")


def test_a_row_for_each_cell_is_held_out_with_its_whole_protocol():
    means = pd.DataFrame({"dt_ms": [10, 40, -10, -40], "dw": [0.2, 0.5, -0.3, -0.1]})
    means = means.assign(repetitions=60, frequency_hz=1)
    cells = pd.concat([means.assign(dw=means["dw"] + shift) for shift in np.linspace(-0.1, 0.1, 5)])
    data = rb.load_data(cells.assign(cell=range(20), rise_ms=np.linspace(1, 3, 20)))
    assert "20 cells under 4 protocols" in data.reading
    held_out = rb.fit("pair", data, cross_validate=True).prediction["held_out"]
    # Only the protocol at +40 ms then sets the amplitude, and tau_plus is held at 16.8 ms.
    np.testing.assert_allclose(held_out[::4], 0.5 * np.exp(30 / 16.8), rtol=1e-3)


@pytest.mark.slow
def test_the_commands_take_names_and_rows_and_say_how_they_read(write, cli, tmp_path):
    path = study(write, "dw,err,drug|0.4,0.08,none|0.2,0.05,none|-0.3,0.06,AP5")
    chosen = ["--column", "err=sem", "--where", "drug=none"]
    status, out, err = cli("predict", "pair", path, *chosen)
    reading = err.splitlines()[0]
    assert (status, len(out.splitlines())) == (0, 3)
    assert reading.endswith("dw, err as sem; rows where drug is none.")
    both = ["--data", path, "--data", "wang2005_hippocampal", "--rule", "pair", "--no-cv", "--out", tmp_path]
    assert cli("compare", *both, *chosen)[2].splitlines()[0] == reading
    kept = json.loads((tmp_path / "comparison.json").read_bytes())["provenance"]["parameters"]["reading"]
    assert kept["study"] == reading
    assert "None of the data sets has a column 'eror'" in cli("compare", *both, "--column", "eror=sem")[2]

    text = 'task = "predict"\n[grid]\nwhere = [{drug = "none"}, {drug = "AP5"}]\n[fixed]\nrule = "pair"\n'
    text += 'data = "study.csv"\ncolumns = {err = "sem"}\n'
    status, out, err = cli("sweep", write("s.toml", text), "--workers", 1)
    assert (status, err.splitlines()[0]) == (0, reading)
    assert (
        reading in json.loads((tmp_path / "s/sweep.json").read_bytes())["provenance"]["parameters"]["reading"]
    )
