"""Run a folder of Brian2's examples on a device, and compare each with Brian2's NumPy runtime.

    python tests/support/brian_examples.py FOLDER [--device NAME] [--only PATTERN] [--jobs N]
        [--references DIR]

No script is edited. Both sides start from one seed, each run is cut short, and a script ends after its first
few runs. Until a run draws random numbers, all state must agree. From then on it must be finite, with
plausible spike counts. A script that differs from NumPy is also run on Brian2's Cython target.
"""

import argparse
import fnmatch
import gc
import hashlib
import multiprocessing
import os
import pickle
import random
import runpy
import shutil
import signal
import sys
import tempfile
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path

import brian2
import matplotlib.animation
import matplotlib.pyplot
import numpy as np
from brian2.core.variables import ArrayVariable
from brian2.devices.device import all_devices

SEED, MAX_RUNS, MAX_STEPS = 1, 5, 5000
MAX_SECONDS = 1.5  # for one run of the reference; the device then runs exactly as far
TIME_LIMIT = 600  # seconds for one script on one side
TOLERANCE = {"float64": 1e-6, "float32": 1e-4}  # relative to an array's largest value
NEVER_SPIKED = -1e4  # what `lastspike` starts at

# These may raise NotImplementedError: what they ask for makes sense only for a separate program.
REFUSALS = {
    "standalone_multiplerun.py": "run_args",
    "standalone_multiple_processes.py": "run_args",
    "example_3_bisection_standalone.py": "run_args",
}

FORK = multiprocessing.get_context("fork")  # importing Brian2 anew would take longer than most scripts

# Snapshots


def draws_random_numbers(obj):
    variables = (variable for code in obj.code_objects for variable in code.variables.values())
    return obj.active and any(isinstance(v, brian2.Function) and not v.stateless for v in variables)


def public_arrays(objects):
    return {
        f"{obj.name}.{name}": np.asarray(variable.get_value())
        for obj in objects
        for name, variable in getattr(obj, "variables", {}).items()
        if isinstance(variable, ArrayVariable) and variable.owner.name == obj.name and name[0] != "_"
    }


def spike_counts(objects):
    counts = {}
    for obj in objects:
        if isinstance(obj, brian2.EventMonitor):
            counts[obj.name] = int(obj.count[:].sum())
        elif isinstance(obj, brian2.PopulationRateMonitor):
            counts[obj.name] = round(float(obj.rate_[:].sum()) * obj.clock.dt_ * len(obj.source))
    return counts


def snapshot(network, objects):
    arrays = public_arrays(objects) | {"time": np.array([network.t_])}
    is_random = any(map(draws_random_numbers, objects))
    return {
        "random": is_random,
        "arrays": {} if is_random else arrays,
        "not finite": {name for name, values in arrays.items() if not np.isfinite(values).all()},
        "spikes": spike_counts(objects),
    }


def save(path, value):
    path.write_bytes(pickle.dumps(value))


def load(path):
    return pickle.loads(path.read_bytes())


def saved_runs(results):
    return [results / f"run{k}" for k in range(MAX_RUNS) if (results / f"run{k}").exists()]


# In the script's own process


def impose_device(name):
    if name in ("numpy", "cython"):
        brian2.prefs.codegen.target, name = name, "runtime"
    else:
        import_module("reverie_brian")  # here, so that the reference never sees it
    brian2.set_device(name)
    all_devices["runtime"] = all_devices["cpp_standalone"] = brian2.get_device()


def longest_run(objects):
    steps = [obj.clock.dt for obj in objects if hasattr(obj.clock, "dt")]
    return MAX_STEPS * min(steps, default=brian2.defaultclock.dt)


def shorten_runs(results, cuts):
    """Cut each run short and save a snapshot after it. The files count the runs, also a pool's.

    `cuts` has, by the run's number, how far the reference got in its time. The reference itself has None.
    """
    full_run, device = brian2.Network.run, brian2.get_device()

    def shortened_run(network, duration, *arguments, level=0, **options):
        assert brian2.get_device() is device, "The script left the device."
        done, objects = len(saved_runs(results)), list(network.sorted_objects)
        if done == MAX_RUNS:
            raise InterruptedError  # a built-in one, which a pool can send back
        start, duration = network.t_, min(duration, longest_run(objects))
        if cut := (cuts or {}).get(done):
            duration = cut * brian2.second
        device._maximum_run_time = MAX_SECONDS if cuts is None else None
        full_run(network, duration, *arguments, level=level + 1, **options)
        network.t_ = float(network.t)  # a stopped run leaves a view of its clock here
        timed_out = cuts is None and (device._last_run_time or 0) > MAX_SECONDS
        cut = network.t_ - start if timed_out else None
        save(results / f"run{done}", snapshot(network, objects) | {"cut": cut})
        gc.collect()

    brian2.Network.run = shortened_run
    gc.disable()  # a new object's name depends on which old ones are left, so both sides collect in step


