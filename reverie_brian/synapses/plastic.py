"""A plasticity rule in the user's own Brian2 network."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Unpack

import numpy as np
from brian2 import Group, Quantity, second
from brian2.core.namespace import get_local_namespace
from brian2.core.variables import VariableView
from numpy.typing import ArrayLike, DTypeLike

from reverie_brian.engine.internals import OneOffCode, is_connected, may_meet_an_operation
from reverie_brian.engine.sources import check_given_spikes
from reverie_brian.errors import InputError, unknown
from reverie_brian.io.files import PathLike
from reverie_brian.rules import SIDES, RuleLike, load_rule
from reverie_brian.rules.code import RuleCode, declared
from reverie_brian.synapses import parameters, starts
from reverie_brian.synapses.adjustable import AdjustableSynapses
from reverie_brian.synapses.arguments import (
    SynapsesOptions,
    check_arguments,
    chosen_delays,
    neuron_expressions,
    neuron_parameters,
    varying_parameters,
)
from reverie_brian.synapses.checkpoints import FROZEN, SetUp
from reverie_brian.synapses.delays import DELAY_NAMES, Delay, is_one_time, refuse_idle_dendritic_delay
from reverie_brian.synapses.matrices import dense_matrix, weights_from
from reverie_brian.synapses.neuron_side import NeuronSide
from reverie_brian.synapses.normalisation import Normaliser
from reverie_brian.synapses.trace_views import check_monitors, show_traces
from reverie_brian.synapses.weight_files import SavedWeights

type Index = str | slice | ArrayLike  # some of the synapses, as Brian2 picks them

_DELAY_SIDES = {"delay": "pre", "axonal_delay": "pre", "dendritic_delay": "post"}


class PlasticSynapses(AdjustableSynapses):
    """Brian2 `Synapses` whose weight `w` follows a plasticity rule.

    They take the place of `Synapses` in your network, and run on whichever device is set. The weight has
    no unit, so scale it where it acts, as in `on_pre="ge += w * nS"`. Call `connect` before the first run.

    Parameters
    ----------
    source, target : Group
        The presynaptic and the postsynaptic neurons: any groups or subgroups that spike. Neither is
        changed. A `target` of None means the source itself.
    rule : Rule, str, Path or list of these
        A rule from `load_rule`, or the name or path to load. A list puts several rules on each synapse.
    on_pre, on_post : str
        Brian2 statements for what a spike does to the neurons, such as "ge += w". They see `w` before the
        spike's own change. With a rule such as `short_term`, `on_pre` also sees `release`, and must use it.
    axonal_delay, dendritic_delay : Quantity or str, optional
        How long a presynaptic or a postsynaptic spike takes to reach the synapse: one time, an array with a
        time for each synapse, or a Brian2 expression. The defaults are the rule's. They can also be
        assigned after `connect`.
    delay : Quantity or str, optional
        Brian2's name for `axonal_delay`. Give only one of the two.
    inputs : dict, optional
        For each event of the rule that comes from outside, the group that signals it, as in
        `{"reward": group}`. Each of that group's spikes reaches every synapse.
    reads : dict, optional
        For a variable that the rule reads, the neurons' name for it or an expression, as in `{"v": "vm"}`.
        A parameter can come from the neurons too, as in `{"rho_0": "target_post"}`.
    per_synapse : list of str
        The parameters of which each synapse has its own value. They start at the rule's value, and are
        assigned after `connect` through `rule_variable`.
    weight : str
        Another name for the weight, for neurons that have a `w` of their own.
    dtype : data-type
        The weight's type. The default keeps small changes, even if Brian2 is set to single precision.
    grows : bool
        Whether `connect` may be called between runs. Each synapse then keeps its own traces, which is
        slower.
    model : str
        Brian2 equations for further variables of the synapses, as for `Synapses`.
    name : str
        The object's name in Brian2. A final `*` lets Brian2 add a number that makes it unique.
    **options
        `namespace`, `multisynaptic_index`, `method`, `method_options` and `codeobj_class`, as for
        `Synapses`.

    Examples
    --------
    A presynaptic spike 10 ms before a postsynaptic one strengthens the synapse.

    >>> import reverie_brian as rb
    >>> from brian2 import SpikeGeneratorGroup, ms
    >>> with rb.Simulation("numpy") as simulation:
    ...     pre = SpikeGeneratorGroup(1, [0], [1] * ms)
    ...     post = SpikeGeneratorGroup(1, [0], [11] * ms)
    ...     synapses = rb.PlasticSynapses(pre, post, "pair")
    ...     synapses.connect()
    >>> _ = simulation.run(200)  # steps of 0.1 ms
    >>> synapses.weight_matrix().round(4)
    array([[0.5061]])
    """

    def __init__(
        self,
        source: Group,
        target: Group | None,
        rule: RuleLike = "pair",
        *,
        on_pre: str = "",
        on_post: str = "",
        axonal_delay: Delay | None = None,
        dendritic_delay: Delay | None = None,
        delay: Delay | None = None,
        inputs: Mapping[str, Group] | None = None,
        reads: Mapping[str, str] | None = None,
        per_synapse: Collection[str] = (),
        weight: str = "w",
        dtype: DTypeLike = np.float64,
        grows: bool = False,
        model: str = "",
        name: str = "plasticsynapses*",
        **options: Unpack[SynapsesOptions],
    ) -> None:
        rule = load_rule(rule)
        inputs = inputs or {}
        reads = reads or {}
        target = source if target is None else target
        groups = {"pre": source, "post": target}
        transmit = {"pre": on_pre, "post": on_post}
        check_arguments(rule, groups, inputs, weight, transmit, options)
        expressions = neuron_expressions(rule, groups, reads)
        of_neurons = neuron_parameters(rule, groups, reads)
        varying = varying_parameters(rule, per_synapse, of_neurons)
        code = RuleCode(rule, weight, in_network=True, varying=varying)
        delays = chosen_delays(rule, axonal_delay, dendritic_delay, delay)
        uniform = {side for side in SIDES if is_one_time(delays[side])}
        self._set_up = SetUp(delays, uniform)
        self._is_own_write = False
        self._grows = grows
        self._settle: OneOffCode | None = None  # it brings every synapse up to now
        self._caught_up_at: float | None = None  # a time only while a run is going on
        self._normaliser: Normaliser | None = None
        self._neuron_sides: list[NeuronSide] = []
        one_clock = source.clock.dt_ == target.clock.dt_
        shared = {side for side in uniform if code.can_share(side) and one_clock and not grows}
        super().__init__(
            source,
            target,
            replace(code, per_neuron=shared),
            model=f"stdp_started : boolean\n{model}",
            transmit=transmit,
            neuron_parameters=of_neurons,
            weight_dtype=dtype,
            clock=min(source.clock, target.clock, key=lambda clock: clock.dt_),
            name=name,
            **options,
        )
        self.order = -10  # objects are prepared in their order, and this one writes its helpers' statements
        for side, neurons in groups.items():
            self.variables.add_reference(f"stdp_{side}_now", neurons.clock, "t")
            self.variables.add_reference(f"stdp_{side}_dt", neurons.clock, "dt")
            if side in shared:
                self._add_neuron_traces(side)
            if code.keeps_on_the_clock(side):
                helper = NeuronSide(code, side, neurons, expressions, f"{self.name}_{side}_side")
                self._link_helper(helper, side, list(map(code.name_of, helper.kept)))
                helper.attach_to(self, code)
                self._neuron_sides.append(helper)
        show_traces(self, self._code, self._traces)
        starts.of_neurons(self, self._code)
        for event, group in inputs.items():
            self._add_relay(event, group, one_each=len(group) == 1)

    @property
    def axonal_delay(self) -> VariableView:
        """Each synapse's delay for presynaptic spikes, as a Brian2 variable of times.

        After `connect` and before the first run, you can assign one time, an array or an expression. From
        the first run on, it reads as rounded to whole steps.
        """
        return self.pre.delay

    @property
    def dendritic_delay(self) -> VariableView:
        """Each synapse's delay for postsynaptic spikes. It is assigned and rounded as `axonal_delay` is."""
        return self.post.delay

    def __setattr__(self, name: str, value: object, level: int = 0) -> None:
        if name in _DELAY_SIDES:
            self._assign_delay(_DELAY_SIDES[name], value, get_local_namespace(level + 1))
            return
        super().__setattr__(name, value, level=level + 1)
        if "_code" in vars(self) and name == self._code.weight:
            self._set_up.weights_assigned = "all"

    def connect(
        self,
        condition: str | bool | None = None,
        i: ArrayLike | None = None,
        j: ArrayLike | None = None,
        p: float | str = 1.0,
        n: ArrayLike = 1,
        skip_if_invalid: bool = False,
        namespace: Mapping[str, object] | None = None,
        level: int = 0,
    ) -> None:
        """Make synapses, as `Synapses.connect` does. They start at the rule's `w0`.

        With no argument, every source is connected to every target. After a run, it needs `grows=True`.

        Parameters
        ----------
        condition : str or bool, optional
            A Brian2 expression that says which pairs to connect, such as "i != j".
        i, j : int, array of int or str, optional
            The indices of the presynaptic and of the postsynaptic neurons, in place of a condition. One of
            them alone may be an expression in the other, as in `j="i"`.
        p : float or str
            The probability with which a pair that meets the condition is connected.
        n : int, array of int or str
            The number of synapses for each connected pair.
        skip_if_invalid : bool
            Whether to leave out an index that an expression puts outside its group, instead of failing.
        namespace : dict, optional
            The values of outside names in the expressions. The default is the caller's variables.
        level : int
            How many calls further up the stack to look for those variables.
        """
        set_up = self._set_up
        if set_up.started and (not self._grows or self._relays or self.rule.dynamics.between_events):
            raise InputError(
                "Synapses made after a run would pair with spikes that came before they existed. To connect "
                "between runs, pass grows=True, with a rule that has no inputs and no between_events."
            )
        for side, delay in set_up.delays.items():
            is_array = not isinstance(delay, str) and delay.ndim > 0
            if is_array and is_connected(self):
                raise InputError(f"Assign an array to {DELAY_NAMES[side]} after the last connect().")
        if set_up.first_off_grid is None:
            set_up.first_off_grid = 0 if self._runs_later else len(self)
        new = "not stdp_started" if is_connected(self) else "True"
        namespace = get_local_namespace(level + 1) if namespace is None else namespace
        super().connect(condition, i=i, j=j, p=p, n=n, skip_if_invalid=skip_if_invalid, namespace=namespace)
        with self._own_writes():
            self.state(self._code.weight).set_item(new, self.rule.w0, namespace={})
            for side, delay in set_up.delays.items():
                if isinstance(delay, str) or np.any(delay != 0 * second):
                    getattr(self, side).delay.set_item(new, delay, namespace=namespace)
            for name in self._code.varying.keys() - self._neuron_parameters.keys():
                self.state(declared(name)).set_item(new, getattr(self.rule, name), namespace={})
        starts.of_synapses(self, self._code, new)
        if set_up.started:
            starts.of_clocks(self, self._code, new)
        self.stdp_started = True
        if set_up.weights_assigned == "all":
            set_up.weights_assigned = "some"

    def freeze(self, where: Index = "True") -> None:
        """Stop learning, between runs or in a network operation.

        Frozen synapses still transmit, and their traces still follow the spikes.

        Parameters
        ----------
        where : str, int, slice or array
            The synapses, as any Brian2 index, such as "i < 10". The default is all of them.
        """
        self._set_frozen(where, True)

    def resume(self, where: Index = "True") -> None:
        """Let frozen synapses learn again. Their traces have followed every spike in the meantime.

        Parameters
        ----------
        where : str, int, slice or array
            The synapses, as any Brian2 index, such as "i < 10". The default is all of them.
        """
        self._set_frozen(where, False)

    def weight_matrix(self, missing: float = 0.0) -> np.ndarray:
        """Copy the weights into a matrix.

        Parameters
        ----------
        missing : float
            The entry for a pair of neurons that has no synapse, such as 0 or NaN.

        Returns
        -------
        ndarray
            The weights, indexed [post, pre]. Several synapses between one pair are summed.
        """
        self._catch_up()
        return dense_matrix(self, self.variables[self._code.weight].get_value(), missing)

    def set_weight_matrix(self, matrix: ArrayLike) -> None:
        """Set the weights of the existing synapses from a matrix. This is the inverse of `weight_matrix`.

        Parameters
        ----------
        matrix : array_like
            Weights within the rule's bounds, with no unit, indexed [post, pre]. Several synapses between
            one pair get equal shares. Where there is no synapse, the entries must be NaN or all alike.
        """
        self._require_connected()
        setattr(self, self._code.weight, self._within_bounds(weights_from(self, matrix), "The matrix"))

    def save_weights(self, path: PathLike) -> None:
        """Write each synapse's two neurons and its weight to a file, without delays, traces or the rule.

        Parameters
        ----------
        path : str or Path
            The .npz file to write. It holds the arrays `i`, `j` and `w`.
        """
        if not is_connected(self):
            raise InputError(f"{self.name} has no weights to save. Call connect() first.")
        SavedWeights.of(self, np.asarray(self.state(self._code.weight)[:])).save(path)

    def load_weights(self, path: PathLike) -> None:
        """Take the weights that `save_weights` wrote.

        In place of `connect`, this also makes the saved synapses. After `connect`, the same pairs of neurons
        must be connected as in the file, in any order.

        Parameters
        ----------
        path : str or Path
            The .npz file. Its groups must be as large as these, and its weights within the rule's bounds.
        """
        saved = SavedWeights.load(path, self)
        saved = replace(saved, weights=self._within_bounds(saved.weights, str(path)))
        if is_connected(self):
            setattr(self, self._code.weight, saved.in_the_order_of(self))
        elif len(saved.weights):
            self.connect(i=saved.pre, j=saved.post, level=1)
            setattr(self, self._code.weight, saved.weights)
        else:
            self.connect(False, level=1)

    def normalise(
        self, total: ArrayLike | None = None, every: Quantity | None = None, how: str = "multiplicative"
    ) -> None:
        """Make each postsynaptic neuron's weights add up to `total`, and then clip them to their bounds.

        A sum can miss its total where some weights reach a bound.

        Parameters
        ----------
        total : float or array_like, optional
            One number with no unit, or one for each postsynaptic neuron. With `every`, the default is each
            neuron's present sum.
        every : Quantity, optional
            A time of at least one step. The weights are then normalised at this interval in all later runs,
            instead of once and now, and frozen synapses are left alone. A later call replaces the interval.
        how : str
            "multiplicative" scales a neuron's weights, and "subtractive" shifts them all alike.
        """
        self._require_connected()
        self._normaliser = self._normaliser or Normaliser(self)
        self._normaliser.normalise(self._code, total, every, how)
        if every is None:
            self._set_up.weights_assigned = "all"

    def rule_variable(self, name: str) -> VariableView:
        """Get a parameter, trace or state variable of the rule, to read, monitor or give to `run_args`.

        All but traces can be assigned, as in `synapses.rule_variable("a_plus")[:] = 0.02`. A parameter's new
        value acts as it would in `load_rule`, or is refused.

        Parameters
        ----------
        name : str
            Its name in the rule's file. A choice such as `pairing` is not a variable.

        Returns
        -------
        VariableView
            Brian2's live view of it, with its unit. Brian2 knows it by that name followed by `_stdp`.
        """
        if name in self.rule.values and name not in self.rule.numbers:
            raise InputError(f"{name} changes the rule's equations. Pass it to load_rule instead.")
        if declared(name) not in self.variables:
            raise unknown(
                "variable", name, [*self.rule.numbers, *self.rule.dynamics.state, *self.rule.dynamics.traces]
            )
        return self.state(declared(name))

    def refresh(self) -> None:
        """Check the synapses and prepare them for a run. Brian2 or the device calls this before each run."""
        self._caught_up_at = None
        if not is_connected(self):
            raise InputError(f"Call connect() on {self.name!r} before the run.")
        for group in (self.source, self.target, *(relay.source for relay in self._relays.values())):
            check_given_spikes(group)
        # Generated code and writes to the arrays themselves can change a parameter unseen.
        if changes := parameters.changed(self, self.rule):
            self._change_parameters(changes)
        self._check_values()
        if FROZEN not in self.variables and may_meet_an_operation(self):
            self._allow_freezing()  # it may call freeze(), and code cannot change during a run
        set_up = self._set_up
        dts = {side: getattr(self, side).clock.dt_ for side in SIDES}
        if not set_up.started and dts["pre"] != dts["post"]:
            self._share_traces(set())
        if set_up.started and dts != set_up.dts and self._has_delays():
            raise InputError(f"dt cannot change between runs: {self.name} could lose the spikes in transit.")
        if set_up.first_off_grid is not None:
            self._put_delays_on_grid(set_up.first_off_grid)
            set_up.first_off_grid = None
        if not set_up.started:
            if not self._transmit["post"] and self._is_delayed("post"):
                refuse_idle_dendritic_delay(self.rule)
            self._connect_relays()
            starts.before_the_first_run(self, self._code)
            check_monitors(self, self._code)
        for helper in self._neuron_sides:
            if not set_up.started:
                helper.make_room(self._code)
            helper.write_code(self._code)
        set_up.dts = dts
        super().refresh()
        if self._settle is not None and not self._runs_later:
            self._caught_up_at = -np.inf

    def after_run(self) -> None:
        """Bring every synapse up to date. Brian2 or the device calls this after each run."""
        self._caught_up_at = None
        if self._settle is not None:
            self._settle.run()  # or the weights would read as they were at each synapse's last event
        super().after_run()

    def _catch_up(self) -> None:
        if self._settle is None or self._caught_up_at is None:
            return
        now = self.clock.variables["t"].item()
        if now != self._caught_up_at:
            self._caught_up_at = now
            self._settle.run()

    def _pathway_names(self, side: str) -> list[str]:
        events = self.rule.dynamics.events
        delayed = [declared(name) for name, event in events.items() if event.side == side and event.delay]
        return [side, *delayed]

    def _now(self, event: str) -> str:
        side = self._code.events[event].side
        return f"stdp_{side}_now" if side else "t"

    def _write_pathways(self) -> None:
        super()._write_pathways()
        if self._code.drifts:
            self._settle = OneOffCode(self, self._code.settle("t"))
        if self._normaliser:
            self._normaliser.write_code(self._code)

    def _share_traces(self, sides: Collection[str]) -> None:
        if set(sides) != set(self._code.per_neuron):
            super()._share_traces(sides)
            show_traces(self, self._code, self._traces)

    def _set_frozen(self, where: Index, frozen: bool) -> None:
        self._require_connected()
        if FROZEN not in self.variables and getattr(self.variables["N"].device, "is_running", False):
            raise InputError(
                f"{self.name} can be frozen for the first time only between runs or in a network operation. "
                "To freeze it here, call resume() once before the run."
            )
        self._allow_freezing()
        callers_names = get_local_namespace(2)  # of whoever called `freeze` or `resume`
        self.state(FROZEN).set_item(where, frozen, namespace=callers_names)
