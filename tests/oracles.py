"""The rules again, as direct sums over spikes with no traces and no code from the package."""

import numpy as np


def kernel(spikes, now, tau, nearest):
    ages = now - spikes[now - spikes > 1e-9]
    return np.exp(-(ages[-1:] if nearest else ages) / tau).sum()


def final_weight(rule, pre, post, axonal=None, dendritic=None, w=None):
    """Times are in seconds."""
    p, nearest = rule.values, rule.values["pairing"] == "nearest"
    pre = np.sort(pre) + (p["axonal_delay"] if axonal is None else axonal)
    post = np.sort(post) + (p["dendritic_delay"] if dendritic is None else dendritic)
    w = rule.w0 if w is None else w
    for now, is_post in sorted([(t - 1e-10, False) for t in pre] + [(t, True) for t in post]):
        now += 0 if is_post else 1e-10
        if rule.name == "triplet" and is_post:
            boost = p["a3_plus"] * kernel(post, now, p["tau_y"], nearest)
            w += (p["a2_plus"] + boost) * kernel(pre, now, p["tau_plus"], nearest)
        elif rule.name == "triplet":
            boost = p["a3_minus"] * kernel(pre, now, p["tau_x"], nearest)
            w -= (p["a2_minus"] + boost) * kernel(post, now, p["tau_minus"], nearest)
        elif is_post:
            room = p["w_max"] - w if p["multiplicative"] else 1
            w += p["a_plus"] * room * kernel(pre, now, p["tau_plus"], nearest)
        else:
            room = w - p["w_min"] if p["multiplicative"] else 1
            w -= p["a_minus"] * room * kernel(post, now, p["tau_minus"], nearest)
        w = min(max(w, p["w_min"]), p["w_max"])
    return w


def pair_sum(pre, post, a_plus=0.01, a_minus=0.01, tau_plus=0.02, tau_minus=0.02):
    d = np.subtract.outer(post, pre).ravel()
    return a_plus * np.exp(-d[d > 1e-9] / tau_plus).sum() - a_minus * np.exp(d[d < -1e-9] / tau_minus).sum()


def lag_network(inputs, n_lags, learn=True, lr_scale=1.0, starts=None, pairs=None, **given):
    """The lag network's equations with plain matrices. Gives activations, predictions and weights."""
    p = {"stdp_learning_rate": 0.03, "connection_decay": 0.001, "hebbian_rate": 0.001, "baseline": 0}
    p |= {"saturation": 1, "retention": 0, "gain": 0.5, "encoding_gain": 0, "binding_rate": 0.03}
    p |= {"binding_decay": 0, **given}
    ticks, n = inputs.shape
    rate = np.asarray(p["stdp_learning_rate"])
    rate = (rate if rate.ndim else np.full(n_lags, rate / n_lags))[:, None, None]
    decay = np.broadcast_to(p["connection_decay"], n_lags)[:, None, None]
    pairs = np.zeros((0, 2), int) if pairs is None else pairs
    w, v, past = np.zeros((n_lags, n, n)), np.zeros((n, len(pairs))), np.zeros((n_lags, n))
    learn, lr_scale = np.broadcast_to(learn, ticks), np.broadcast_to(lr_scale, ticks)
    activations, predictions = [], []

    def predicted():
        return np.einsum("kij,kj->i", w, past) + v @ past.ravel()[pairs].prod(axis=1)

    for t, u in enumerate(inputs):
        if starts is not None and starts[t]:
            past[:] = 0
        drive = p["baseline"] + p["retention"] * (past[0] - p["baseline"]) + u
        feedback = p["encoding_gain" if learn[t] else "gain"] * predicted()
        a = np.clip(drive + feedback, 0, 2 * (p["baseline"] + p["saturation"]))
        if learn[t]:
            forward = a[:, None] * past[:, None, :]
            w = (1 - decay) * w + lr_scale[t] * rate * (forward - forward.transpose(0, 2, 1))
            w[0] += lr_scale[t] * p["hebbian_rate"] * (np.outer(a, a) - np.diag(a * a))
            bound = np.outer(a, past.ravel()[pairs].prod(axis=1))
            v = (1 - p["binding_decay"]) * v + lr_scale[t] * p["binding_rate"] * bound
        past = np.vstack([a, past[:-1]])
        activations.append(a)
        predictions.append(predicted())
    return np.array(activations), np.array(predictions), w