def skip_drawing():
    def do_nothing(*arguments, **options):
        pass

    figure = matplotlib.figure.Figure
    figure.draw = figure.savefig = figure.tight_layout = matplotlib.animation.Animation.save = do_nothing


def refuse_downloads(event, arguments):
    if event == "urllib.Request":
        raise ModuleNotFoundError(name="a download")


def describe(error, script):
    text = "".join(traceback.format_exception(error))
    frames = traceback.extract_tb(error.__traceback__)
    line = next((frame.lineno for frame in reversed(frames) if frame.filename == str(script)), 0)
    while isinstance(error, brian2.BrianObjectException) and error.__cause__:
        error = error.__cause__
    message = str(error).strip().partition("\n")[0][:200]
    needs = error.name if isinstance(error, ModuleNotFoundError) else "GSL" if "GSL" in message else None
    return {
        "place": f"{type(error).__name__} at line {line}",
        "message": message,
        "traceback": text,
        "needs": needs,
        "refused": isinstance(error, NotImplementedError),
        "in a run": "in shortened_run" in text,
    }


def execute(script, device, results, cuts):
    os.setpgrp()  # so that its workers and compilers can be ended with it
    os.chdir(script.parent)
    with (results / "output").open("w") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    sys.argv, sys.path[0] = [str(script)], str(script.parent)
    sys.addaudithook(refuse_downloads)
    multiprocessing.Pool = lambda *arguments, **options: FORK.Pool(1)  # one worker keeps the runs in order
    skip_drawing()
    impose_device(device)
    shorten_runs(results, cuts)
    brian2.seed(SEED)
    random.seed(SEED)
    error = None
    try:
        runpy.run_path(str(script), run_name="__main__")
    except InterruptedError:
        pass
    except (Exception, SystemExit) as raised:
        if not isinstance(raised, SystemExit) or raised.code:
            error = describe(raised, script)
    save(results / "ending", error)


# Running both sides


def record(script, device, results, cuts=None):
    """Fill `results` with the script's snapshots and its ending. A crash raises ChildProcessError."""
    shutil.rmtree(results, ignore_errors=True)
    results.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(script.parent, Path(scratch, "example"))
        process = FORK.Process(target=execute, args=(copy / script.name, device, results, cuts))
        process.start()
        try:
            process.join(TIME_LIMIT)
        finally:
            status = process.exitcode
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.join()
    if status != 0 or not (results / "ending").exists():
        what = f"took over {TIME_LIMIT} s" if status is None else f"ended with status {status}"
        last_words = (results / "output").read_text(errors="replace").strip().rpartition("\n")[2]
        raise ChildProcessError(f"{what} on {device}. {last_words}")


def reference_for(script, references):
    settings = brian2.__version__, np.__version__, SEED, MAX_RUNS, MAX_STEPS, MAX_SECONDS
    digest = hashlib.sha256(script.read_bytes() + repr(settings).encode()).hexdigest()
    results = references / f"{script.stem}-{digest[:12]}"
    # A package that was missing may have been installed since.
    if not (results / "ending").exists() or (load(results / "ending") or {}).get("needs"):
        record(script, "numpy", results)
    return results


# Comparing them


def array_difference(ours, theirs):
    if ours is None:
        return "is missing"
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        return f"is {ours.dtype}{list(ours.shape)}, not {theirs.dtype}{list(theirs.shape)}"
    if theirs.dtype.kind == "f":
        scale = np.abs(theirs[np.isfinite(theirs) & (theirs != NEVER_SPIKED)]).max(initial=0)
        wrong = ~np.isclose(ours, theirs, rtol=0, atol=TOLERANCE[theirs.dtype.name] * scale, equal_nan=True)
    else:
        wrong = ours != theirs
    if wrong.any():
        return f"differs in {wrong.sum()} of {wrong.size}, first {ours[wrong][0]} for {theirs[wrong][0]}"
    return None


def exact_differences(ours, theirs):
    for name, expected in theirs["arrays"].items():
        if difference := array_difference(ours["arrays"].get(name), expected):
            yield f"{name} {difference}"


def plausible(count, expected):
    """Wider than Poisson noise, because the neurons of a network fire together."""
    larger = max(count, expected)
    return abs(count - expected) <= 0.3 * larger + 5 * larger**0.5


def statistical_differences(ours, theirs):
    for name in sorted(ours["not finite"] - theirs["not finite"]):
        yield f"{name} is not finite"
    for name, expected in theirs["spikes"].items():
        if not plausible(count := ours["spikes"].get(name, 0), expected):
            yield f"{name} has {count} spikes, and Brian2's {expected}"


