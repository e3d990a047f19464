"""What the compilers must refuse or warn of: values, formats, members, and structs that differ from their schema."""

import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "support"))
from compiled import SOURCE, UTRACE, compile_text, in_empty_folder, installed, link_and_run, run

OPENING = """#include <utrace.h>
    struct pair { int a, b; };
    struct holder { struct pair pair; long double real; int plain; int numbers[2]; };
"""
SCHEMA = """structs:
  cqe:
    c_type: struct cqe
    fields:
      - {name: fence, type: uint32}
      - {name: tag, type: int16}
      - {name: valid, type: uint16, bits: 1}
      - {name: queue, type: int16, bits: 7}
"""
CQE = "uint32_t fence; int16_t tag; uint16_t valid : 1; int16_t queue : 7;"


def complaints(compiler, statements, *flags, status):
    """As a system header, which is how an installed one is seen, and from which compilers hide many warnings."""
    text = OPENING + "void f(TraHandle h, struct holder *s, TraceStructEntry e) {\n" + ";\n".join(statements) + ";\n}"
    return compile_text(compiler, text, "-isystem", f"{SOURCE}/include", "-fsyntax-only", *flags, status=status).stderr


def check_macros(compiler):
    values = ["s->pair", "s->real", "(__int128)s->plain", "s->numbers"]
    stderr = complaints(compiler, [f'UTRACE_RECORD(h, "r", {value})' for value in values], status=1)
    refusals = [line for line in stderr.splitlines() if "error" in line and "utrace cannot record a value of this type" in line]
    assert len(refusals) == len(values), stderr
    stderr = complaints(compiler, ['UTRACE_RECORD(h, "r"' + ", h" * 17 + ")", 'UTRACE_PRINTF(h, "%s", s->plain)'], "-Wall", status=1)
    assert "at most 16 values" in stderr and "-Wformat" in stderr, stderr
    members = ["pair", "plain", "real", "numbers"]
    stderr = complaints(compiler, [f"TRACE_STRUCT_DEFINE_MEMBER(e, struct holder, {member}, 0)" for member in members], status=0)
    assert "utrace cannot record a member" in stderr.replace("_", " "), stderr
    assert set(re.findall(r"struct holder, (\w+), 0", stderr)) == {"pair", "real"}, stderr


def check_c_type(compiler, changes):
    def build(members, level, status):
        text = f"""#include <stdint.h>
            #include <stdio.h>
            struct cqe {{ {members} }};
            #include "hw.h"
            int main(void) {{ hw_create_object(TRACER_TYPE_SCHEDULE, "hw", NULL); puts(UtraceLastError()); }}"""
        return compile_text(compiler, text, level, "-Wall", "-Wextra", "-Wconversion", "-Werror", status=status).stderr

    build(CQE, "-O2", 0)
    for old, new in changes:
        stderr = build(CQE.replace(old, new), "-O0" if compiler.startswith("g") else "-O1", 1)
        assert ("bit-fields of struct cqe differ" if ":" in old else "ASSERT_LAYOUT") in stderr, (new, stderr)
    if compiler == "clang":
        build(CQE.replace(": 7", ": 6"), "-O0", 0)
        assert "bit-fields of the C type differ from the schema" in link_and_run(compiler)


def main():
    Path("hw.yaml").write_text(SCHEMA)
    run(UTRACE, "schema", "gen", "hw.yaml", "-o", "hw.h")
    changes = [(": 7", ": 8"), ("uint32_t fence", "float fence"), (": 7", ": 6"), ("int16_t tag", "int8_t tag, more"),
               ("int16_t queue :", "uint16_t queue :"), ("int16_t tag", "uint16_t tag"), ("valid : 1", "valid : 1, : 1")]
    for index, compiler in enumerate(installed("gcc", "clang", "g++", "clang++")):
        check_macros(compiler)
        check_c_type(compiler, changes if index == 0 else changes[index - 1::3])


in_empty_folder(main)
