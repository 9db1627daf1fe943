"""Random Brian2 scripts whose results Brian2 defines. `script(seed)` gives the text of one.

A script draws no random numbers while it runs, and leaves what it has read in its `readings`.
"""

from dataclasses import dataclass, field

from random_code import (
    PRELUDE,
    PYTHON_FUNCTION,
    Draws,
    Scope,
    call,
    connection,
    neuron_code,
    neuron_writes,
    quote,
    synapse_code,
    table,
)

SLOTS = ("start", "groups", "groups", "thresholds", "before_synapses", "synapses", "resets", "end", "end")
TINY = (1, 2, 3, 5, 7, 8, 9, 12, 15, 16, 17, 20, 31, 32, 33)
MEDIUM = (255, 256, 257, 511, 512, 513, 1023, 1024, 1025)
SLOW, USUAL, BRISK, FAST = (0.8, 1.6), (1.2, 4), (4, 9), (12, 25)  # a bias of 20 fires in most steps


@dataclass(frozen=True)
class Load:
    """Two groups, joined all to all, with sizes on both sides of a threshold in the engine."""

    sources: tuple
    targets: tuple
    source_bias: tuple = BRISK
    target_bias: tuple = USUAL
    steps: tuple = (20, 24, 32)


LOADS = {
    "busy steps": Load((200, 320, 480), (255, 256, 300)),  # 16,000 updates in a step
    "wide rows": Load((3, 9, 24), (4095, 4096, 4097, 5000)),
    "tiles": Load((360, 720), (360, 370, 720, 740), steps=(20,)),  # 1 MiB and 4 MiB of weights
    "busy on_post": Load((220, 230, 256), (220, 230), SLOW, FAST, steps=(20, 60, 80)),  # 50,000 synapses
}
CROWD = (28_000, 30_000, 32_768, 33_001)


@dataclass
class Neurons:
    name: str
    size: int
    scope: Scope | None = None  # a spike generator has no variables
    variables: list = field(default_factory=list)
    events: tuple = ("spike",)
    summed: bool = False
    divisible: bool = True


@dataclass
class Pathway:
    name: str
    code: str
    plastic: bool
    delay: str | None  # "scalar" or "each"


@dataclass
class Links:
    name: str
    sizes: tuple
    limit: str
    scope: Scope
    pathways: list
    may_be_empty: bool


def script(seed, run_at=True):
    """The script for a seed. With `run_at=False` it suits a Brian2 that lacks `run_at`."""
    return Writer(seed, run_at).write()


