# Every key and form of schema version 1. Later releases must read it alike.
version: 1
x-owner: the driver team
header: &header
  - {name: comm, type: u32, role: group}
  - {name: seq, type: uint64_t, role: sequence}
address: &address {type: UINT64, show: hex}
enums:
  phase: [issued, started, finished]
  error: {ok: 0, again: -11, lost: 0x8000_0001}
  access: {0: none, 0b1: read, 0o2: write, 3: both}
structs:
  collective:
    fields:
      - *header
      - {name: phase, type: uint8, enum: phase, role: phase}
      - {name: shape, type: shape, count: 2, role: match}
      - {<<: *address, name: buffer}
      - {name: result, type: int32, enum: error}
      - {name: elapsed, type: float64, unit: "µs"}
  shape:
    layout: packed
    fields:
      - {name: rank, type: int8}
      - {name: extent, type: uint16}
  transfer:
    size: 32
    fields:
      - {name: peer, type: int16, offset: 2, role: peer}
      - {name: way, type: uint8, offset: 0, role: direction, enum: {0: send, 1: receive}}
      - {name: word, type: uint32, offset: 8, show: bin, flags: access}
      - {name: high, type: uint16, offset: 10, overlaps: true}
      - {name: tag, type: char, count: 4, offset: 12}
      - {name: ratio, type: float32, offset: 16}
  legacy:
    label: "old record"
    replaces: 0x12345678
    layout: auto
    fields:
      - {name: pad, type: char}
      - {name: pad_2, label: pad, type: int64}
      - {name: !!binary /w==, type: uint8, show: char}
objects:
  comm: [collective, transfer]
  "stream*": {3: transfer}
  old: legacy
