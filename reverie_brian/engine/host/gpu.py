"""Which GPU this process may use."""

import ctypes
import os
from dataclasses import dataclass
from functools import cache

_DRIVER = "nvcuda.dll" if os.name == "nt" else "libcuda.so.1"
_MAJOR, _MINOR = 75, 76  # the driver's numbers for the two parts of a compute capability


@dataclass(frozen=True)
class Gpu:
    name: str
    architecture: str  # such as sm_90


@cache
def visible_gpu() -> Gpu | None:
    """The GPU that generated code would run on. Unlike nvidia-smi, the driver heeds CUDA_VISIBLE_DEVICES."""
    try:
        driver = ctypes.CDLL(_DRIVER)
    except OSError:
        return None
    device = ctypes.c_int()
    if driver.cuInit(0) or driver.cuDeviceGet(ctypes.byref(device), 0):  # each returns an error's number
        return None
    name = ctypes.create_string_buffer(256)
    major, minor = ctypes.c_int(), ctypes.c_int()
    driver.cuDeviceGetName(name, len(name), device)
    driver.cuDeviceGetAttribute(ctypes.byref(major), _MAJOR, device)
    driver.cuDeviceGetAttribute(ctypes.byref(minor), _MINOR, device)
    return Gpu(name.value.decode(), f"sm_{major.value}{minor.value}")
