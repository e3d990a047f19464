"""Finds utrace's shared libraries."""

from __future__ import annotations

import ctypes
import os
from contextlib import suppress

_PACKAGE = os.path.dirname(os.path.abspath(__file__))


class LibraryNotFoundError(OSError):
    """One of utrace's shared libraries could not be loaded."""


def load(soname: str, loader: type[ctypes.CDLL] = ctypes.CDLL) -> ctypes.CDLL:
    """The copy that the process already has, else that of the package's own prefix, else the loader's."""
    # A second copy of libutrace would give the process a second ring.
    with suppress(OSError):
        return loader(soname, mode=os.RTLD_NOLOAD)
    # The way from this folder to the libraries. `make install` rewrites it.
    with open(os.path.join(_PACKAGE, "libdir.txt"), encoding="utf-8") as file:
        libdir = os.path.normpath(os.path.join(_PACKAGE, file.read().strip()))
    own = os.path.join(libdir, soname)
    try:
        return loader(own if os.path.exists(own) else soname)
    except OSError as error:
        raise LibraryNotFoundError(
            f"{error}. This package needs utrace's C libraries, and looked in {libdir} and on the loader's path. "
            "Build them from utrace's source with `./bootstrap demo && make -C build install`, then run "
            "`ldconfig` or put their folder in LD_LIBRARY_PATH."
        ) from None
