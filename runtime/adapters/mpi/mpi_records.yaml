# What libutrace-mpi.so records. docs/operations.md explains the roles and the phases.
version: 1
enums:
  phase:
    {0: issued, 1: started, 2: finished, 3: failed, 4: posted, 5: waiting, 6: waiting_any, 7: polling,
     8: cancelled, 9: queued, 10: entered, 11: left}
  direction: {0: send, 1: receive}
  call:
    0: barrier
    1: bcast
    2: reduce
    3: allreduce
    4: gather
    5: gatherv
    6: scatter
    7: scatterv
    8: allgather
    9: allgatherv
    10: alltoall
    11: alltoallv
    12: alltoallw
    13: reduce_scatter
    14: reduce_scatter_block
    15: scan
    16: exscan
    17: new_communicator
    18: finalize
    19: neighbor_allgather
    20: neighbor_allgatherv
    21: neighbor_alltoall
    22: neighbor_alltoallv
    23: neighbor_alltoallw
    24: new_window
    25: win_fence
    26: win_free
    27: file_open
    28: file_close
    29: file_read
    30: file_write
    31: file_control
    32: spawn
    33: connect
    # These are only ever entered and left.
    34: win_sync
    35: disconnect
    36: message
    37: wait
  reduction:
    {0: none, 1: max, 2: min, 3: sum, 4: prod, 5: land, 6: band, 7: lor, 8: bor, 9: lxor, 10: bxor,
     11: maxloc, 12: minloc, 13: user}
structs:
  collective:
    fields:
      - {name: comm, type: uint64, show: hex, role: group}
      - {name: seq, type: uint64, role: sequence}
      - {name: phase, type: uint8, enum: phase, role: phase}
      - {name: call, type: uint8, enum: call, role: match}
      - {name: nonblocking, type: uint8, role: match} # 2 if it is persistent.
      - {name: reduction, type: uint8, enum: reduction, role: match}
      - {name: root, type: int32, role: match}   # Within the communicator; -1 if the call has none.
      - {name: bytes, type: uint64, role: match} # For each rank, or for all; 0 where ranks may differ.
  message:
    fields:
      - {name: comm, type: uint64, show: hex, role: group}
      - {name: seq, type: uint64, role: sequence}
      - {name: phase, type: uint8, enum: phase, role: phase}
      - {name: direction, type: uint8, enum: direction, role: direction}
      - {name: peer, type: int32, role: peer} # In MPI_COMM_WORLD; -1 for any.
      - {name: tag, type: int32, role: tag}   # -1 for any.
      - {name: bytes, type: uint64}           # A receive may offer more than is sent.
  sizes:
    fields:
      - {name: comm, type: uint64, show: hex, role: group}
      - {name: seq, type: uint64, role: sequence}
      - {name: peer, type: int32, count: 8, role: peer}
      - {name: sent, type: uint64, count: 8, role: sent}
      - {name: received, type: uint64, count: 8, role: received}
