"""Make `reverie_cpp` and `reverie_cuda` known to Brian2's `set_device`."""

from typing import Any

from brian2.devices.device import Device, _do_set_device, all_devices

from reverie_brian.engine.standalone import ReverieCppDevice


class _CudaOnDemand(Device):
    """Holds the name until it is used, so that brian2cuda is not imported by everyone."""

    def activate(self, build_on_run: bool = True, **options: Any) -> None:
        from reverie_brian.engine.cuda_standalone import ReverieCudaDevice

        all_devices["reverie_cuda"] = ReverieCudaDevice()
        _do_set_device("reverie_cuda", build_on_run, **options)


all_devices["reverie_cpp"] = ReverieCppDevice()
all_devices["reverie_cuda"] = _CudaOnDemand()
