"""Writes hiprofiler trace files for tests and benchmarks. A message is a list of (field number, value)."""
import hashlib
import struct

PRINT, SCHED_SWITCH, SCHED_WAKEUP, CPU_FREQUENCY = 1109, 2417, 2420, 2003


def varint(value):
    value &= 2**64 - 1
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes(encoded) + bytes([value])


def encode(fields):
    """Bytes in place of a message stand as they are, which lets a test plant damage."""
    if isinstance(fields, bytes):
        return fields
    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts.append(varint(number << 3) + varint(value))
        else:
            content = value.encode() if isinstance(value, str) else encode(value)
            parts.append(varint(number << 3 | 2) + varint(len(content)) + content)
    return b"".join(parts)


def numbered(*values):
    """Fields 1, 2, 3... As in proto3, zero and empty values are left out."""
    return [(number, value) for number, value in enumerate(values, 1) if value]


def event(time_ns, kind, body, pid=7, comm="task", tgid=0, flags=0, preempt=0):
    return numbered(time_ns, tgid, comm) + [(50, numbered(0, flags, preempt, pid)), (kind, body)]


def mark(time_ns, text, **origin):
    return event(time_ns, PRINT, numbered(0, text), **origin)


def batch(cpu, events, overwritten=0):
    return (2, numbered(cpu) + [(2, one) for one in events] + numbered(0, 0, overwritten))


def stats(phase, read_events, clock="boot", overrun=0):
    cpus = [(2, numbered(cpu, 0, overrun) + [(9, count)]) for cpu, count in enumerate(read_events)]
    return (1, numbered(phase) + cpus + [(3, clock)])


def symbol(address, name):
    return (5, numbered(address, name))


def record(result, plugin="ftrace-plugin"):
    envelope = encode([(1, plugin), (3, result), (5, 1)])
    return struct.pack("<I", len(envelope)) + envelope


def header(length, records, digest, content=0, clocks=(0,) * 6):
    fields = struct.pack("<8sQII32sI6Q", b"OHOSPROF", 1024 + length, 0x10000, 2 * records, digest, content, *clocks)
    return fields.ljust(1024, b"\0")


def section(records, **later_fields):
    body = b"".join(records)
    return header(len(body), len(records), hashlib.sha256(body).digest(), **later_fields) + body


def trace(*results, **later_fields):
    return section([record(result) for result in results], **later_fields)
