# Written by `utrace schema import libdriver.so hw_cqe`.
version: 1
enums:
  hw_status: {0: HW_OK, 1: HW_RETRY, 2: HW_FAULT}
structs:
  hw_cqe:
    c_type: "struct hw_cqe"
    fields:
    - {name: fence, type: uint64}
    - {name: valid, type: uint32, bits: 1}
    - {name: queue, type: uint32, bits: 7}
    - {name: status, type: uint32, bits: 2, enum: hw_status}
    - {name: credits, type: int32, bits: 6}
    - {name: callback, type: uint64, show: symbol}
