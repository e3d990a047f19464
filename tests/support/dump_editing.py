"""Writes dumps from the blocks that stranger.py reads, so that tests can change them first."""
import struct
from dataclasses import replace

import lz4.block
import stranger
import xxhash


def encode(blocks, version=1):
    data = []
    for index, block in enumerate(blocks):
        stored = lz4.block.compress(block.content, store_size=False)
        header = stranger.DUMP_MAGIC + struct.pack("<2HIQ2I", version, block.kind, index, block.dump_id, len(block.content), len(stored))
        header += struct.pack("<2Q3I", block.lane_id, block.first, block.count, 0, xxhash.xxh32_intdigest(stored))
        data += header, struct.pack("<I", xxhash.xxh32_intdigest(header)), stored
    return b"".join(data)


def entry(kind, entry_id, body):
    return struct.pack("<3I", len(body), kind, entry_id) + body + bytes(-len(body) % 4)


def with_entries(blocks, change):
    """Puts each entry's body through change(kind, body), and drops the entry if that gives None."""

    def rewrite(content):
        changed = ((kind, entry_id, change(kind, body)) for kind, entry_id, body in stranger.entries(content))
        return b"".join(entry(*parts) for parts in changed if parts[2] is not None)

    return [replace(block, content=rewrite(block.content)) if block.kind == 1 else block for block in blocks]


def patched(data, offset, code, value):
    return data[:offset] + struct.pack("<" + code, value) + data[offset + struct.calcsize(code) :]
