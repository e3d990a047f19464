# What libnccl-profiler-utrace.so records. Ranks are those within the communicator.
version: 1
enums:
  phase: {0: issued, 1: started, 2: finished, 9: queued}
  direction: {0: send, 1: receive}
structs:
  nccl_collective:
    fields:
      - {name: comm, type: uint64, show: hex, role: group}
      - {name: seq, type: uint64, role: sequence}
      - {name: rank, type: int32, role: rank}
      - {name: phase, type: uint8, enum: phase, role: phase}
      - {name: call, type: char, count: 15, role: match}
      - {name: root, type: int32, role: match}
      - {name: count, type: uint64, role: match}
      - {name: type, type: char, count: 16, role: match}
  nccl_message:
    fields:
      - {name: comm, type: uint64, show: hex, role: group}
      - {name: seq, type: uint64, role: sequence} # Counts the messages from one rank to another.
      - {name: rank, type: int32, role: rank}
      - {name: phase, type: uint8, enum: phase, role: phase}
      - {name: direction, type: uint8, enum: direction, role: direction}
      - {name: peer, type: int32, role: peer}
      - {name: bytes, type: uint64, role: match}
