"""Memory on the GPU, through the few functions that every generated library has."""

import ctypes
import weakref

import numpy as np

from reverie_brian.errors import TargetError

_OUT_OF_MEMORY = 2
_NO_GPU = (34, 35, 100)  # a stub for a driver, too old a driver, no device


class Card:
    def __init__(self, library: ctypes.CDLL) -> None:
        pointer, count = ctypes.c_void_p, ctypes.c_int64
        library.allocate.argtypes = [pointer, count]
        library.release.argtypes = [pointer]
        library.copy.argtypes = [pointer, pointer, count]
        library.describe.restype = ctypes.c_char_p
        self.library, self.allocated = library, 0

    def check(self, status: int) -> None:
        if not status:
            return
        cause = self.library.describe(status).decode()
        if status in _NO_GPU:
            raise TargetError(f"The cuda target needs an NVIDIA GPU and its driver ({cause}). Try 'cpp'.")
        if status == _OUT_OF_MEMORY:
            raise TargetError(f"The GPU ran out of memory after {self.allocated / 1e9:.2f} GB of this model.")
        raise TargetError(f"CUDA failed: {cause}.")


class Buffer:
    """Room on the GPU, which is freed with this object."""

    def __init__(self, card: Card, size: int) -> None:
        address = ctypes.c_void_p()
        card.check(card.library.allocate(ctypes.byref(address), max(size, 8)))
        card.allocated += size
        self.card, self.size, self.address = card, size, address.value or 0
        weakref.finalize(self, card.library.release, self.address).atexit = False

    def write(self, array: np.ndarray) -> None:
        self.card.check(self.card.library.copy(self.address, array.ctypes.data, array.nbytes))

    def read(self, into: np.ndarray) -> None:
        self.card.check(self.card.library.copy(into.ctypes.data, self.address, into.nbytes))
