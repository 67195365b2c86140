"""Has the C library reuse the memory of one block's arrays for the next."""

import ctypes
import platform
from functools import cache

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from <malloc.h>


@cache
def reuse_freed_memory() -> None:
    """By default glibc hands large arrays back to the system, and pays a page fault for every 4 KB of the next.

    The setting lasts for the process, which may then keep up to 256 MB that it has freed.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)
