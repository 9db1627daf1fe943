from argparse import Namespace

from reverie_brian.engine.build.cache import cache_directory
from reverie_brian.engine.build.doctor import check_targets
from reverie_brian.report.results import versions


def run(arguments: Namespace) -> None:
    print(", ".join(f"{name} {version}" for name, version in versions().items()))
    print(f"Build cache: {cache_directory()}")
    for target, works, detail in check_targets():
        print(f"{target:6} {'works' if works else 'does not work':14} {detail}", flush=True)
