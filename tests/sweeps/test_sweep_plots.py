import pandas as pd
import pytest

import reverie_brian as rb
from reverie_brian.report import style
from reverie_brian.sweeps.plot import sweep_figure

CLAIM = (
    "The weights of the inputs that fire just before the neuron does end above those of all the others, in nS"
)


@pytest.mark.parametrize("parameters", [["a"], ["a", "b"]], ids=["line", "heat map"])
def test_a_long_label_is_drawn_whole(parameters):
    table = pd.DataFrame({"a": [1, 2, 1, 2], "b": [1, 1, 2, 2], "seed": 0, CLAIM: [1.0, 2.0, 3.0, 5.0]})
    with style():
        figure = sweep_figure(table, parameters, CLAIM, None)
        figure.draw_without_rendering()
        label = figure.axes[-1].yaxis.label  # that of the colour bar, if there is one
        corners = label.get_window_extent().corners()
    assert label.get_text().split() == CLAIM.split()
    assert all(figure.bbox.contains(x, y) for x, y in corners)


def test_a_claims_plot_says_that_it_shows_the_worst_of_several_values(tmp_path, monkeypatch):
    figures = []
    monkeypatch.setattr(
        "reverie_brian.sweeps.running.save_result", lambda out, name, figure, *_: figures.append(figure)
    )
    for plot in (None, "claims_held"):
        rb.sweep("lag_matrices", {"rounds": [3]}, tmp_path, fixed={"target": "numpy"}, workers=1, plot=plot)
    assert ["does worst" in figure.get_supxlabel() for figure in figures] == [True, False]
