"""Structs imported from DWARF decode to what the compiler reads from the same bytes."""

import random
import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "support"))
from compiled import ROUNDS, UTRACE, compile_text, decode, in_empty_folder, installed, link_and_run, run

WARNINGS = ["-Wall", "-Wextra", "-Werror", "-Wno-packed-bitfield-compat", "-Wno-unknown-warning-option"]
INTEGERS = {"signed char": 8, "uint8_t": 8, "short": 16, "uint16_t": 16, "int": 32, "unsigned": 32, "long": 64,
            "handle_t": 64, "volatile int32_t": 32}
ENUMS = {"OFF": 0, "ON": 1, "AUTO": 3, "LOW": -2, "LEVEL": 0, "HIGH": 1}
COMMON = """#include <stdbool.h>
    #include <stdint.h>
    typedef unsigned long handle_t;
    enum mode { OFF, ON, AUTO = 3, ALIAS = 3 };
    typedef enum { LOW = -2, LEVEL = 0, HIGH = 1 } level_t;
"""
KERNEL = {
    "linux/io_uring.h": ["struct io_uring_sqe", "struct io_uring_cqe", "struct io_uring_params"],
    "linux/perf_event.h": ["struct perf_event_attr", "struct perf_branch_entry", "union perf_mem_data_src",
                           "struct perf_event_mmap_page"],
    "linux/tcp.h": ["struct tcphdr", "struct tcp_info"],
    "rdma/mlx5-abi.h": ["struct mlx5_ib_query_device_resp"],
}


def random_members(rng, names, earlier, depth=0):
    """The text of some members, and the paths of their numbers."""
    text, paths = "", []
    for _ in range(rng.randint(1, 6 - 2 * depth)):
        name, form = f"m{next(names)}", rng.choice(["bits"] * 5 + ["plain", "plain", "array", "inner", "named", "gap"])
        c_type, width = rng.choice(list(INTEGERS.items()))
        if form == "inner" and depth < 2:
            inner, inner_paths = random_members(rng, names, earlier, depth + 1)
            prefix = rng.choice(["", name])
            text += f"{rng.choice(['struct', 'union'])} {{ {inner} }} {prefix};\n"
            paths += [f"{prefix}.{path}".lstrip(".") for path in inner_paths]
        elif form == "named" and earlier:
            c_type, inner_paths = rng.choice(earlier[:4])
            places = rng.choice([[""], ["[0]", "[1]"]])
            text += f"{c_type} {name}{'[2]' if places[0] else ''};\n"
            paths += [f"{name}{place}.{path}" for place in places for path in inner_paths]
        elif form == "array":
            text += f"{c_type} {name}[2];\n"
            paths += [f"{name}[0]", f"{name}[1]"]
        elif form == "plain":
            text += f"{rng.choice([c_type, c_type, 'void *', 'const struct absent *'])} {name};\n"
            paths.append(name)
        else:
            text += f"{c_type.removeprefix('volatile ')} : {rng.choice([0, 3])};\n" if form == "gap" else ""
            c_type, width = rng.choice([(c_type, rng.randint(1, width - 1))] * 4 + [("enum mode", 2), ("level_t", 2), ("bool", 1)])
            text += f"{c_type} {name} : {width};\n"
            paths.append(name)
    return text, paths


def random_header(rng):
    text, structs, names = COMMON, [], iter(range(1000000))
    for number in range(16):
        members, paths = random_members(rng, names, structs)
        body = rng.choice(["", "", "__attribute__((packed)) "]) + "%s{\n" + members + "}"
        text += f"typedef struct {body % ''} t{number};\n" if number % 3 == 0 else f"struct {body % f't{number} '};\n"
        structs.append((f"t{number}" if number % 3 == 0 else f"struct t{number}", paths))
    return text, structs


def leaves(value, path=""):
    if isinstance(value, dict):
        return [leaf for name, member in value.items() for leaf in leaves(member, f"{path}.{name}".lstrip("."))]
    if isinstance(value, list):
        return [leaf for index, element in enumerate(value) for leaf in leaves(element, f"{path}[{index}]")]
    return [(path, ENUMS.get(value, value))]