def compare_runs(our_runs, their_runs):
    verdict = "agrees"
    for k, ours in enumerate(map(load, our_runs)):
        if k < len(their_runs):
            theirs = load(their_runs[k])
            verdict = "runs (random)" if theirs["random"] else verdict
        else:
            theirs, verdict = {"not finite": set(), "spikes": {}}, "runs (no reference)"
        differences = exact_differences if verdict == "agrees" else statistical_differences
        if found := list(differences(ours, theirs)):
            return f"FAILED: after run {k + 1}, {'; '.join(found[:3])}"
    return verdict


def appeal(verdict, our_runs, numpy_runs, cython_runs):
    """A difference from NumPy is no failure where Brian2's other target has one too."""
    if not compare_runs(cython_runs, numpy_runs).startswith("FAILED"):
        return verdict
    if compare_runs(our_runs, cython_runs) == "agrees":
        return "agrees: with Cython, from which NumPy differs"
    pairs = zip(map(load, our_runs), map(load, numpy_runs), strict=True)
    if any(list(statistical_differences(*pair)) for pair in pairs):
        return verdict
    return "runs (undefined): NumPy and Cython differ from each other and from us"


def shared_by_reference(error, their_error):
    """Whether the script's own code fails on both sides, as an analysis of a shortened run may."""
    ours_to_answer = error["in a run"] or error["refused"]
    return not ours_to_answer and their_error and their_error["place"] == error["place"]


def judge(script, results, reference):
    error, their_error = load(results / "ending"), load(reference / "ending")
    our_runs, their_runs = saved_runs(results), saved_runs(reference)
    if error and error["refused"] and script.name in REFUSALS:
        return f"skipped: {REFUSALS[script.name]} needs a separate program"
    if error and not shared_by_reference(error, their_error):
        print(error["traceback"], file=sys.stderr)
        return f"FAILED: {error['place']}: {error['message']}"
    if len(our_runs) < len(their_runs) or (len(our_runs) > len(their_runs) and not their_error):
        return f"FAILED: {len(our_runs)} runs, and {len(their_runs)} on Brian2"
    if not our_runs:
        return f"skipped: {error['place']} on Brian2 too" if error else "runs (no network)"
    verdict = compare_runs(our_runs, their_runs)
    if their_error:
        verdict += f": {their_error['place']} on Brian2 {'too' if error else 'only'}"
    return verdict


def check(script, device, references):
    try:
        reference = reference_for(script, references)
        if needs := (load(reference / "ending") or {}).get("needs"):
            return f"skipped: needs {needs}"
        cuts = {k: load(run)["cut"] for k, run in enumerate(saved_runs(reference))}
        with tempfile.TemporaryDirectory() as scratch:
            record(script, device, results := Path(scratch, "results"), cuts)
            verdict = judge(script, results, reference)
            if verdict.startswith("FAILED: after run"):
                record(script, "cython", second := Path(scratch, "cython"), cuts)
                verdict = appeal(verdict, *map(saved_runs, (results, reference, second)))
            return verdict
    except ChildProcessError as error:
        return f"FAILED: {error}"


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", default="reverie_cpp")
    parser.add_argument("--only", default="", metavar="PATTERN", help="a part of a path; may hold * and ?")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="scripts to run at once")
    parser.add_argument("--references", type=Path, metavar="DIR", help="keep Brian2's snapshots here")
    return parser.parse_args()


def main():
    arguments, totals = parse_arguments(), Counter()
    folder = arguments.folder.resolve()
    names = sorted(str(path.relative_to(folder)) for path in folder.rglob("*.py"))
    if not (names := fnmatch.filter(names, f"*{arguments.only}*")):
        sys.exit(f"Found no script to run in {folder}.")
    os.environ["MPLBACKEND"] = "Agg"
    matplotlib.pyplot.switch_backend("Agg")
    gc.freeze()  # Brian2 collects garbage in every run, and need not go through the modules each time
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(arguments.jobs, FORK) as pool:
        references = Path(arguments.references or scratch).resolve()
        check_one = partial(check, device=arguments.device, references=references)
        for name, verdict in zip(names, pool.map(check_one, [folder / n for n in names]), strict=True):
            print(f"{name:<{max(map(len, names))}}  {verdict}", flush=True)
            totals[verdict.partition(":")[0]] += 1
    print(f"\n{len(names)} scripts. " + ", ".join(f"{kind}: {n}" for kind, n in totals.most_common()))
    return totals["FAILED"] > 0


if __name__ == "__main__":
    sys.exit(main())
