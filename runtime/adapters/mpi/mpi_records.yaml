# What libutrace-mpi.so records. The roles are what `utrace diagnose` goes by.
version: 1
enums:
  phase: {0: issued, 1: started, 2: finished}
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
      - {name: nonblocking, type: uint8, role: match}
      - {name: reduction, type: uint8, enum: reduction, role: match}
      - {name: root, type: int32, role: match}   # Within the communicator; -1 if the call has none.
      - {name: bytes, type: uint64, role: match} # For each rank; 0 where ranks may differ.
  message:
    fields:
      - {name: comm, type: uint64, show: hex, role: group}
      - {name: seq, type: uint64, role: sequence} # Counts the messages from one rank to another.
      - {name: phase, type: uint8, enum: phase, role: phase}
      - {name: direction, type: uint8, enum: direction, role: direction}
      - {name: peer, type: int32, role: peer} # In MPI_COMM_WORLD; -1 for any.
      - {name: tag, type: int32}
      - {name: bytes, type: uint64}
