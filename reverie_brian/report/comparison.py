"""A comparison as tables, rule files, figures and one self-contained page."""

import base64
import math
import re
from pathlib import Path

import pandas as pd

from reverie_brian.experiments.comparison import Comparison, best_of_each_rule
from reverie_brian.experiments.dataset import spaced
from reverie_brian.experiments.fitting import Fit, Study
from reverie_brian.experiments.methods import held_values
from reverie_brian.experiments.ranking import LEVEL
from reverie_brian.experiments.suggestion import rivals_among
from reverie_brian.io.files import PathLike, staged
from reverie_brian.io.output import write_csv
from reverie_brian.report.comparison_figure import comparison_figure
from reverie_brian.report.figures import save_figure, style
from reverie_brian.report.html import write_page
from reverie_brian.report.results import provenance, write_json

_MOST_DRAWN = 3  # rules in a figure


def save_comparison(comparison: Comparison, out: PathLike) -> Path:
    """Write a comparison of rules as a report, as `reverie-brian compare` does.

    The report is a self-contained page, `index.html`. Beside it go the tables as CSV files, a figure for
    each data set, each fitted rule as a TOML file, and the verdicts and provenance in `comparison.json`.
    Either all of them are written, or none.

    Parameters
    ----------
    comparison : Comparison
        The result of `compare`.
    out : str or path
        The folder to write to. It is made if need be.

    Returns
    -------
    pathlib.Path
        The path of `index.html`.

    Examples
    --------
    >>> import pandas as pd
    >>> import reverie_brian as rb
    >>> from reverie_brian.report import save_comparison
    >>> data = pd.DataFrame({"dt_ms": [-40, -20, -10, 10, 20, 40], "repetitions": 1, "frequency_hz": 1})
    >>> data = data.assign(dw=[-0.05, -0.1, -0.2, 0.3, 0.2, 0.05], sem=0.05)
    >>> quick = {"cross_validate": False, "bootstrap": 0, "target": "numpy"}
    >>> comparison = rb.compare("pair", data, fixed={"pairing": "all"}, **quick)
    >>> save_comparison(comparison, "report").as_posix()
    'report/index.html'
    """
    settings = comparison.settings
    record = provenance(settings, int(str(settings["seed"])), str(settings["target"]))
    taken: set[str] = set()
    with staged(out) as stage, style():
        for name in ("ranking", "parameters", "transfer", "next_experiment"):
            write_csv(getattr(comparison, name), stage / f"{name}.csv")
        sections = []
        predictions = [pd.DataFrame()]  # concat refuses an empty list
        for name, study in comparison.studies.items():
            stem = _file_name(name, taken)
            drawn = _fits_to_draw(comparison, name)
            save_figure(comparison_figure(study, drawn, _rows_for(comparison.ranking, name)), stage, stem)
            for fit in comparison.fits[name].values():
                fit.rule.save(stage / f"{_file_name(f'{stem}.{fit.name}', taken)}.toml")
                predictions.append(fit.prediction.assign(data=name, rule=fit.name))
            picture = base64.b64encode((stage / f"{stem}.png").read_bytes()).decode()
            sections.append(_section(comparison, name, drawn) | {"picture": picture})
        write_csv(pd.concat(predictions), stage / "predictions.csv")
        verdicts = {name: vars(verdict) for name, verdict in comparison.verdicts.items()}
        write_json(
            {"verdicts": verdicts, "methods": comparison.methods, "provenance": record},
            stage / "comparison.json",
        )
        content = {
            "sections": sections,
            "transfer": comparison.transfer.to_dict("records"),
            "provenance": record,
        }
        write_page("comparison.html", stage / "index.html", title="Comparison of plasticity rules", **content)
    return Path(out) / "index.html"


def _fits_to_draw(comparison: Comparison, name: str) -> list[Fit]:
    """The best, its nearest rival, and then the best of other rules."""
    fits = comparison.fits[name]
    rivals = rivals_among(fits, comparison.verdicts[name].contenders)[:2]
    tested = [fit for fit in [*rivals, *best_of_each_rule(fits)] if not math.isnan(fit.aicc)]
    return list({fit.name: fit for fit in tested}.values())[:_MOST_DRAWN]


def _section(comparison: Comparison, name: str, drawn: list[Fit]) -> dict[str, object]:
    study = comparison.studies[name]
    ranking = _rows_for(comparison.ranking, name)
    parameters = _rows_for(comparison.parameters, name)
    ranking = ranking.assign(
        behind=(ranking["aicc"] - ranking["aicc"].min()).round(1),
        standing=[_standing(row) for _, row in ranking.iterrows()],
    )
    searches = [
        {
            "rule": fit.name,
            "held": held_values(fit),
            "converged": "yes" if fit.converged else "no",
            "starts": fit.optimum.starts,
            "confirmations": fit.optimum.confirmations,
        }
        for fit in comparison.fits[name].values()
    ]
    return {
        "name": name,
        "data": study.data,
        "verdict": comparison.verdicts[name],
        "suggestion": comparison.suggestions.get(name),
        "methods": comparison.methods[name],
        "noise": _noise_note(study),
        "means": _means(study).to_dict("records"),
        "ranking": ranking.to_dict("records"),
        "parameters": parameters.to_dict("records"),
        "leading": parameters[parameters["rule"].isin([fit.name for fit in drawn])].to_dict("records"),
        "searches": searches,
    }


def _standing(row: pd.Series) -> str:
    if pd.isna(row["rank"]):
        return str(row["note"])
    words = ["contender"] if pd.notna(row["contender"]) and row["contender"] else []
    if row["p_fit"] < LEVEL:
        words.append("does not fit")
    return ", ".join(words)


def _means(study: Study) -> pd.DataFrame:
    measured, table = study.measured, study.data.table
    groups = table.groupby(measured.of_row)
    means = groups.first().assign(dw=measured.means, sem=study.noise.sems, n=pd.array(measured.n, "Int64"))
    means["label"] = means["label"].where(groups["label"].nunique() == 1, "")
    for side in ("pre_ms", "post_ms"):
        means[side] = means[side].map(spaced)
    return means


def _noise_note(study: Study) -> str:
    measured = study.measured
    if not measured.has_errors:
        return "With no usable error bars, the SEMs below come from the least scatter that any rule leaves."
    if borrowed := measured.is_borrowed.sum():
        return f"{borrowed} of the means have no SEM, or too few cells for one, and borrow from the others."
    return ""


def _rows_for(table: pd.DataFrame, data: str) -> pd.DataFrame:
    return table[table["data"] == data]


def _file_name(text: str, taken: set[str]) -> str:
    """Safe on every file system, and different from those before it."""
    stem = re.sub(r"[^\w.-]+", "_", text)[:100].lstrip(".-") or "data"
    while stem.lower() in taken:
        stem += "_"
    taken.add(stem.lower())
    return stem
