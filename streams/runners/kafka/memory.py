"""Tunes the memory of a process that works through batches for a long time."""

import ctypes
import gc
import platform

_OBJECTS_BETWEEN_COLLECTIONS = 100_000
# glibc's numbers for two settings of `mallopt`.
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def tune_for_batches() -> None:
    """Collect garbage seldom, and keep one batch's freed memory for the next."""
    # Batches make many objects and few cycles, so the collector would search in vain.
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Fresh pages from the system cost more than the arithmetic that is done on them.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, 128 << 20)
        ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, 32 << 20)