def compare(compiler, header, types, debug_flags):
    """Records random bytes as each type. Returns the decoded paths, each of which the compiler agrees with."""
    Path("types.h").write_text(header)
    compile_text(compiler, header + "".join(f"{c_type} v{i};" for i, c_type in enumerate(types)), "-w", *debug_flags)
    keys = [c_type.split()[-1] for c_type in types]
    schema = run(UTRACE, "schema", "import", "program.o", *types).stdout
    schema += "objects:\n" + "".join(f"  o{i}: {key}\n" for i, key in enumerate(keys))
    assert all(re.search(f'c_type: "?(struct |union )?{key}\\b', schema) for key in keys), schema
    # The second header defines structs of its own, which must lie the same.
    for prefix, text in [("old", schema), ("new", re.sub(r" *c_type:.*\n", "", schema))]:
        Path(f"{prefix}.yaml").write_text(text)
        run(UTRACE, "schema", "gen", f"{prefix}.yaml", "-o", f"{prefix}.h")
    opening = """#include <stdio.h>
        #include "types.h"
        #include "old.h"
        #include "new.h"
        static void fill(void *to, size_t size, uint64_t state)
        {
            for (size_t i = 0; i < size; i++)
                ((uint8_t *)to)[i] = (uint8_t)((state = state * 6364136223846793005U + 1442695040888963407U) >> 56);
        }
        int main(void) {
    """
    blocks = [f"{{ {c_type} a; fill((void *)&a, sizeof a, {i});" for i, c_type in enumerate(types)]
    submits = "".join(f'{block} old_o{i}_submit_{keys[i]}(old_o{i}_create_object(TRACER_TYPE_SCHEDULE, "o", NULL), &a); }}\n'
                      for i, block in enumerate(blocks))
    compile_text(compiler, f"{opening} {submits} return UtraceSave(TRACER_TYPE_SCHEDULE, false); }}", *WARNINGS)
    link_and_run(compiler)
    decoded = [leaves(record["fields"]) for record in decode()]
    assert len(decoded) == len(types), f"{compiler}: a create failed, so some bit-fields differ"

    checks = ""
    for i, (block, values) in enumerate(zip(blocks, decoded)):
        checks += f"{block} struct new_{keys[i]} b; fill(&b, sizeof b, {i});\n"
        for path, value in values:
            renamed = re.sub(r"\b__", "x__", path)
            sign = f"(long double)b.{renamed} == {int(value)}.0L"
            checks += f'if ((uint64_t)a.{path} != {value % 2**64}U || !({sign})) puts("{keys[i]}.{path} is not {value}");\n'
        checks += "}\n"
    compile_text(compiler, f"{opening} {checks} }}", "-w")
    assert link_and_run(compiler) == ""
    return [[path for path, _ in values] for values in decoded]


def main():
    compilers = installed("gcc", "clang", "g++", "clang++")
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        for index, compiler in enumerate(compilers):
            header, structs = random_header(rng)
            version = ["-gdwarf-5", "-gdwarf-2", "-gdwarf-4", "-gdwarf-5"][(seed + index) % 4]
            paths = compare(compiler, header, [c_type for c_type, _ in structs], [version])
            assert paths == [expected for _, expected in structs]

    if Path("/usr/include/libdrm/amdgpu_drm.h").exists():
        KERNEL["libdrm/amdgpu_drm.h"] = ["union drm_amdgpu_cs", "struct drm_amdgpu_gem_va", "struct drm_amdgpu_info"]
    else:
        print("skipped: libdrm's headers are not installed")
    header = "".join(f"#include <{name}>\n" for name in KERNEL)
    types = [c_type for listed in KERNEL.values() for c_type in listed]
    paths = dict(zip(types, compare(compilers[0], header, types, ["-g"])))
    assert {"opcode", "off", "addr2", "buf_index", "user_data"} <= set(paths["struct io_uring_sqe"])
    assert {"disabled", "precise_ip", "sample_freq", "bp_addr"} <= set(paths["struct perf_event_attr"])
    assert "cqe_comp_caps.max_num" in paths["struct mlx5_ib_query_device_resp"]


in_empty_folder(main)
