"""The parts of a random Brian2 script: constants, expressions, statements and connections.

Two rules let a comparison be strict although back ends round differently:

- A float meets a jump (a comparison, floor, int, sign, % or //) only together with a constant of twelve
  random digits that serves nowhere else, so it does not sit on the edge.
- A float that comes from an expression tree never feeds back into itself, so no error is amplified.
"""

import random
import re
import string
from dataclasses import dataclass

SEEDS_PER_STRUCTURE = 5

PRELUDE = '''\
from tempfile import TemporaryDirectory

import numpy as np
from brian2 import *
from brian2.core.variables import ArrayVariable

readings = {}


def read(label, network, *groups):
    readings[f"{label}: network.t"] = float(network.t)
    for group in groups:
        arrays = {name: each for name, each in group.variables.items() if isinstance(each, ArrayVariable)}
        own = [name for name, array in arrays.items() if name[0] != "_" and array.owner.name == group.name]
        for name, values in group.get_states(own, units=False).items():
            readings[f"{label}: {group.name}.{name}"] = values


def random_spikes(size, slots):
    """Slots are as long as the longest time step, so no neuron fires twice in a step."""
    indices, slots = np.nonzero(rng.random((size, slots)) < 0.2)
    return indices, slots * 0.2 * ms

'''
PYTHON_FUNCTION = """
@implementation("numpy", discard_units=True)
@check_units(value=1, result=1)
def squash(value):
    return value / (1 + abs(value))
"""

# Holes: F, I and B take a float, an integer and a boolean expression. The others take a new constant:
# C a float of either sign, P a positive float, and D an integer other than 0.
FORMS = {
    "F": (
        "(F + F); (F - F); (-F); (F * C); (F * tanh(F)); (F / (abs(F) + P)); (F + I); (I * sin(F)); "
        "(int(B) * C); (I / D); (F / D); ((F + C) % P); ((F + C) % -P); ((F + C) // P); ((F + C) % D); "
        "(I % P); (I // -P); (clip(F, -P, P)**2); (cos(F)**3); ((abs(F) + P)**C); (P**sin(F)); "
        "((I % 4)**2); clip(F, -P, P); sign(F + C); abs(F); floor(F + C); ceil(F + C); floor(I / 2); "
        "ceil(I / 4); exp(-abs(F)); exprel(clip(F, -P, P)); exprel(0.5 * (I % 2)); expm1(sin(F)); "
        "log(abs(F) + P); log10(abs(F) + P); log1p(abs(F)); sqrt(abs(F) + P); tan(sin(F)); sinh(cos(F)); "
        "cosh(sin(F)); arctan(F); arcsin(0.9 * sin(F)); arccos(0.9 * cos(F))"
    ),
    "I": (
        "(I + I); (I - I); (-I); (I * D); (I % D); (I // D); (I % (abs(I) + 1)); (I // (abs(I) + 1)); "
        "abs(I); sign(I); clip(I, -2, 3); int(B); (I * int(B)); int(F + C); int(I / 2); int(floor(F + C)); "
        "timestep((abs(sin(F)) + P) * ms, dt)"
    ),
    "B": (
        "(F > C); (F <= C); (F + C < F); (I == I); (I != D); (I >= I); (I < F + C); (B and B); (B or B); "
        "(not B)"
    ),
}


def call(function, *arguments, **options):
    given = [*arguments, *(f"{key}={value}" for key, value in options.items() if value is not None)]
    line = f"{function}({', '.join(given)})"
    return line if len(line) < 90 else f"{function}(\n" + "".join(f"    {each},\n" for each in given) + ")"


def quote(code):
    return '"""' + "\n        ".join(code.split("\n")) + '"""' if "\n" in code else f'"{code}"'


def table(entries):
    return "{" + ", ".join(f'"{key}": {value}' for key, value in entries.items()) + "}" if entries else None


class Draws:
    """Two streams: `code` decides all that is compiled, and `numbers` all that is not.

    Neighbouring seeds share their code, so no draw from `code` may depend on one from `numbers`.
    """

    def __init__(self, seed):
        self.code = random.Random(f"code {seed // SEEDS_PER_STRUCTURE}")
        self.numbers = random.Random(f"numbers {seed}")
        self.constants = {}  # name -> function that draws a value
        self.initials = self.code.sample(string.ascii_lowercase, 26)

    def chance(self, probability):
        return self.code.random() < probability

    def pick(self, *options):
        return self.code.choice(options)

    def some(self, options, least, most):
        return self.code.sample(options, self.code.randint(least, min(most, len(options))))

    def name(self, kind):
        """Brian2 breaks ties in the schedule by name, so names start with a random letter."""
        return f"{self.initials.pop()}_{kind}"

    def real(self, low, high):
        return f"{self.numbers.uniform(low, high):.12g}"

    def constant(self, low, high, unit=""):
        return self.declare(lambda: self.real(low, high) + (unit and f" * {unit}"))

    def divisor(self):
        return self.declare(lambda: self.numbers.choice([-5, -3, -2, -1, 1, 2, 3, 4]))

    def declare(self, draw_value):
        name = f"c{len(self.constants)}"
        self.constants[name] = draw_value
        return name

    def assignment(self, constant):
        return f"{constant} = {self.constants[constant]()}"


