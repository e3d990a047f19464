"""Sees operations end: through the future of their `Work`, or when the program waits for it."""

from __future__ import annotations

import atexit
import time
from typing import Any, Callable

from torch.distributed import Work

from .records import FAILED, FINISHED, WAITING, Operation

_WATCHED_MAX = 1024  # Each keeps its tensors alive.

# By the id of the work, which the value keeps alive so that the program is handed the same object. The last
# member is called when a wait has ended well.
_watched: dict[int, tuple[Any, Operation, bool, Callable[[Any], None] | None]] = {}
_with_callbacks: dict[Operation, Any] = {}
_get_future = Work.get_future


def watch_waits(work: Any, operation: Operation, is_posted: bool, then: Callable[[Any], None] | None = None) -> None:
    if len(_watched) >= _WATCHED_MAX:
        _watched.pop(next(iter(_watched)), None)
    _watched[id(work)] = work, operation, is_posted, then


def watch_future(work: Any, operation: Operation) -> bool:
    """False if the backend has no future for this work."""
    try:
        future = _get_future(work)
    except RuntimeError:
        return False
    key = id(work)

    # A timeout completes the future too, with an exception.
    def record_end(future: Any) -> None:
        try:
            future.value()
        except Exception:
            operation.record(FAILED)
        else:
            operation.record(FINISHED)
        operation.has_ended = True
        if key in _watched and _watched.get(key, (None, None))[1] is operation:
            _watched.pop(key, None)
        _with_callbacks.pop(operation, None)

    _with_callbacks[operation] = future
    future.add_done_callback(record_end)
    return True


def _let_callbacks_run() -> None:
    """A backend's thread that asks for the GIL while Python is shutting down aborts the process."""
    for _ in range(1000):
        if not any(future.done() for future in list(_with_callbacks.values())):
            break
        time.sleep(0.001)
    time.sleep(0.001)


def patch_work() -> None:
    plain_wait, plain_is_completed = Work.wait, Work.is_completed

    def wait(work: Any, *arguments: Any, **keywords: Any) -> Any:
        watched = _watched.pop(id(work), None)
        if watched is None:
            return plain_wait(work, *arguments, **keywords)
        _, operation, is_posted, then = watched
        if is_posted:
            operation.record(WAITING)
        try:
            has_finished = plain_wait(work, *arguments, **keywords)
        except Exception:
            operation.record(FAILED)
            raise
        operation.record(FAILED if has_finished is False else FINISHED)
        if then and has_finished is not False:
            then(work)
        return has_finished

    def is_completed(work: Any) -> Any:
        result = plain_is_completed(work)
        if not result and (watched := _watched.get(id(work))):
            watched[1].record_poll()
        return result

    # Whoever takes the future will wait for it where we cannot see.
    def get_future(work: Any) -> Any:
        future = _get_future(work)
        if watched := _watched.get(id(work)):
            watched[1].record(WAITING)
        return future

    for function in (wait, is_completed, get_future):
        function.__doc__ = getattr(Work, function.__name__).__doc__
        setattr(Work, function.__name__, function)
    atexit.register(_let_callbacks_run)
