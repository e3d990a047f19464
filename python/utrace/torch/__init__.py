"""Importing this records the collectives and messages of torch.distributed, on backends other than NCCL.

`utrace run` imports it into each Python that imports torch. NCCL has a plug-in, since its work ends on the GPU.
"""

from __future__ import annotations

import sys

import torch

from .._runtime import library

_has_spoken = False


def _stay_out(error: Exception) -> None:
    global _has_spoken
    if not _has_spoken:
        version = getattr(torch, "__version__", "of no version")
        print(f"utrace: cannot record the collectives of PyTorch {version}: {error!r}", file=sys.stderr)
    _has_spoken = True


def _start() -> None:
    try:
        utrace = library()
        if utrace and torch.distributed.is_available():
            from .hook import install

            install(utrace, _stay_out)
    except Exception as error:  # The hook stands on PyTorch's private names, and the job must go on.
        _stay_out(error)


_start()
