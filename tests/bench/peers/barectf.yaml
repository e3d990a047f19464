# The record of task_record.h, for barectf. Like a utrace record it has a time and a thread id.
--- !<tag:barectf.org,2020/3/config>
trace:
  type:
    $include: [stdint.yaml]
    native-byte-order: little-endian
    clock-types:
      default:
        frequency: 1000000000
        origin-is-unix-epoch: true
        $c-type: uint64_t
    data-stream-types:
      default:
        $is-default: true
        $default-clock-type-name: default
        packet-context-field-type-extra-members:
          - tid: uint32
        event-record-types:
          task:
            payload-field-type:
              class: structure
              members:
                - id: uint64
                - address: {field-type: {$inherit: uint64, preferred-display-base: hexadecimal}}
                - size: uint32
                - queue: uint32
                - status: int32
                - flags: {field-type: {$inherit: uint16, preferred-display-base: binary}}
                - opcode: uint8
                - device: uint8
                - kernel: {field-type: {class: string}}