@dataclass
class Scope:
    """What the leaves of an expression may be."""

    draws: Draws
    floats: list
    integers: list
    booleans: list
    functions: tuple = ()  # further forms for floats

    def fill(self, form, depth=2):
        return re.sub(r"\b[FIBCPD]\b", lambda hole: self.expression(hole[0], depth), form)

    def expression(self, kind, depth):
        draws = self.draws
        if kind == "C":
            return draws.constant(-1, 1)
        if kind == "P":
            return draws.constant(0.4, 1.6)
        if kind == "D":
            return draws.divisor()
        if depth == 0 or draws.chance(0.15):
            return self.fill(draws.pick(*{"F": self.floats, "I": self.integers, "B": self.booleans}[kind]), 0)
        if kind == "F" and self.functions and draws.chance(0.3):
            return self.fill(draws.pick(*self.functions), depth - 1)
        return self.fill(draws.pick(*FORMS[kind].split("; ")), depth - 1)


def neuron_code(scope, *first):
    """Statements for a reset, an event or an operation. Only jumps carry `x` to other variables."""
    forms = [
        "x = 0.5 * x + F",
        "x += 0.1 * tanh(F)",
        "step = F\nx = step - 0.25 * x",
        "k = (k + I) % 7 - 3",
        "k = clip(I + int(x > C), -4, 4)",
        "flag = B",
        "flag = (x > C) or B",
        "hits += int(B)",
        "g *= 0.5 * P",
        "v += 0.1 * C",
    ]
    if scope.draws.chance(0.1):
        forms = ["hits += int(rand() < 2) + 2 * int(rand() < 0)"]
    chosen = scope.draws.some(forms, 0 if first else 1, 2)
    return "\n".join([*first, *(scope.fill(form, scope.draws.pick(1, 2, 3)) for form in chosen)])


def neuron_writes(draws, far, near, *, small, recurrent):
    """What a pathway does to the neurons at its far and near ends, as forms by the variable written.

    Each variable has one form. NumPy runs a statement for all synapses before the next, and Cython all
    statements for one synapse, so two statements on one variable have no defined result.
    """
    index = "i" if far == "post" else "j"
    forms = {
        "g": draws.pick(f"g_{far} += w", f"g_{far} += w", f"g_{far} -= w * P", f"g_{far} += w * int(B)"),
        "v": f"v_{far} += 0.2 * w",
        "x": draws.pick(
            f"x_{far} += w * F", f"x_{near} += w", f"x_{far} = F", f"x_{far} *= 1 - 0.01 * abs(w)"
        ),
        "hits": draws.pick(f"hits_{far} += 1", f"hits_{near} += 1", f"hits_{far} = {index}"),
        "k": f"k_{far} = {index} % 7 - 3",
        "flag": f"flag_{far} = B",
    }
    if small and draws.chance(0.3):  # NumPy falls back on a Python loop, in the order of the queue
        forms["x"] = f"x_{far} = clip(0.5 * x_{far} + w, -P, P)"
    if not recurrent and draws.chance(0.3):  # Cython loses one of the two on a synapse onto its own neuron
        forms["hits"] = "hits_pre += 1\nhits_post += 2"
    names = draws.some(list(forms), 0, 2)
    if far == "post" and "g" not in names and draws.chance(0.8):
        names.append("g")
    return {name: forms[name] for name in names}


def synapse_code(scope, limit):
    """A statement on a synapse's own variables, which keeps its weight within `limit`."""
    form = scope.draws.pick(
        f"w = clip(w + 0.1 * {limit} * C, -{limit}, {limit})",
        f"w += 0.1 * ({limit} * sign(I) - w)",
        f"w = 0.9 * w + 0.1 * {limit} * int(B)",
        "z = 0.5 * z + F",
        "tally = (tally + I) % 11 - 5",
    )
    return scope.fill(form)


def connection(numbers, sources, targets, *, most, may_be_empty=False):
    """Arguments of `connect` that make no more than about `most` synapses."""
    count = numbers.randint(1, min(most, 3 * max(sources, targets), 2 * sources * targets))
    row = min(targets, numbers.choice([7, 8, 9, 15, 16, 17]))
    rows = min(sources, most // row)
    first = numbers.randint(0, targets - row)
    unsorted = f"i=rng.integers({sources}, size={count}), j=rng.integers({targets}, size={count})"
    options = [
        unsorted,
        f"{unsorted}, n=2",
        f"i=np.repeat(np.arange({rows}), {row}), j=np.tile({first} + np.arange({row}), {rows})",
        f"i=np.tile(np.arange({rows}), {row}), j=np.repeat({first} + np.arange({row}), {rows})",
        f"i=np.repeat(np.arange({rows}), {row}), j=rng.integers({targets}, size={rows * row})",
    ]
    if sources <= most:
        options.append('j="i % N_post"')
    if sources * targets <= most:
        options += ["", "", ""]
    if sources * targets <= most and may_be_empty:
        options += ["p=0.6", '"i != j"']
    if may_be_empty and numbers.random() < 0.06:
        return "False"
    return numbers.choice(options)
