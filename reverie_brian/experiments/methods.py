"""How a comparison was made, as a paragraph for a paper."""

import math
from collections.abc import Mapping, Sequence

from reverie_brian import __version__
from reverie_brian.experiments.fitting import Fit, Study
from reverie_brian.experiments.likelihood import Measurements
from reverie_brian.experiments.ranking import BEHIND, WORSE
from reverie_brian.io.columns import counted
from reverie_brian.rules.arithmetic import names_in
from reverie_brian.synapses.offline import without_network


def methods(study: Study, fits: Mapping[str, Fit], seed: int) -> str:
    measured = study.measured
    rules = {fit.rule.name: fit.rule.declaration.citation.partition(", doi")[0] for fit in fits.values()}
    named = [f"{name} ({citation})" if citation else name for name, citation in rules.items()]
    data = counted(measured.n_protocols, "protocol")
    if measured.has_errors and not math.isnan(measured.n.sum()):
        data += f" from {measured.n.sum():,.0f} cells"
    sentences = [
        f"We compared {counted(len(fits), 'candidate')} and a baseline with no plasticity on {data}, "
        f"using reverie_brian {__version__} (seed {seed}).",
        f"The candidates were the pairing schemes, variants and forms of these rules: {'; '.join(named)}.",
        "Each was simulated on the exact spike times of each protocol.",
        *_potential(study, fits),
        *_likelihood(measured),
        *_fitting(study, [fit for fit in fits.values() if not math.isnan(fit.aicc)]),
    ]
    return " ".join(sentences)


def held_values(fit: Fit) -> str:
    """The numbers in a fit's equations that were not fitted."""
    rule = fit.rule
    dynamics = without_network(rule).dynamics
    used = (
        dynamics.names
        | dynamics.delays
        | {name for trace in dynamics.traces.values() for name in trace.names}
    )
    used |= {name for statement in dynamics.readout for name in statement.reads}
    used |= names_in(dynamics.release or "0")
    used |= {name for name in ("axonal_delay", "dendritic_delay") if rule.values[name]}
    if rule.weight_dependent:
        used |= {"w0"}
    held = [name for name in rule.numbers if name in used and name not in fit.candidate.free]
    return ", ".join(
        f"{name} = {rule.declaration.parameters[name].show(rule.numbers[name])}" for name in held
    )


def _potential(study: Study, fits: Mapping[str, Fit]) -> list[str]:
    if not any(fit.rule.dynamics.reads for fit in fits.values()):
        return []
    if study.data.voltages:
        return ["Rules that read the membrane potential were given the clamped or recorded one."]
    return ["Rules that read the membrane potential got it from their own neuron model, without EPSPs."]


def _likelihood(measured: Measurements) -> list[str]:
    if not measured.has_errors:
        sentences = [
            "We assumed normal errors of one unknown variance, and ranked the candidates by Akaike's "
            "criterion with the small-sample correction (AICc)."
        ]
        if not math.isnan(measured.p_value(measured.means, 0)):
            sentences.append("Lack of fit was tested against the scatter within protocols (F test).")
        return sentences
    if measured.is_exact.all():
        sentences = ["We took each mean as normal, with its reported SEM."]
    else:
        unless = ", or as normal where n was unknown" if measured.is_exact.any() else ""
        sentences = [
            "We took each mean's distance from the prediction, in SEMs, as Student's t with n − 1 degrees "
            f"of freedom{unless}."
        ]
    if measured.is_borrowed.any():
        sentences.append(
            f"For {counted(measured.is_borrowed.sum(), 'mean')}, the SEM was estimated from the others'."
        )
    return [
        *sentences,
        "Candidates were ranked by Akaike's criterion (AIC).",
        "Goodness of fit was tested by the sum of the residuals' squared normal scores, against χ² with the "
        "number of means less the effective number of fitted parameters (the trace of the hat matrix).",
    ]


def _fitting(study: Study, ranked: Sequence[Fit]) -> list[str]:
    if not ranked:
        return ["The protocols were too few to test any candidate."]
    sentences = []
    is_fitted = any(fit.n_parameters for fit in ranked)
    if is_fitted:
        sentences.append(
            "The likelihood was maximised within fixed bounds by Levenberg–Marquardt descents from Latin "
            "hypercube samples, whose number was doubled until the best optimum had been reached repeatedly "
            "and no longer improved, up to a limit."
        )
    sentences.append(
        f"A candidate was excluded if it trailed the best by more than {BEHIND} in the criterion and by more "
        f"than {WORSE} in −2 log likelihood."
    )
    if held := held_values(ranked[0]):
        sentences.append(f"In the best-ranked rule, {ranked[0].name}, we held {held}.")
    if is_fitted and len(study.resamples):
        sentences.append(
            f"We refitted each ranked candidate to {counted(len(study.resamples), 'resample')}, in "
            "which each mean was redrawn from its sampling distribution. Intervals and bands are the "
            "central 95% of the refits, widened if need be to take in the estimate."
        )
    if is_fitted and any(not math.isnan(fit.cv_error) for fit in ranked):
        left_out = "train" if study.data.stimuli.of_pulses else "protocol"
        sentences.append(f"Held-out errors come from leaving out each {left_out} in turn.")
    return sentences
