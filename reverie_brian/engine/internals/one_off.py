"""Code that runs on a group outside the schedule."""

from brian2 import Synapses, get_device
from brian2.codegen.codeobject import CodeObject, create_runner_codeobj

from reverie_brian.engine.internals.devices import runs_later


def setup_code() -> type[CodeObject]:
    return get_device().code_object_class(fallback_pref="codegen.string_expression_target")


def sum_options(synapses: Synapses, array: str | None) -> dict[str, object]:
    """For code that runs on every synapse and, if an array is named, sums `_synaptic_var` for each target."""
    if array is None:
        return {"template": "stateupdate"}
    index, target = "_synaptic_post", synapses.target
    keywords = {"_target_var": synapses.variables[array], "_index_var": synapses.variables[index]}
    keywords |= {"_target_size_name": "N_post", "_target_start": target.start, "_target_stop": target.stop}
    return {
        "template": "summed_variable",
        "needed_variables": [array, "N_post", index],
        "template_kwds": keywords,
    }


class OneOffCode:
    """Statements to run once on every element of a group, in step with the device's other work."""

    def __init__(self, group: Synapses, statements: str, summed_into: str | None = None) -> None:
        self.statements, self._in_memory = statements, not runs_later(group.variables["N"])
        options = sum_options(group, summed_into)
        self._code: CodeObject = create_runner_codeobj(
            group,
            statements,
            options.pop("template"),
            run_namespace={},
            codeobj_class=setup_code(),
            **options,
        )

    def run(self) -> None:
        if self._in_memory:
            self._code.variables_to_namespace()  # the arrays may have moved or changed size
        self._code()
