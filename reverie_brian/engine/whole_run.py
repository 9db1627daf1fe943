"""What a standalone program's loops may assume, which is known only once the whole run is."""

import re
from typing import Any

from brian2.core.variables import ArrayVariable


class WholeRun:
    def __init__(self, device: Any) -> None:
        runs = [run[1] for kind, run in device.main_queue if kind == "run_network"]
        self.device, self.is_single = device, len(runs) == 1 and not device.runfuncs
        self.each_step = set(re.findall(r"_run_(\w+)\)", "".join(line for lines in runs for line in lines)))

    def complete(self, code: Any) -> str:
        """The code object's source, with the placeholders of our templates filled in."""
        source: str = code.code.cpp_file
        for placeholder, fill in (("%STEADY%", self._steady), ("%LEAD%", self._lead)):
            if placeholder in source:
                source = source.replace(placeholder, fill(code))
        return source

    def _arrays_beyond(self, *codes: Any) -> set[ArrayVariable]:
        others = [self.device.code_objects[name] for name in self.each_step - {code.name for code in codes}]
        return {v for code in others for v in code.variables.values() if isinstance(v, ArrayVariable)}

    def _steady(self, code: Any) -> str:
        """Whether nothing that a threshold reads can change during a run."""
        read = {array for array, _ in self.device.analyses[code.name].used if array.name != "dt"}
        changes = read & self._arrays_beyond(code) or any(array.name in ("t", "timestep") for array in read)
        return "false" if changes or self.device.runfuncs else "true"

    def _lead(self, code: Any) -> str:
        """A call that may store the synapses in this pathway's order, if nothing else can notice."""
        analyses = self.device.analyses
        pathways = {name: analyses[name].pathway for name in sorted(self.each_step & analyses.keys())}
        own = {
            name: p for name, p in pathways.items() if p is not None and p.synapses.name == code.owner.name
        }
        postsynaptic = [name for name, pathway in own.items() if pathway.prepost == "post"]
        if not self.is_single or postsynaptic[:1] != [code.name]:
            return ""
        arrays = {array for name in own for array, index in analyses[name].used if index == "_idx"}
        aliased = any(
            array in arrays and index != "_idx" for name in own for array, index in analyses[name].used
        )
        codes = [self.device.code_objects[name] for name in own]
        if aliased or arrays & self._arrays_beyond(*codes) or any(array.read_only for array in arrays):
            return ""
        if any(name.startswith("_key") for other in codes for name in other.variables):
            return ""  # a synapse's random numbers follow its place
        siblings = [f"&_pathway_of<&{pathway.name}>()" for name, pathway in own.items() if name != code.name]
        vectors = sorted(self.device.get_array_name(array, access_data=False) for array in arrays)
        columns = [f"{{{vector}.data(), sizeof {vector}[0]}}" for vector in vectors]
        return f"_pathway.lead({{{', '.join(siblings)}}}, {{{', '.join(columns)}}});"