class Writer(Draws):
    def __init__(self, seed, run_at):
        super().__init__(seed)
        self.seed, self.runs = seed, self.pick(1, 1, 2, 2, 2, 3, 3, 4)
        self.stores = self.runs > 1 and self.chance(0.35)
        self.may_run_at = run_at and not self.stores  # Brian2 cannot store the clock of a run_at
        self.lines, self.objects, self.readable, self.switchable = [], [], [], []
        self.groups, self.generators, self.synapses, self.namespaces = [], [], [], []
        self.functions, self.stimuli = [], []
        self.magic = self.chance(0.35)
        self.network = "magic_network" if self.magic else "net"
        self.prefix = "" if self.magic else "net."
        self.steps, self.dt = (20, 28, 40, 60, 100), 0.1
        self.parts, self.stops, self.stored = 0, False, False
        self.sizes = MEDIUM if self.chance(0.15) else ()

    def write(self):
        self.add_functions()
        self.add_objects()
        self.add_runs()
        start = ["start_scope()", f"seed({self.seed})", f"rng = np.random.default_rng({self.seed})"]
        times = [f"tau = {self.real(2, 3)} * ms", f"tau_fast = {self.real(0.6, 1.2)} * ms"]
        return "\n".join(
            [PRELUDE, *start, *times, *map(self.assignment, self.constants), "", *self.lines, ""]
        )

    def emit(self, *lines):
        self.lines.extend(lines)

    def create(self, name, kind, *arguments, **options):
        self.emit(f"{name} = " + call(kind, *arguments, **options, name=quote(name)))
        self.objects.append(name)
        self.readable.append(name)

    def size(self):
        return self.numbers.choice(self.sizes if self.sizes and self.numbers.random() < 0.7 else TINY)

    def part(self, group, chance=0.3):
        """A group or a subgroup of it, and its size."""
        if not group.divisible or not self.chance(chance):
            return group.name, group.size
        start = self.numbers.randint(0, group.size // 2)
        stop = self.numbers.randint(max(start + 1, group.size // 2), group.size)
        self.parts += 1
        self.emit(f"part{self.parts} = {group.name}[{start}:{stop}]")
        return f"part{self.parts}", stop - start

    def schedule(self):
        options = {}
        if self.chance(0.5):
            options["dt"] = f"{self.numbers.choice([0.05, 0.07, 0.1, 0.13, 0.2, 0.25, 0.3, 0.5, 1])} * ms"
        if self.chance(0.6):
            options |= {"when": quote(self.pick(*SLOTS)), "order": self.pick(-1, 0, 0, 0, 1)}
        return options

    # Objects

    def add_functions(self):
        if self.chance(0.08):
            self.emit(PYTHON_FUNCTION, "")
            self.functions.append("squash(F)")
        for name, form in [("wave", "wave(t)"), ("image", "image(t, i % 3)")]:
            if self.chance(0.2):
                self.stimuli.append(name)
                self.functions.append(form)
                self.set_stimulus(name)

    def set_stimulus(self, name):
        length, dt = self.numbers.choice([1, 7, 40, 300]), self.numbers.choice([0.1, 0.2, 0.25, 0.3, 1])
        shape = (length, 3) if name == "image" else length
        self.emit(f"{name} = TimedArray(rng.uniform(-1, 1, {shape}), dt={dt} * ms)")

    def add_objects(self):
        if self.chance(0.12):
            self.add_load(self.pick(*LOADS))
        else:
            self.add_ordinary_network()
        for _ in range(self.pick(0, 1, 1, 2)):
            self.add_operation()
        for _ in range(self.pick(1, 1, 2)):
            self.add_monitor()
        if self.chance(0.18):
            self.add_network_operation()

    def add_load(self, kind):
        load = LOADS[kind]
        self.steps = load.steps
        source = self.add_neurons(self.numbers.choice(load.sources), load.source_bias)
        target = self.add_neurons(self.numbers.choice(load.targets), load.target_bias)
        self.add_synapses(source, target, kind)

    def add_ordinary_network(self):
        if self.chance(0.04):
            self.sizes, self.steps = CROWD, (20, 32)
        self.add_neurons(self.size())
        if self.chance(0.4):
            self.add_neurons(self.size())
        if self.chance(0.3):
            self.add_generator()
        for _ in range(self.pick(0, 1, 1, 1, 1, 1, 2, 2)):
            self.add_any_synapses()
        if self.synapses and self.chance(0.2):
            self.add_modulation(self.synapses[0])

    def add_neurons(self, size, bias=None):
        """Leaky neurons that fire by themselves. A given bias sets their pace, and nothing may slow it."""
        name, method = self.name("cells"), self.pick(*["euler"] * 4, "rk2", "exact")
        link = (
            self.pick("same", "indexed", "single") if self.groups and not bias and self.chance(0.6) else None
        )
        size = self.groups[0].size if link == "same" else size
        # With an indexed link, NumPy ignores `unless refractory` and fails on a refractory condition.
        refractory = None if bias or link == "indexed" else self.refractoriness()
        scope = Scope(
            self, ["bias", "sin(t / ms)", "C", "(flag * C)"], ["k", "(i % 5 - 2)", "D"], ["flag", "(k > 0)"]
        )
        scope.functions = tuple(self.functions)
        group = Neurons(name, size, scope, ["v", "g", "x", "k", "flag", "hits", "total"])
        held = " (unless refractory)" if refractory and self.chance(0.6) else ""
        equations = [
            f"dv/dt = (drive + g - v) / tau : 1{held}",
            "dg/dt = -g / tau_fast : 1",
            *self.optional_equations(group, method, link),
            "bias : 1 (constant)\nx : 1\ntotal : 1\nk : integer\nhits : integer\nflag : boolean",
        ]
        options = {"method": quote(method), "refractory": refractory, **self.firing(group)}
        if not bias and self.chance(0.12):
            options["dt"] = f"{self.numbers.choice([0.05, 0.13, 0.2])} * ms"
        self.create(name, "NeuronGroup", str(size), quote("\n".join(equations)), **options)
        self.emit(
            f"{name}.bias = rng.uniform({', '.join(map(str, bias or USUAL))}, {size})",
            f"{name}.v = " + ('"rand()"' if self.chance(0.15) else f"rng.random({size})"),
            f"{name}.k = rng.integers(-3, 4, {size})",
            f"{name}.flag = rng.random({size}) < 0.5",
        )
        if link:
            self.add_link(group, link)
        if "other" in group.events and self.chance(0.7):
            self.emit(call(f"{name}.run_on_event", '"other"', quote(neuron_code(scope))))
        self.groups.append(group)
        self.switchable.append(name)
        return group

    def refractoriness(self):
        if self.chance(0.55):
            return None
        time, level = self.constant(0.1, 0.9, "ms"), self.constant(0.2, 0.5)
        fixed = f"{self.pick(0.1, 0.3, 0.5, 0.75)} * ms"  # Brian2 writes this into the code
        return self.pick(
            fixed, quote(f"(1 + i % 3) * {time}"), quote(f"t - lastspike < {time} or g > {level}")
        )

    def optional_equations(self, group, method, link):
        """Yield the drive and the optional variables, and widen the group's scope to them in turn."""
        scope = group.scope
        if self.chance(0.3):
            yield "gain : 1 (shared)"
            scope.floats.append("gain")
            group.variables.append("gain")
        drive = "bias + 0.2 * tanh(total)" + (" + 0.2 * tanh(linked)" if link else "")
        if self.chance(0.35):
            yield f"drive = {drive} + 0.3 * tanh({scope.fill('F')}) : 1 (constant over dt)"
        elif method == "exact":
            yield "drive = bias + 0.2 * linked : 1" if link else "drive = bias : 1"
        else:
            yield f"drive = {drive} + 0.3 * {'wave(t)' if 'wave' in self.stimuli else 'sin(t / tau)'} : 1"
        scope.floats += ["v", "v"]
        if self.chance(0.4):
            yield f"probe = {scope.fill('v + F')} : 1"
            scope.floats.append("probe")
            group.variables.append("probe")
        if link:
            yield "linked : 1 (linked)"
            scope.floats.append("linked")
            group.variables.append("linked")
        scope.floats += ["g", "total"]
        scope.integers += ["(hits % 9 - 4)", "(t_in_timesteps % 6)"]

    def firing(self, group):
        options, level = {}, self.constant(0.9, 1.1)
        if self.chance(0.2):
            self.namespaces.append(group.name)
            options["namespace"], level = table({"level": self.real(0.9, 1.1)}), "level"
        condition = self.pick(*[f"v > {level}"] * 4, f"v > {level} and (B or v > 1.2 * {level})")
        options["threshold"] = quote(group.scope.fill(condition))
        options["reset"] = quote(neuron_code(group.scope, self.pick("v = 0", "v *= 0.1", "v = 0.1 * sin(v)")))
        if self.chance(0.2):
            group.events = ("spike", "other")
            options["events"] = table({"other": quote(group.scope.fill("v > 0.5 * P and (flag or B)"))})
        return options

    def add_link(self, group, kind):
        source, index = self.groups[0].name, None
        if kind == "indexed":
            group.divisible = False  # Brian2 refuses subgroups of such a group
            index = f"rng.integers({self.groups[0].size}, size={group.size})"
        if kind == "single":
            source = self.name("single")
            self.create(source, "NeuronGroup", "1", '"dv/dt = (1 - v) / tau : 1"', method='"euler"')
        self.emit(f"{group.name}.linked = " + call("linked_var", source, '"v"', index=index))

    def add_generator(self):
        group = Neurons(self.name("input"), min(self.size(), max(MEDIUM)), divisible=False)
        slots = self.numbers.choice([3, 10, 25]) if self.chance(0.5) else None
        spikes, period = f"*random_spikes({group.size}, {slots or 150})", slots and f"{slots} * 0.2 * ms"
        self.create(group.name, "SpikeGeneratorGroup", str(group.size), spikes, period=period)
        self.generators.append(group)

    def add_any_synapses(self):
        self.add_synapses(self.pick(*self.groups, *self.generators * 2), self.pick(*self.groups))

    def add_synapses(self, source, target, load=None):
        name, ends = self.name("synapses"), {"pre": source, "post": target}
        (pre, sources), (post, targets) = (self.part(end, 0 if load else 0.3) for end in ends.values())
        limit = self.constant(1 / sources, 2 / sources)  # keeps the input small whatever the size
        links = Links(
            name, (sources, targets), limit, self.synapse_scope(ends), [], self.chance(0.5) and not load
        )
        equations = ["w : 1", "z : 1", "tally : integer"]
        trace = self.pick(None, None, None, "event-driven", "clock-driven") if load != "tiles" else None
        if trace:
            equations.append(f"decho/dt = -echo / tau : 1 ({trace})")
        equations += self.summed_equations(ends) if load != "tiles" else []
        onward = [self.pathway(links, each, ends, trace, load) for each in self.onward_names(load)]
        learns = load == "busy on_post" or (load != "tiles" and self.chance(0.7 if trace else 0.3))
        back = [self.pathway(links, "post", ends, trace, load)] if learns else []
        links.pathways = onward + back
        scalar_delays = {each.name: self.delay() for each in links.pathways if each.delay == "scalar"}
        events = {each.name: quote(self.pick(*source.events)) for each in onward}
        self.create(
            *(name, "Synapses", pre, post, quote("\n".join(equations))),
            on_pre=table({each.name: quote(each.code) for each in onward}),
            on_post=quote(back[0].code) if back else None,
            on_event=table(events | {"post": '"spike"'}) if len(source.events) > 1 and not load else None,
            delay=table(scalar_delays),
            method='"euler"' if trace == "clock-driven" else None,
        )
        self.connect(links, load)
        self.emit(f"{name}.w = {limit} * rng.uniform(-0.4, 1, len({name}))")
        for pathway in links.pathways:
            self.place(links, pathway, load)
        self.synapses.append(links)
        self.switchable += [name, f"{name}.{self.pick(*links.pathways).name}"]

    def onward_names(self, load):
        count = self.pick(2, 3) if load == "tiles" else self.pick(1, 1, 1, 2)
        return ["pre", "other", "third"][:count]

    def synapse_scope(self, ends, written=()):
        """Reading a neuron's variable that the same loop writes would depend on the order of the loop."""
        scope = Scope(self, ["w", "C", "cos(t / ms)"], ["tally", "(i % 4 - j % 3)", "D"], ["(tally > 0)"])
        hidden = {*written, "probe"} if {"v", "k", "flag"} & {*written} else {*written}
        kinds = [
            (scope.floats, {"v", "g", "gain", "probe"}),
            (scope.integers, {"k"}),
            (scope.booleans, {"flag"}),
        ]
        for end, group in ends.items():
            for leaves, names in kinds:
                leaves.extend(f"{name}_{end}" for name in group.variables if name in names - hidden)
        return scope

    def summed_equations(self, ends):
        for end, group in ends.items():
            if group.scope and not group.summed and self.chance(0.2):
                group.summed = True
                term = self.pick("w", "w * tanh(v_post)", "w * (k_post + i % 3)", "0.01")
                yield f"total_{end} = {term} : 1 (summed)"

    def pathway(self, links, name, ends, trace, load):
        if load == "tiles":
            form = self.pick(
                "g_post += w", "x_post += C * w", "g_post += w\nx_post += P * w", "v_post += 0.1 * w"
            )
            return Pathway(name, links.scope.fill(form), False, self.pick(None, None, "scalar"))
        far, near = ("pre", "post") if name == "post" else ("post", "pre")
        writes = neuron_writes(
            self, far, near, small=not (load or self.sizes), recurrent=ends[far] is ends[near]
        )
        if not ends["pre"].scope:
            writes = {variable: form for variable, form in writes.items() if "_pre" not in form}
        scope = self.synapse_scope(ends, writes)
        statements = [scope.fill(form, 1) for form in writes.values()]
        if trace and name == "post":
            statements.append(f"w = clip(w + 0.02 * {links.limit} * echo, -{links.limit}, {links.limit})")
        elif trace:
            statements.append(scope.fill("echo += P"))
        learns = not statements or (not trace and self.chance(0.9 if name == "post" else 0.75))
        if learns:
            statements.insert(self.pick(0, len(statements)), synapse_code(scope, links.limit))
        delay = self.pick(None, "scalar", "each") if self.chance(0.25 if name == "post" else 0.8) else None
        return Pathway(name, "\n".join(statements), bool(learns or trace), delay)

    def delay(self):
        return f"{self.numbers.choice([0, 0.2, 1, self.real(0, 2), self.real(0, 2)])} * ms"

    def delays(self, links, pathway):
        if pathway.delay == "scalar" or self.numbers.random() < 0.15:
            return self.delay()
        return f"rng.uniform(0, {self.numbers.choice([0.3, 1, 3])}, len({links.name})) * ms"

    def connect(self, links, load=None):
        most = 40_000 if self.sizes else 400
        arguments = connection(self.numbers, *links.sizes, most=most, may_be_empty=links.may_be_empty)
        if load:
            arguments = self.numbers.choice(["", "", "", "", "p=0.97"])
        self.emit(f"{links.name}.connect({arguments})")

    def place(self, links, pathway, load):
        name = f"{links.name}.{pathway.name}"
        if pathway.delay:
            self.readable.append(name)
        if pathway.delay == "each":
            self.emit(f"{name}.delay = {self.delays(links, pathway)}")
        if not load and self.chance(0.15):
            self.emit(self.pick(f"{name}.order = {self.pick(-2, 2)}", f'{name}.when = "{self.pick(*SLOTS)}"'))

    def add_modulation(self, links):
        """Synapses onto synapses."""
        if links.may_be_empty:
            return
        name, source = self.name("modulation"), self.pick(*self.groups, *self.generators)
        code = self.pick("tally_post = i % 5", "z_post += 0.1 * u", "w_post *= 1 - 0.05 * u")
        targets = f"rng.integers(len({links.name}), size=20)"
        self.create(name, "Synapses", source.name, links.name, '"u : 1"', on_pre=quote(code))
        self.emit(
            call(f"{name}.connect", i=f"rng.integers({source.size}, size=20)", j=targets),
            f"{name}.u = rng.random(20)",
        )

    def add_operation(self):
        if self.synapses and self.chance(0.3):
            links = self.pick(*self.synapses)
            owner, code = links.name, synapse_code(links.scope, links.limit)
        else:
            group = self.pick(*self.groups)
            shared = "gain" in group.variables and self.chance(0.7)
            first = [group.scope.fill("gain = 0.5 * gain + C * cos(t / ms)")] if shared else []
            owner, code = self.part(group, 0 if shared else 0.4)[0], neuron_code(group.scope, *first)
        name, options, method, arguments = (
            self.name("operation"),
            self.schedule(),
            "run_regularly",
            [quote(code)],
        )
        times = [step / 20 for step in self.numbers.sample(range(160), self.numbers.randint(1, 6))]
        if self.chance(0.3) and self.may_run_at:
            method, options = "run_at", options | {"dt": None}
            arguments.append(f"{times} * ms")
        self.emit(f"{name} = " + call(f"{owner}.{method}", *arguments, **options, name=quote(name)))
        self.switchable.append(name)

    def add_monitor(self):
        name, kind = self.name("monitor"), self.pick("state", "state", "state", "event", "event", "rate")
        group = self.pick(*self.groups, *(self.generators if kind != "state" else []))
        source, size = self.part(group)
        if kind == "rate":
            self.create(name, "PopulationRateMonitor", source)
        elif kind == "event":
            self.add_event_monitor(name, group, source)
        else:
            self.add_state_monitor(name, group, source, size)
        self.switchable.append(name)

    def add_event_monitor(self, name, group, source):
        options = {"when": quote(self.pick(*SLOTS))} if self.chance(0.2) else {}
        if group.scope and self.chance(0.4):
            options["variables"] = self.some(group.variables, 1, 2)
        if self.chance(0.15):
            options["record"] = False
        if "other" in group.events and self.chance(0.8):
            self.create(name, "EventMonitor", source, '"other"', **options)
        else:
            self.create(name, "SpikeMonitor", source, **options)

    def add_state_monitor(self, name, group, source, size):
        variables, filled = group.variables, [links for links in self.synapses if not links.may_be_empty]
        record = f"rng.integers({size}, size={self.numbers.choice([1, 3, 9, min(size, 3000)])})"
        if self.chance(0.5) and self.sizes != CROWD:
            record = self.pick(*[True] * 9, False)
        if filled and self.chance(0.4):
            source, variables = self.pick(*filled).name, ["w", "z", "tally", "v_post"]
            record = f"rng.integers(len({source}), size={self.numbers.choice([1, 4, 30])})"
        self.create(
            name, "StateMonitor", source, str(self.some(variables, 1, 3)), record=record, **self.schedule()
        )

    def add_network_operation(self):
        name, group = self.name("callback"), self.pick(*self.groups).name
        stop = f"if len({name}_calls) % {self.numbers.randint(5, 40)} == 0:\n        {self.prefix}stop()"
        look = f'readings[f"call {{len({name}_calls)}}: {group}.v"] = np.array({group}.v[:5])'
        writes = [f"{group}.v[0] *= 0.5", f"{group}.g[:] = {group}.g[:][::-1].copy()"]
        # After a stop, Brian2's network time is a live view of a clock, which `store` cannot save.
        actions = self.some([look, *writes, *([] if self.stores else [stop])], 1, 2)
        self.stops |= stop in actions
        self.emit(
            f"{name}_calls = []", "", "@" + call("network_operation", **self.schedule(), name=quote(name))
        )
        self.emit(
            f"def {name}(t):",
            *(f"    {line}" for line in [f"{name}_calls.append(float(t[:]))", *actions]),
            "",
        )
        self.objects.append(name)
        self.switchable.append(name)

    # Runs, and what happens between them

    def add_runs(self):
        if not self.magic:
            self.emit(call("net = Network", *self.objects))
        to_file = self.stores and self.chance(0.3)
        place = '"saved", filename=f"{folder.name}/state"' if to_file else ""
        store_before = self.code.randrange(self.runs - 1) if self.stores else None
        if to_file:
            self.emit("folder = TemporaryDirectory()")
        for number in range(self.runs):
            self.emit("")
            if self.stored and self.chance(0.85):
                self.emit(f"{self.prefix}restore({place})")
            for _ in range(self.pick(1, 2, 2, 3) if number else 0):
                self.pick(*self.possible_changes())()
            if number == store_before:
                self.emit(f"{self.prefix}store({place})")
                self.stored = True
            self.add_run(number + 1)
        if to_file:
            self.emit("folder.cleanup()")

    def add_run(self, number):
        options = {"profile": True} if self.chance(0.1) else {}
        if self.chance(0.1):
            options["namespace"] = f"dict(globals(), tau={self.real(2, 3)} * ms)"
        duration = f"{self.numbers.choice(self.steps) * self.dt:g} * ms"
        self.emit(call(f"{self.prefix}run", duration, **options))
        self.emit(call("read", f'"run {number}"', self.network, *self.readable))

    def possible_changes(self):
        conditions = {
            self.assign_state: True,
            self.change_constants: True,
            self.switch: True,
            self.add_late_object: True,
            self.change_namespace: self.namespaces,
            self.change_stimulus: self.stimuli,
            self.change_spikes: self.generators,
            self.change_weights: self.synapses,
            self.change_delays: self.delayed(),
            self.connect_more: self.synapses,
            self.change_dt: self.dt == 0.1 and not self.stops,  # a stop may leave the time off the new grid
        }
        return [change for change, possible in conditions.items() if possible]

    def delayed(self):
        return [(links, pathway) for links in self.synapses for pathway in links.pathways if pathway.delay]

    def assign_state(self):
        group = self.pick(*self.groups)
        part, size = self.part(group)
        self.emit(
            self.pick(
                f"{part}.v = rng.random({size})",
                f"{part}.bias = {part}.bias[:][::-1].copy()",
                f"{part}.x = {part}.v[:].mean()",
                f"{part}.k[{size - 1}] = -2",
                f'{part}.v["k < 0"] = "0.5 * v"',
                f'{part}.flag = "hits % 2 == 0"',
            )
        )

    def change_constants(self):
        self.emit(
            *map(self.assignment, self.some(list(self.constants), 1, 6)), f"tau = {self.real(2, 3)} * ms"
        )

    def change_namespace(self):
        self.emit(f'{self.pick(*self.namespaces)}.namespace["level"] = {self.real(0.7, 1.3)}')

    def change_stimulus(self):
        self.set_stimulus(self.pick(*self.stimuli))

    def change_spikes(self):
        """Without a period: one that starts part of the way through makes the generator burst."""
        group = self.pick(*self.generators)
        self.emit(f"{group.name}.set_spikes(*random_spikes({group.size}, 150))")
        self.stored = False  # Brian2 restores only some of a generator's arrays

    def change_weights(self):
        name = self.pick(*self.synapses).name
        self.emit(self.pick(f"{name}.w = {name}.w[:][::-1].copy()", f'{name}.w["i >= j"] = "-0.5 * w"'))

    def change_delays(self):
        """A shorter delay can bring two spikes to a synapse in one step, and NumPy would learn from one."""
        links, pathway = self.pick(*self.delayed())
        name = f"{links.name}.{pathway.name}.delay"
        self.emit(f"{name} = " + (f"{name}[:] + " if pathway.plastic else "") + self.delays(links, pathway))

    def connect_more(self):
        links = self.pick(*self.synapses)
        self.emit(f"seed({self.numbers.randrange(1000)})")  # a run may use up numbers to seed its own stream
        self.connect(links)
        self.emit(f'{links.name}.w["w == 0"] = 0.5 * {links.limit}')

    def switch(self):
        name = self.pick(*self.switchable)
        self.emit(f"{name}.active = not {name}.active")
        self.switchable += [name] * len(self.switchable)  # so that it is likely to come back on

    def add_late_object(self):
        """The magic network takes no new objects but monitors, and no state stored earlier covers them."""
        known = len(self.objects)
        self.emit(f"seed({self.numbers.randrange(1000)})")
        self.pick(self.add_monitor, *([] if self.magic else [self.add_operation, self.add_any_synapses]))()
        if not self.magic and self.objects[known:]:
            self.emit(call("net.add", *self.objects[known:]))
        self.stored = False

    def change_dt(self):
        """Brian2's queue can drop spikes when dt grows, and misplace those stored with another dt."""
        self.dt = 0.05 if self.delayed() else self.pick(0.05, 0.2)
        self.emit(f"defaultclock.dt = {self.dt} * ms")
        self.stored = False
