"""Puts a kernel in front of each c10d operator, where it also sees what DDP and FSDP issue from C++."""

from __future__ import annotations

import ctypes
import functools
import sys
import weakref
from contextlib import suppress
from typing import Any, Callable

import torch
from torch.distributed import ProcessGroup, Work, distributed_c10d

from .._runtime import Site
from . import works
from .operators import NAMES, Operator, call_site
from .records import ANY_RANK, CANCELLED, FAILED, FINISHED, ISSUED, POSTED, RECEIVE, Group, Operation, Recorder

_KEY = torch._C.DispatchKey.BackendSelect
_PYTHON_API = distributed_c10d.__file__


def keep_from_compiler(function: Callable[..., Any]) -> None:
    """Else torch.compile would try to compile the function when it is called between two graphs."""
    with suppress(AttributeError):
        frames = torch._C._dynamo.eval_frame
        skip = frames._FrameAction.SKIP
        frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))


def recorded_devices(process_group: Any) -> set[str]:
    devices = process_group._device_types
    return {device.type for device in devices if process_group._get_backend(device).name() not in ("nccl", "fake")}


class Hook:
    def __init__(self, utrace: ctypes.CDLL, stay_out: Callable[[Exception], None]) -> None:
        self._recorder = Recorder(utrace)
        self._stay_out = stay_out
        self._is_on = True
        self._groups: dict[int, tuple[Group, set[str]] | None] = {}  # By the id of the process group.
        self._kernels = {name: self._kernel(Operator(name)) for name in NAMES if hasattr(torch.ops.c10d, name)}
        works.patch_work()
        for function in (Work.wait, Work.is_completed, Work.get_future, *self._kernels.values()):
            keep_from_compiler(function)
        self.register()

    def register(self) -> None:
        self.library = torch.library.Library("c10d", "IMPL")
        for name, kernel in self._kernels.items():
            self.library.impl(name, kernel, _KEY.name, with_keyset=True)

    def _give_up(self, error: Exception) -> None:
        self._is_on = False
        self._stay_out(error)

    def group(self, process_group: Any) -> tuple[Group, set[str]] | None:
        """With the devices whose operations are recorded. None for a group that torch.distributed did not make."""
        if id(process_group) not in self._groups:
            within = distributed_c10d._world.pg_group_ranks.get(process_group)
            if within is None:
                return None
            name, description = process_group.group_name, process_group.group_desc
            title = f"group {name}" if description in ("", "undefined") else description
            group = self._recorder.declare_group(name, title, sorted(within, key=within.get))
            self._groups[id(process_group)] = group, recorded_devices(process_group)
            weakref.finalize(process_group, self._groups.pop, id(process_group), None)
        return self._groups[id(process_group)]

    def _issue(self, operator: Operator, arguments: tuple[Any, ...], site: Site) -> Operation | None:
        known = self.group(ProcessGroup.unbox(arguments[operator.group_at]))
        try:
            if known is None or operator.device(arguments).type not in known[1]:
                return None
            group = known[0]
            if operator.direction is not None:
                return self._recorder.message(
                    site, group, operator.direction, *operator.message(arguments, group.ranks)
                )
            operation = self._recorder.collective(site, group, operator.collective(arguments, group.ranks))
        except IndexError:  # No tensors, or no such rank. The backend will tell the program.
            return None
        if splits := operator.splits(arguments, len(group.ranks)):
            self._recorder.record_splits(site, operation, *splits)
        return operation

    def _follow_message(
        self, operator: Operator, arguments: tuple[Any, ...], site: Site, operation: Operation, work: Any
    ) -> None:
        peer, tag, size = operator.message(arguments, operation.group.ranks)
        group = operation.group

        def record_sender(work: Any) -> None:
            with suppress(RuntimeError):
                self._recorder.message(site, group, RECEIVE, group.ranks[work._source_rank()], tag, size).record(
                    FINISHED
                )

        works.watch_waits(work, operation, True, record_sender if peer == ANY_RANK else None)

    def _kernel(self, operator: Operator) -> Callable[..., Any]:
        redispatch = operator.overload._handle.redispatch_boxed
        is_message = operator.direction is not None
        # A collective that raises at once has refused its arguments, and takes no place in the group's order.
        can_refuse = not is_message and operator.name != "monitored_barrier_"

        def kernel(keys: Any, *arguments: Any) -> Any:
            operation = None
            try:
                caller = sys._getframe().f_back
                site = call_site(caller)
                if self._is_on and (operation := self._issue(operator, arguments, site)):
                    # Only torch.distributed's functions are known to wait through Python. C++ waits unseen, so
                    # what it issues counts as waited for.
                    is_async = (
                        operator.is_async(arguments) if caller and caller.f_code.co_filename == _PYTHON_API else None
                    )
                    operation.record(POSTED if is_message or is_async else ISSUED)
            except Exception as error:
                self._give_up(error)
            if operation is None or not self._is_on:
                return redispatch(keys.remove(_KEY), *arguments)

            try:
                result = redispatch(keys.remove(_KEY), *arguments)
            except Exception:
                operation.record(CANCELLED if can_refuse else FAILED)
                operation.group.collectives -= can_refuse
                raise
            try:
                boxed = result[-1] if type(result) is tuple else result
                work = None if boxed is None else Work.unbox(boxed)
                if work is None:
                    operation.record(FINISHED)
                elif is_message:
                    self._follow_message(operator, arguments, site, operation, work)
                elif is_async is False:
                    works.watch_waits(work, operation, False)
                else:
                    works.watch_waits(work, operation, bool(is_async))
                    works.watch_future(work, operation)
            except Exception as error:
                self._give_up(error)
            return result

        return kernel


def install(utrace: ctypes.CDLL, stay_out: Callable[[Exception], None]) -> None:
    """The kernels are put in with the first group that is not NCCL's, so a job on NCCL alone pays nothing."""
    hook = functools.cache(lambda: Hook(utrace, stay_out))
    has_failed = False

    def note_group(process_group: Any, is_default: bool) -> None:
        nonlocal has_failed
        try:
            if has_failed or not isinstance(process_group, ProcessGroup):
                return
            if is_default:
                utrace.UtraceSetIdentity(b"rank", b"%d" % process_group.rank())
                utrace.UtraceSetIdentity(b"world_size", b"%d" % process_group.size())
            if recorded_devices(process_group):
                hook()
        except Exception as error:
            has_failed = True
            stay_out(error)

    make_group = distributed_c10d._new_process_group_helper

    @functools.wraps(make_group)
    def make_and_note_group(*arguments: Any, **keywords: Any) -> Any:
        is_default = not distributed_c10d.is_initialized()
        made = make_group(*arguments, **keywords)
        note_group(made[0] if type(made) is tuple else made, is_default)
        return made

    for process_group in list(distributed_c10d._world.pg_map):
        note_group(process_group, process_group is distributed_c10d._world.default_pg)
    distributed_c10d._new_process_group_helper = make_and_note_group
