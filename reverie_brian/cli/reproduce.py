"""`reverie-brian reproduce`: run protocols, and say which claims hold."""

from argparse import Namespace
from pathlib import Path

from brian2 import Quantity

from reverie_brian.cli.common import messages, progress_bar
from reverie_brian.report import Claim, list_protocols, reproduce


def run(arguments: Namespace) -> int:
    protocols = list_protocols()
    if arguments.list:
        for name, title in protocols.items():
            print(f"{name:24} {title}")
        return 0
    names = list(dict.fromkeys(arguments.names or protocols))
    done: list[str] = []

    def show_claims(name: str, claims: list[Claim]) -> None:
        failed = [claim for claim in claims if not claim.passed]
        done.append(name)
        if not arguments.full:
            advance(len(done), len(names))
        messages.print(f"{Path(name).stem}: {len(claims) - len(failed)} of {len(claims)} claims hold")
        for claim in failed:
            messages.print(f"  FAILS  {claim}", style="red")

    def show_run(elapsed: Quantity, fraction: float, start: Quantity, duration: Quantity) -> None:
        advance(round(float(fraction * duration)), round(float(duration)))

    title = "Seconds of this run" if arguments.full else "Protocols"
    with progress_bar(title, len(names)) as advance:
        results = reproduce(
            names,
            arguments.out,
            target=arguments.target,
            seed=arguments.seed,
            full=arguments.full,
            settings=arguments.set,
            report=show_run if arguments.full else None,
            on_done=show_claims,
        )
    messages.print(f"Wrote {Path(arguments.out) / 'index.html'}")
    all_hold = all(claim.passed for claims in results.values() for claim in claims)
    return 0 if all_hold else 1
