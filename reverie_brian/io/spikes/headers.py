"""The roles of a spike table's columns, and the headers that people give them."""

from reverie_brian.errors import InputError
from reverie_brian.io.columns import Columns, Vocabulary, column_key
from reverie_brian.io.spikes.clock import SAMPLES, SPELLINGS, unit_spelled

_ID = r"(s|_?ids?|_?names?|_?no|_?nr|_?num(ber)?|_?index|_?idx)?"
_TIME = r"(spike_?)?(time_?stamps?|times?|t)(_?in)?_?"
TIME_ROLES = {"time": None, **{f"time_{unit}": unit for unit in SPELLINGS}}
VOCABULARY = Vocabulary(
    {
        "unit": rf"(spike_)?(unit|neuron|cell|cluster|sender|gid){_ID}|i",
        "time": r"(spike_?)?(time_?stamps?|times?|t)",
        **{
            f"time_{unit}": rf"{_TIME}({spelling})" for unit, spelling in SPELLINGS.items() if unit != SAMPLES
        },
        "time_samples": rf"({_TIME})?samples?(_index|_number)?",
        "electrode": rf"(electrode|elec|tetrode|tt|shank|probe|channel|chan|ch){_ID}",
        "trial": rf"(trial|sweep|epoch|episode|segment|block|run|lap|repeat|repetition){_ID}",
        "group": "ks2?_?label|(unit_|cluster_)?(quality|group|label)",
        "train": None,
    }
)
_SORTER_LABELS = {"good", "mua", "noise", "sua", "single", "multi", "unsorted", "artifact", "artefact"}


def time_column(columns: Columns) -> int:
    return columns.require("time_s", *TIME_ROLES, hint=", or time_ms, time_us, time_min or time_samples")


def unit_of_times(columns: Columns, column: int) -> str | None:
    """What its role says or, failing that, the last word of its header."""
    of_role = TIME_ROLES.get(str(columns.roles[column]))
    *name, last = column_key(columns.table.header[column]).split("_")
    of_header = unit_spelled(last) if name else None
    if of_role and of_header and of_role != of_header:
        raise InputError(
            f"{columns.table.origin}: the column {columns.name(column)!r} is in {of_header}, "
            f"which contradicts its role. Give {columns.option(column, f'time_{of_header}')}."
        )
    return of_role or of_header


def label_column(columns: Columns) -> int | None:
    """The column of a sorter's labels. It is known by them, since a group may be something else."""
    for column, role in enumerate(columns.roles):
        if role in ("group", None) and column not in columns.named:
            labels = {label.lower() for label in columns.table.levels(column)[1]} - {""}
            if role == "group":
                is_sorters = not labels.isdisjoint(_SORTER_LABELS)
            else:  # with no header to go by, it takes more
                is_sorters = "noise" in labels and "good" in labels
            columns.roles[column] = "group" if is_sorters else None
    curated = [k for k in columns.having("group") if not column_key(columns.table.header[k]).startswith("ks")]
    if curated:  # a person's label comes before Kilosort's
        columns.leave_out(set(columns.having("group")) - set(curated) - columns.named)
    return columns.find("group")
