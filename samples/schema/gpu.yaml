# The records of a small GPU driver. `utrace schema gen gpu.yaml -o gpu.h` makes the header that driver.c uses.
version: 1
enums:
  opcode: {0: nop, 1: launch, 2: copy}
structs:
  dim3:
    fields:
      - {name: x, type: uint16}
      - {name: y, type: uint16}
      - {name: z, type: uint16}
  task:
    fields:
      - {name: id, type: uint64}
      - {name: op, type: uint8, enum: opcode}
      - {name: grid, type: dim3}
      - {name: address, type: uint64, show: hex}
      - {name: kernel, type: char, count: 24}
  completion:
    layout: packed # As the device writes it.
    fields:
      - name: id
        type: uint64
      - name: status
        type: uint8
        show: hex
        flags: {0x1: done, 0x2: retried, 0x4: fault}
      - name: elapsed
        type: float32
        unit: ms
