# The layouts of tests/formats/dump-1.utrace and ring-1.ring that the macros cannot declare.
version: 1
enums:
  opcode: {0: nop, 1: launch, 2: copy}
  error: {ok: 0, again: -11}
  access: {0: none, 1: read, 2: write, 0x30: cached}
structs:
  point:
    fields:
      - {name: x, type: int8}
      - {name: y, type: uint16, show: hex}
  box:
    fields:
      - {name: corners, type: point, count: 2}
      - {name: depth, type: float32, unit: mm}
  task:
    fields:
      - {name: op, type: uint8, enum: opcode}
      - {name: box, type: box}
      - {name: result, type: int32, enum: error}
      - {name: access, type: uint16, count: 3, show: hex, flags: access}
      - {name: elapsed, type: float64, unit: ms}
  collective:
    size: 24
    fields:
      - {name: seq, type: uint64, offset: 8, role: sequence}
      - {name: comm, type: uint32, offset: 0, role: group}
      - {name: phase, type: uint8, role: phase, enum: [issued, started, finished]}
      - {name: way, type: uint8, role: direction}
      - {name: peer, type: int16, role: peer}
      - {name: count, type: uint32, offset: 16, role: match}
      - {name: low, type: uint8, offset: 16, overlaps: true}
