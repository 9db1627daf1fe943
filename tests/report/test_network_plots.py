import numpy as np
import pytest
from brian2 import Network, SpikeGeneratorGroup, SpikeMonitor, ms, second
from matplotlib.figure import Figure

import reverie_brian as rb
from reverie_brian import report


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture
def spikes():
    cells = SpikeGeneratorGroup(4, [0, 2, 2, 3, 2], [10, 10, 30, 30, 70] * ms)
    monitor = SpikeMonitor(cells)
    Network(cells, monitor).run(80 * ms)
    return monitor


def test_a_raster_shows_the_chosen_neurons_in_their_order_above_their_rate(ax, spikes):
    report.plot_raster(ax, spikes, 10 * ms, 50 * ms, neurons=[2, 0])
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [[0.01, 1], [0.01, 0], [0.03, 0]])
    np.testing.assert_allclose(ax.child_axes[0].patches[0].get_data().values, [100, 0, 50, 0])


def test_a_raster_covers_the_whole_run_by_default(ax, spikes):
    assert report.plot_raster(ax, spikes).get_xlim() == pytest.approx((0, 0.08))
    assert ax.child_axes[0].patches[0].get_data().values.mean() == pytest.approx(5 / 4 / 0.08)


@pytest.mark.parametrize(
    "options", [{"start": 1}, {"start": 1 * second}, {"neurons": [0, 0]}, {"neurons": [9]}]
)
def test_a_raster_that_makes_no_sense_is_refused(ax, spikes, options):
    with pytest.raises(rb.InputError):
        report.plot_raster(ax, spikes, **options)


def test_a_histogram_leaves_out_missing_synapses(ax):
    report.plot_weight_histogram(ax, [[0, np.nan], [0.1, 1]], 2, marked=[0.7])
    assert ([bar.get_height() for bar in ax.patches], ax.lines[0].get_xdata()[0]) == ([2, 1], 0.7)


def test_courses_are_thinned_and_a_monitors_layout_is_refused(ax):
    table = np.arange(30).reshape(3, 10)
    report.plot_weight_courses(ax, [0, 1, 2] * ms, table, marked=[7], most=2)
    assert [list(line.get_ydata()) for line in ax.lines] == table.T[[0, 5, 7]].tolist()
    with pytest.raises(rb.InputError, match=r"w\.T"):
        report.plot_weight_courses(ax, [0, 1, 2] * ms, table.T)


def test_assemblies_are_sorted_along_both_axes(ax):
    report.plot_assemblies(ax, np.arange(9).reshape(3, 3), ["b", "a", "b"])
    assert ax.images[0].get_array().tolist() == [[4, 3, 5], [1, 0, 2], [7, 6, 8]]


def test_each_receptive_field_is_one_row_of_the_matrix(ax):
    matrix = np.arange(18).reshape(3, 6)
    mosaic = report.plot_receptive_fields(ax, matrix, (2, 3)).images[0].get_array()
    tiles = [mosaic[:2, :3], mosaic[:2, 4:], mosaic[3:, :3]]
    assert [tile.ravel().tolist() for tile in tiles] == matrix.tolist()
    with pytest.raises(rb.InputError, match="6 columns"):
        report.plot_receptive_fields(ax, matrix.T, (2, 3))
