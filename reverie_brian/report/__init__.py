"""Claims, provenance, plots and HTML reports.

The plots use Okabe and Ito's colours, which are safe for colour blindness. `BLUE`, `ORANGE`, `GREEN`, `RED`,
`PURPLE` and `SKY` are their codes for Matplotlib, and `COLOURS` holds the six in that order. `GREY` is for
theory and for guide lines.
"""

from reverie_brian.report.claims import Claim
from reverie_brian.report.comparison import save_comparison
from reverie_brian.report.comparison_figure import plot_ranking
from reverie_brian.report.figures import BLUE, COLOURS, GREEN, GREY, ORANGE, PURPLE, RED, SKY, panels, style
from reverie_brian.report.gallery import Outcome, list_protocols, reproduce
from reverie_brian.report.leaderboard import plot_leaderboard
from reverie_brian.report.network_plots import (
    plot_assemblies,
    plot_raster,
    plot_receptive_fields,
    plot_weight_courses,
    plot_weight_histogram,
)
from reverie_brian.report.plots import plot_bars, plot_lags, plot_predictions, plot_weights, zero_line
from reverie_brian.report.results import save_result

__all__ = [
    "BLUE",
    "COLOURS",
    "Claim",
    "GREEN",
    "GREY",
    "ORANGE",
    "Outcome",
    "PURPLE",
    "RED",
    "SKY",
    "list_protocols",
    "panels",
    "plot_assemblies",
    "plot_bars",
    "plot_lags",
    "plot_leaderboard",
    "plot_predictions",
    "plot_ranking",
    "plot_raster",
    "plot_receptive_fields",
    "plot_weight_courses",
    "plot_weight_histogram",
    "plot_weights",
    "reproduce",
    "save_comparison",
    "save_result",
    "style",
    "zero_line",
]
