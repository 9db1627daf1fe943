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
        expected = predicted()
        feedback = p["encoding_gain" if learn[t] else "gain"] * expected
        a = np.clip(drive + feedback, 0, 2 * (p["baseline"] + p["saturation"]))
        if learn[t] and p.get("learning_rule") == "error":
            step = lr_scale[t] * (a - np.clip(expected, 0, 1))
            w = (1 - decay) * w + p["error_rate"] * step[:, None] * past[:, None, :]
            v = (1 - p["binding_decay"]) * v + p["binding_rate"] * np.outer(
                step, past.ravel()[pairs].prod(axis=1)
            )
        elif learn[t]:
            forward = a[:, None] * past[:, None, :]
            w = (1 - decay) * w + lr_scale[t] * rate * (forward - forward.transpose(0, 2, 1))
            w[0] += lr_scale[t] * p["hebbian_rate"] * (np.outer(a, a) - np.diag(a * a))
            bound = np.outer(a, past.ravel()[pairs].prod(axis=1))
            v = (1 - p["binding_decay"]) * v + lr_scale[t] * p["binding_rate"] * bound
        past = np.vstack([a, past[:-1]])
        activations.append(a)
        predictions.append(predicted())
    return np.array(activations), np.array(predictions), w


def reservoir(inputs, w, w_in, w_out, plasticity, inhibition=0.0, reflex_eta=0.001, targets=None, **given):
    """The reservoir's equations with plain matrices and no noise."""
    p = {"tau_m": 20, "tau_trace": 20, "recurrent_eta": 1e-4, "w_max": 1, "input_gain": 1, "delta_eta": 0.1}
    p |= {"tau_synapse": 1, "input_bias": 0, "recurrent_delay": 0, **given}
    ticks, n, exists = len(inputs), len(w), w != 0
    inhibition, reflex_eta = np.broadcast_to(inhibition, ticks), np.broadcast_to(reflex_eta, ticks)
    w, w_out, v, free_from = w.copy(), w_out.copy(), np.full(n, -65.0), np.zeros(n)
    trace, current, average, y, offset = *np.zeros((3, n)), *np.zeros((2, len(w_out)))
    spikes, outputs, lessons = [np.zeros(n)] * (1 + p["recurrent_delay"]), [], 0
    for t, u in enumerate(inputs, 1):
        current += (w @ spikes[-1 - p["recurrent_delay"]] - current) / p["tau_synapse"]
        change = (-65 - v) / p["tau_m"] + current + p["input_gain"] * w_in @ u + p["input_bias"]
        v = np.where(t >= free_from, v + change, v)
        s = v > -50 + 15 * np.clip(inhibition[t - 1], 0, 3)
        v[s], free_from[s] = -70, t + 6
        trace = trace * (1 - 1 / p["tau_trace"]) + s
        if plasticity == "recurrent_stdp":
            w = np.clip(
                w + exists * p["recurrent_eta"] * (np.outer(s, trace) - np.outer(trace, s)),
                -p["w_max"],
                p["w_max"],
            )
        if plasticity in ("readout_only", "recurrent_stdp") and t % 10 == 0:
            w_out = np.clip(w_out + reflex_eta[t - 1] * np.outer(y > 0, trace), -p["w_max"], p["w_max"])
        y = w_out @ s
        if plasticity == "delta":
            x = trace - average
            y = offset + w_out @ x
            if not np.isnan(targets[t - 1]).all():
                lessons += 1
                w_out += p["delta_eta"] * np.outer(targets[t - 1] - y, x) / (1 + x @ x)
                offset, average = (
                    offset + (targets[t - 1] - offset) / min(lessons, 1000),
                    average + x / min(lessons, 1000),
                )
        spikes.append(s.astype(float))
        outputs.append(y)
    return {
        "spikes": np.array(spikes[-ticks:]),
        "output": np.array(outputs),
        "trace": trace,
        "w": w,
        "w_out": w_out,
    }
