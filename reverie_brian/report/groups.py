"""The groups of built-in protocols, in the order of the gallery and of the manual's page on protocols."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Group:
    title: str
    about: str
    protocols: tuple[str, ...] = ()


# The gallery opens with these, and shows the figure of each one's first protocol.
CORE_MODELS = (
    Group(
        "Pair STDP",
        "A synapse strengthens when its input spikes just before the neuron does, and weakens when the order "
        "is reversed.",
        ("stdp_window", "weight_dependence", "poisson_drift"),
    ),
    Group(
        "The multi-lag network",
        "A network learns which cell follows which. It keeps one matrix of weights for each lag, from 1 to K "
        "time steps, which are called ticks.",
        (
            "lag_matrices",
            "lag_single",
            "lag_basics",
            "lag_horizon",
            "lag_dreaming",
            "lag_growth",
            "lag_arithmetic",
            "lag_rates",
            "lag_adaptive_depth",
            "lag_binding",
        ),
    ),
    Group(
        "The reservoir",
        "A sparse, random network of spiking neurons responds to an input, and a linear readout learns from "
        "a fading trace of each neuron's spikes.",
        (
            "reservoir_trace",
            "reservoir_readout",
            "reservoir_reflex",
            "reservoir_inhibition",
            "reservoir_covariance",
            "reservoir_memory",
            "reservoir_narma",
        ),
    ),
)
GROUPS = (
    *CORE_MODELS,
    Group("The three models compared", "The core models learn the same sequences.", ("three_models",)),
    Group(
        "More spike-timing rules",
        "These rules add to pair STDP: triplets of spikes, soft bounds, calcium, reward and inhibition.",
        (
            "pairing_frequency",
            "spike_triplets",
            "power_law_fixed_point",
            "spike_suppression",
            "calcium_curves",
            "delayed_reward",
            "inhibitory_balance",
        ),
    ),
    Group(
        "Rules beyond spike timing",
        "These rules depend on the membrane potential, on recent activity or on dendritic plateaus.",
        (
            "voltage_clamp",
            "voltage_frequency",
            "short_term_trains",
            "btsp_equilibrium",
            "sliding_threshold",
            "leaderboard",
        ),
    ),
    Group(
        "Plastic networks",
        "Each of these is a network of ordinary Brian2 objects that learns a task, with a control.",
        (
            "pattern_finding",
            "balanced_network",
            "delay_selection",
            "distal_reward",
            "assemblies",
            "place_field",
        ),
    ),
)
OWN_PROTOCOLS = Group("Your own protocols", "These results come from your own scripts.")
