"""The records of groups, collectives and messages, as docs/operations.md asks for them."""

from __future__ import annotations

import ctypes
import hashlib
import struct
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import count

from .._runtime import SHOW_HEX, Field, Site, create_object, describe, encode, packing

_PHASES = ("issued", "started", "finished", "failed", "posted", "waiting", "waiting_any", "polling", "cancelled")
ISSUED, _, FINISHED, FAILED, POSTED, WAITING, _, POLLING, CANCELLED = range(len(_PHASES))
SEND, RECEIVE = 0, 1
ANY_RANK = -1

_GROUP = Field("group", "Q", "group", SHOW_HEX)
_SEQUENCE = Field("seq", "Q", "sequence")
_HEAD = [_GROUP, _SEQUENCE, Field("phase", "B", "phase", value_names=_PHASES)]
_COLLECTIVE = [
    Field("call", "s", "match"),
    Field("count", "Q", "match"),
    Field("dtype", "s", "match"),
    Field("root", "i", "match"),
    Field("reduction", "s", "match"),
    Field("shape", "s"),
]
_MESSAGE = [
    Field("direction", "B", "direction", value_names=("send", "receive")),
    Field("peer", "i", "peer"),
    Field("tag", "q", "tag"),
    Field("bytes", "Q"),
]
_SPLIT = [_GROUP, _SEQUENCE, Field("peer", "i", "peer"), Field("sent", "Q", "sent"), Field("received", "Q", "received")]
_pack_head = struct.Struct(packing(_HEAD)).pack


def _pack(fields: Sequence[Field], values: Iterable[int | str]) -> bytes:
    packed = [encode(value) if isinstance(value, str) else value for value in values]
    numbers = [len(value) if isinstance(value, bytes) else value for value in packed]
    return struct.pack(packing(fields), *numbers) + b"".join(value for value in packed if isinstance(value, bytes))


class Group:
    """A process group. `ranks` are its members' ranks in the job, in the order of their ranks within it."""

    def __init__(self, name: str, ranks: Sequence[int]) -> None:
        self.ranks = ranks
        # A name is used again after destroy_process_group, perhaps for other members.
        self.number = int.from_bytes(hashlib.blake2b(encode(f"{name} {list(ranks)}"), digest_size=8).digest(), "big")
        self.collectives = 0
        self.messages: dict[tuple[int, int, int], Iterator[int]] = defaultdict(count)


class Operation:
    """A collective or a message that has been issued. All its records have the call site of its issue."""

    __slots__ = ("_recorder", "_kind", "_details", "group", "sequence", "has_ended", "_first_poll", "_next_poll")

    def __init__(self, recorder: Recorder, kind: ctypes.c_void_p, group: Group, sequence: int, details: bytes) -> None:
        self._recorder, self._kind, self.group, self.sequence, self._details = recorder, kind, group, sequence, details
        self.has_ended = False
        self._first_poll = self._next_poll = 0.0

    def record(self, phase: int) -> None:
        if not self.has_ended:
            self.has_ended = phase == FINISHED
            record = _pack_head(self.group.number, self.sequence, phase) + self._details
            self._recorder.submit(self._recorder.operations, self._kind, record, len(record))

    def record_poll(self) -> None:
        now = time.monotonic()
        if now >= self._next_poll:
            self._first_poll = self._first_poll or now
            self._next_poll = now + max(0.01, (now - self._first_poll) / 2)
            self.record(POLLING)


class Recorder:
    def __init__(self, utrace: ctypes.CDLL) -> None:
        self._utrace = utrace
        self.submit = utrace.UtraceSubmitKind
        self.operations = create_object(utrace, "torch", 4096, 112)
        self._splits = create_object(utrace, "torch_splits", 16384, 40)
        self._groups: dict[int, Group] = {}
        self._kind = lru_cache(maxsize=4096)(self._describe)
        self._details = lru_cache(maxsize=4096)(self._pack_collective)

    def _describe(self, name: str, site: Site) -> ctypes.c_void_p:
        fields = {"torch_collective": _HEAD + _COLLECTIVE, "torch_message": _HEAD + _MESSAGE, "torch_split": _SPLIT}
        return describe(self._utrace, name, fields[name], site)

    def declare_group(self, name: str, description: str, ranks: Sequence[int]) -> Group:
        group = Group(name, ranks)
        members = (ctypes.c_uint32 * len(ranks))(*ranks)
        self._utrace.UtraceDeclareGroup(group.number, encode(description)[:63], members, len(ranks))
        return self._groups.setdefault(group.number, group)

    @staticmethod
    def _pack_collective(
        call: str, elements: int, dtype: object, root: int, reduction: str, shape: Sequence[int]
    ) -> bytes:
        type_name = str(dtype or "").removeprefix("torch.")
        return _pack(_COLLECTIVE, (call, elements, type_name, root, reduction, "x".join(map(str, shape))))

    def collective(self, site: Site, group: Group, details: tuple[object, ...]) -> Operation:
        """`details` are the arguments of _pack_collective."""
        group.collectives += 1
        return Operation(
            self, self._kind("torch_collective", site), group, group.collectives - 1, self._details(*details)
        )

    def message(self, site: Site, group: Group, direction: int, peer: int, tag: int, size: int) -> Operation:
        sequence = next(group.messages[direction, peer, tag if peer != ANY_RANK else 0])
        details = _pack(_MESSAGE, (direction, peer, tag, size))
        return Operation(self, self._kind("torch_message", site), group, sequence, details)

    def record_splits(self, site: Site, operation: Operation, sent: Iterable[int], received: Iterable[int]) -> None:
        kind = self._kind("torch_split", site)
        for sizes in zip(operation.group.ranks, sent, received):
            record = _pack(_SPLIT, (operation.group.number, operation.sequence, *sizes))
            self.submit(self._splits, kind, record, len(record))
