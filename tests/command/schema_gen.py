"""Generated headers, judged by the compilers: offsets, warnings in every dialect, and names of any kind."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(os.environ["UTRACE_SRC"])
UTRACE = Path(os.environ["UTRACE_BUILD"]) / "utrace"
WARNINGS = "-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wundef -Werror".split()
DIALECTS = {
    "gcc": ["c99", "c11", "c17", "gnu17"],
    "clang": ["c99", "c11", "c17"],
    "g++": ["c++11", "c++14", "c++17", "c++20", "gnu++20"],
    "clang++": ["c++11", "c++14", "c++17", "c++20"],
}
COMPILERS = [compiler for compiler in DIALECTS if shutil.which(compiler)]
for absent in sorted(set(DIALECTS) - set(COMPILERS)):
    print(f"skipped: {absent} is not installed")
SCALARS = "char int8 uint8 int16 uint16 int32 uint32 int64 uint64 float32 float64".split()


def run(*command, text=None):
    result = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", check=False)
    assert result.returncode == 0, (command, result.stderr[:3000])
    return result.stdout


def compile_text(compiler, dialect, text, *flags):
    language = ["-xc++", "-Wold-style-cast"] if "+" in dialect else ["-xc"]
    return run(compiler, f"-std={dialect}", *language, f"-I{SOURCE}/include", "-I.", *flags, "-", text=text)


def generate(prefix, schema):
    header = run(UTRACE, "schema", "gen", "--prefix", prefix, "-", text=json.dumps(schema, ensure_ascii=False))
    Path(f"{prefix}.h").write_text(header, encoding="ascii")
    return header


def random_structs(rng, with_offsets):
    structs = {}
    small = []
    for number in range(60):
        fields = []
        for index in range(rng.randint(1, 6)):
            is_nested = small and rng.random() < 0.2
            field = {"name": f"f{index}", "type": rng.choice(small if is_nested else SCALARS)}
            if rng.random() < 0.3:
                field["count"] = rng.randint(1, 3)
            if with_offsets:
                field["overlaps"] = True
                if rng.random() < 0.4:
                    field["offset"] = rng.choice([1, 2, 8]) * rng.randrange(12)
            fields.append(field)
        layout = rng.choice(["natural", "natural", "packed", "auto" if number >= 30 else "natural"])
        structs[f"r{number}"] = {"layout": layout, "fields": fields}
        if number < 30 and sum(field["type"] not in SCALARS for field in fields) <= 1:
            small.append(f"r{number}")
    return {"structs": structs, "objects": {"all": ["r59", "r58", "r59"]}}


def names_in_the_headers():
    """Every macro and word that utrace.h brings, and so every keyword that it uses."""
    words = set()
    for compiler in COMPILERS:
        for flags in (["-E", "-dM"], ["-E", "-P"]):
            text = compile_text(compiler, "gnu++20" if "+" in compiler else "gnu17", "#include <utrace.h>", *flags)
            words.update(re.findall(r"[A-Za-z_]\w*", text))
    return sorted(words)


def hostile_schema():
    attacks = ["*/ EVIL /*", "x; int EVIL(void)", "a\n#define EVIL", "a\\", "??/", '"EVIL', "%s%n", "é", "-", "9",
               "a-b", "a_b", "a b", "padding", "n" * 1000, "n" * 999, "EVIL_E_A", "evil_t0", "co_await", "xor"]
    names = attacks + names_in_the_headers()
    structs = {
        f"t{start}": {"fields": [{"name": name, "type": "uint32"} for name in names[start:start + 500]]}
        for start in range(0, len(names), 500)
    }
    values = dict(enumerate(attacks))
    for name in attacks + ["create_object", "register_t0"]:
        structs[name] = {"fields": [{"name": name, "type": "int8", "unit": name, "enum": values, "offset": 1}]}
    limits = {-(2**63): "least", 2**64 - 1: "most", 2**63 - 1: "a", "0xfffffffffffffffe": "A"}
    enums = {"e": limits, "lock": ["free"], "invalid": ["handle"], "api": ["h"]}
    return {"enums": enums, "structs": structs, "objects": {name: name for name in attacks}}


def main():
    if not COMPILERS:
        sys.exit(77)
    rng = random.Random(4)
    # With no padding written out, the assertions hold only if our offsets are the compiler's own.
    assert "padding" not in generate("plain", random_structs(rng, with_offsets=False))
    assert "union" in generate("placed", random_structs(rng, with_offsets=True))

    hostile = hostile_schema()
    header = generate("evil", hostile)
    assert not re.search(r'EVIL /|EVIL\(void|#define EVIL\b|\?\?|["\\]', header)
    assert re.search(r"uint32_t a_b_2;\n +uint32_t a_b;", header), "a valid name keeps its spelling"
    for prefix in ["trace", "utrace"]:
        generate(f"{prefix}_", {"enums": hostile["enums"], "structs": {"t": {"layout": "auto", "fields": []}}})
    run(UTRACE, "schema", "gen", SOURCE / "tests/formats/schema-v1.yaml", "-o", "v1.h")

    headers = ["plain", "placed", "evil", "trace_", "utrace_", "v1", "v1"]
    program = "".join(f'#include "{name}.h"\n' for name in headers) + """
        int main(void)
        {
            static struct schema_v1_transfer sent;
            static TraceAttr attr;
            TraHandle handle = schema_v1_comm_create_object(TRACER_TYPE_SCHEDULE, "comm", &attr);
            sent.way = SCHEMA_V1_TRANSFER_WAY_RECEIVE;
            sent.word = 0x70000;
            return handle != TRACE_UNSUPPORTED_HANDLE || sent.high != 7 || EVIL_E_LEAST != INT64_MIN ||
                   EVIL_E_MOST != UINT64_MAX || SCHEMA_V1_ERROR_AGAIN != -11 || TRACE_LOCK_FREE_ != 0 ||
                   schema_v1_comm_submit_transfer(handle, &sent) != TRACE_UNSUPPORTED;
        }
    \n"""
    for compiler in COMPILERS:
        for dialect in DIALECTS[compiler][1:]:
            compile_text(compiler, dialect, program, *WARNINGS, "-fsyntax-only")
        compile_text(compiler, DIALECTS[compiler][0], program, *WARNINGS, "-O2", "-o", "without_library")
        assert run("./without_library") == ""

    for dialect in ["c99", "c11"]:
        moved = subprocess.run([COMPILERS[0], f"-std={dialect}", "-xc", f"-I{SOURCE}/include", "-fsyntax-only",
                                "-fpack-struct", "v1.h"], capture_output=True, check=False)
        assert moved.returncode != 0 and b"SCHEMA_V1_ASSERT_LAYOUT" in moved.stderr


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    main()
