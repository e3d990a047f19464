"""What the arguments of each c10d operator say of the operation."""

from __future__ import annotations

from collections.abc import Sequence
from types import CodeType, FrameType
from typing import Any

import torch
from torch.distributed import ReduceOp

from .._runtime import Site
from ..recording import site_of
from .records import ANY_RANK, RECEIVE, SEND

# Each collective's name in torch.distributed, and the argument whose size must be the same on all members.
_COLLECTIVES = {
    "allreduce_": ("all_reduce", 0),
    "allreduce_coalesced_": ("all_reduce_coalesced", 0),
    "broadcast_": ("broadcast", 0),
    "reduce_": ("reduce", 0),
    "allgather_": ("all_gather", 0),
    "_allgather_base_": ("all_gather_into_tensor", 0),
    "allgather_coalesced_": ("all_gather_coalesced", 0),
    "allgather_into_tensor_coalesced_": ("all_gather_into_tensor_coalesced", 0),
    "reduce_scatter_": ("reduce_scatter", 1),
    "_reduce_scatter_base_": ("reduce_scatter_tensor", 1),
    "reduce_scatter_tensor_coalesced_": ("reduce_scatter_tensor_coalesced", 1),
    "gather_": ("gather", 1),
    "scatter_": ("scatter", 0),
    "alltoall_": ("all_to_all", None),
    "alltoall_base_": ("all_to_all_single", None),
    "barrier": ("barrier", None),
    "monitored_barrier_": ("monitored_barrier", None),
}
_MESSAGES = {"send": SEND, "recv_": RECEIVE, "recv_any_source_": RECEIVE}
NAMES = [*_COLLECTIVES, *_MESSAGES]

# PyTorch, and the modules whose decorators it wraps its functions in.
_NOT_THE_PROGRAM = {"torch", "contextlib", "typing_extensions", "warnings"}
# By the id of a code object, which the values keep alive: whether it is PyTorch's, and its sites by instruction.
_codes: dict[int, tuple[bool, dict[int, Site], CodeType]] = {}


def call_site(frame: FrameType | None) -> Site:
    """The innermost line that is not PyTorch's own."""
    while frame is not None:
        code = frame.f_code
        known = _codes.get(id(code))
        if known is None:
            package = str(frame.f_globals.get("__name__")).partition(".")[0]
            is_torch = package in _NOT_THE_PROGRAM or code.co_filename.startswith("<eval_with_key>")
            known = _codes[id(code)] = is_torch, {}, code
        if not known[0]:
            return known[1].get(frame.f_lasti) or known[1].setdefault(frame.f_lasti, site_of(frame))
        frame = frame.f_back
    return Site("", 0, "")


def tensors_in(argument: Any) -> Sequence[Any]:
    """Of a tensor, a list of them, or a list of lists."""
    if type(argument) is not list:
        return (argument,)
    return (
        [tensor for tensors in argument for tensor in tensors] if argument and type(argument[0]) is list else argument
    )


class Operator:
    """Knows where the operator has its arguments. Trailing ones that have their default values are not passed."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.overload = getattr(torch.ops.c10d, name).default
        places = {argument.name: index for index, argument in enumerate(self.overload._schema.arguments)}
        self.group_at = places["process_group"]
        self._tensors_at = 1 if name == "gather_" else 0
        self._async_at = places.get("async_op")
        self._root_at = places.get("root_rank")
        self._reduction_at = places.get("reduce_op")
        self.direction = _MESSAGES.get(name)
        self._call, self._sized_at = _COLLECTIVES.get(name, ("", None))
        if self.direction is not None:
            self._peer_at = None if name == "recv_any_source_" else places["dst" if name == "send" else "src"]
            self._tag_at = places["tag"]
        if name == "alltoall_base_":
            self._splits_at = places["input_split_sizes"], places["output_split_sizes"]

    def device(self, arguments: Sequence[Any]) -> Any:
        return tensors_in(arguments[self._tensors_at])[0].device

    def is_async(self, arguments: Sequence[Any]) -> bool | None:
        """None if this PyTorch does not tell its operators."""
        if self._async_at is None:
            return None
        return self._async_at >= len(arguments) or bool(arguments[self._async_at])

    def collective(self, arguments: Sequence[Any], ranks: Sequence[int]) -> tuple[object, ...]:
        """The details for Recorder.collective."""
        root = -1 if self._root_at is None else ranks[arguments[self._root_at]]
        reduction = "" if self._reduction_at is None else _reduction(arguments[self._reduction_at])
        if self._sized_at is None:
            return self._call, 0, None, root, reduction, ()
        tensors = tensors_in(arguments[self._sized_at])
        first = tensors[0]
        elements = first.numel() if len(tensors) == 1 else sum(tensor.numel() for tensor in tensors)
        return self._call, elements, first.dtype, root, reduction, first.shape

    def message(self, arguments: Sequence[Any], ranks: Sequence[int]) -> tuple[int, int, int]:
        """The peer, the tag and the size."""
        peer = ANY_RANK if self._peer_at is None else ranks[arguments[self._peer_at]]
        return peer, arguments[self._tag_at], sum(tensor.nbytes for tensor in arguments[0])

    def splits(self, arguments: Sequence[Any], size: int) -> list[list[int]] | None:
        """Of an all-to-all, the bytes that go to each member, and those that come from each."""
        if self.name == "alltoall_":
            return [[tensor.nbytes for tensor in tensors] for tensors in (arguments[1], arguments[0])]
        if self.name != "alltoall_base_":
            return None
        return [
            [rows * tensor.nbytes // (sum(arguments[at]) or 1) for rows in arguments[at]]
            or [tensor.nbytes // size] * size
            for tensor, at in zip((arguments[1], arguments[0]), self._splits_at)
        ]


_REDUCTIONS: dict[int, str] = {int(value): name.lower() for name, value in ReduceOp.RedOpType.__members__.items()}


def _reduction(boxed: Any) -> str:
    return _REDUCTIONS[int(boxed.op())]
