"""Keep one run of a user's Brian2 script apart from the next, and from those in other processes."""

import gc
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from brian2 import BrianObject, get_device, prefs
from brian2.devices.device import Device, RuntimeDevice

from reverie_brian.engine.build.cache import taking_turns
from reverie_brian.engine.internals import select_device


@contextmanager
def own_brian() -> Iterator[None]:
    """Afterwards the device, its dt and the preferences are as they were, and standalone devices are unused.

    Meanwhile a standalone build goes to a scratch folder or, if it names a folder, has that to itself.
    Two builds in one folder would each read the other's results.
    """
    first, preferences, activate = get_device(), dict(prefs), Device.activate
    options, dt = {"build_on_run": first.build_on_run, **first.build_options}, first.defaultclock.dt
    used: list[Device] = []
    held: set[Path] = set()
    alive = set(BrianObject.__instances__())

    def watch(device: Device) -> None:
        if isinstance(device, RuntimeDevice) or device in used:
            return
        build = device.build

        def build_apart(directory: str | None = None, *arguments: object, **more: object) -> object:
            if directory is None:
                directory = stack.enter_context(TemporaryDirectory())
            elif (folder := Path(directory).resolve()) not in held:
                folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(taking_turns(folder / "sweep"))
                held.add(folder)
            return build(directory, *arguments, **more)

        used.append(device)
        stack.enter_context(patch.object(device, "build", build_apart))

    def activate_watched(device: Device, *arguments: object, **more: object) -> None:
        watch(device)
        activate(device, *arguments, **more)

    try:
        with ExitStack() as stack, patch.object(Device, "activate", activate_watched):
            watch(first)
            yield
    finally:
        for device in used:
            device.reinit()
        select_device(first, **options)
        first.defaultclock.dt = dt
        prefs.update(preferences)
        if not alive.issuperset(BrianObject.__instances__()):
            gc.collect()  # or Brian2 would find this run's objects, and give the next run's other names
