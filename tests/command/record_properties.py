"""Random one-line records decode to the values that the program had, and random formats to what snprintf prints."""

import random
import struct
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "support"))
from compiled import ROUNDS, compile_text, decode, in_empty_folder, installed, link_and_run

CUT = "\u2026"
INTEGERS = {"signed char": -8, "unsigned char": 8, "short": -16, "uint16_t": 16, "int": -32, "unsigned": 32,
            "long": -64, "size_t": 64, "long long": -64, "uint64_t": 64}
OPENING = """
    #include <errno.h>
    #include <locale.h>
    #include <stdio.h>
    #include <wchar.h>
    #include <utrace.h>
    #ifdef __cplusplus
    #include <string>
    #endif
    enum sign { MINUS = -4, PLUS = 9 };
    static TraHandle create(uint16_t size)
    {
        static TraceAttr attr;
        attr.exitSave = true;
        attr.msgSize = size;
        return UtraceTryCreate(TRACER_TYPE_SCHEDULE, "object", &attr);
    }
"""


def integer(rng, bits):
    low, high = (-(1 << -bits - 1), (1 << -bits - 1) - 1) if bits < 0 else (0, (1 << bits) - 1)
    return rng.choice([low, high, 0, rng.randint(low, high), rng.randint(max(low, -99), min(high, 99))])


def literal(text):
    return '"' + "".join(f"\\{byte:03o}" for byte in text.encode()) + '"'


def random_text(rng):
    return "".join(rng.choices("ab %\"\\\n\t\u00e9\u4e16\U0001f600", k=rng.choice([0, 1, 3, 8, 20, 150])))


def random_value(rng, name, is_cxx):
    """A declaration, the expression to record, its value, and the bytes that it takes before the strings."""
    form = rng.choice(["integer"] * 4 + ["bits", "bool", "enum", "float", "double", "pointer", "string", "string"])
    if form == "integer":
        c_type, bits = rng.choice(list(INTEGERS.items()))
        value = integer(rng, bits)
        return f"{c_type} {name} = ({c_type}){value % 2**64}ULL;", name, value, abs(bits) // 8
    if form == "bits":
        bits = rng.choice([-1, 1]) * rng.randint(33, 64)
        c_type, value = "long" if bits < 0 else "unsigned long", integer(rng, bits)
        holder = f"struct {{ {c_type} b : {abs(bits)}; }} {name} = {{({c_type}){value % 2**64}ULL}};"
        return holder, f"UTRACE_AS({name}, {name}.b)", value, 8
    if form == "bool":
        value = rng.random() < 0.5
        return f"bool {name} = {int(value)};", name, value, 1
    if form == "enum":
        word, value = rng.choice([("MINUS", -4), ("PLUS", 9)])
        return f"enum sign {name} = {word};", name, value, 4
    if form in ("float", "double"):
        value = rng.randint(-(2**20), 2**20) / 64 if form == "float" else rng.uniform(-1, 1) * 10 ** rng.randint(-30, 30)
        return f"{form} {name} = {value!r};", name, value, 4 if form == "float" else 8
    if form == "pointer":
        value = integer(rng, 64)
        return f"struct absent *{name} = (struct absent *){value}ULL;", name, value, 8
    value = random_text(rng)
    c_type = rng.choice(["const char *{}", "char {}[]", "std::string {}" if is_cxx else "const char {}[700]"])
    return f"{c_type.format(name)} = {literal(value)};", name, value, 2


def check_strings(decoded, expected, room):
    """Nothing is cut while all fit. Otherwise the room is used up, and no whole string is longer than a cut one could be."""
    cut = [name for name in expected if decoded[name] != expected[name]]
    kept = {name: len(decoded[name].removesuffix(CUT).encode()) for name in expected}
    assert bool(cut) == (sum(len(text.encode()) for text in expected.values()) > room), (decoded, room)
    assert sum(kept.values()) <= room
    for name in cut:
        assert decoded[name].endswith(CUT) and expected[name].startswith(decoded[name][:-1]), decoded
        assert kept[name] + 3 >= max(kept.values()) and sum(kept.values()) > room - 4 * len(cut), (decoded, room)


def check_records(rng, compiler):
    sizes = [112, 24, 600]
    records = [(rng.choice(sizes), [random_value(rng, f"v{i}", "++" in compiler) for i in range(rng.randint(0, 16))])
               for _ in range(24)]
    body = "".join(f"TraHandle object{size} = create({size});\n" for size in sizes)
    for number, (size, values) in enumerate(records):
        arguments = "".join(f", {value[1]}" for value in values)
        body += f'{{ {" ".join(value[0] for value in values)} UTRACE_RECORD(object{size}, "r{number}"{arguments}); }}\n'
    compile_text(compiler, f"{OPENING} int main(void) {{ {body} }}", "-Wall", "-Wextra", "-Werror")
    link_and_run(compiler)
    decoded = {record["struct"]: record["fields"] for record in decode()}
    assert len(decoded) == len(records)
    for number, (size, values) in enumerate(records):
        fields = decoded[f"r{number}"]
        assert list(fields) == [f"v{i}" for i in range(len(values))]
        for (declaration, _, value, _), got in zip(values, fields.values()):
            if declaration.startswith("float"):
                got = struct.unpack("f", struct.pack("f", got))[0]
            assert isinstance(value, str) or (got == value and isinstance(got, bool) == isinstance(value, bool)), (declaration, got)
        strings = {f"v{i}": value[2] for i, value in enumerate(values) if isinstance(value[2], str)}
        check_strings(fields, strings, -sum(value[3] for value in values) % size)


def random_conversion(rng):
    """Its text with {} for the place of each argument, and the arguments."""
    letter = rng.choice("ddiuxXocssspfeEgGaAF%m")
    if letter == "%":
        return "%%", []
    flags = "".join(rng.sample("-+ #0" if letter not in "cspm" else "-", rng.randint(0, 1 if letter in "cspm" else 3)))
    width = rng.choice(["", "", str(rng.randint(1, 30)), "*{}"])
    precision = rng.choice(["", "", ".", f".{rng.randint(0, 25)}", ".*{}"]) if letter not in "cp" else ""
    arguments = [str(rng.randint(-20, 20)) for part in (width, precision) if "*" in part]
    size = ""
    if letter in "diuxXo":
        size = rng.choice(["", "", "h", "hh", "l", "ll", "z", "j", "t"])
        value = f"({'int' if size in ('', 'h', 'hh') else 'long'}){integer(rng, -64) % 2**64}ULL"
    elif letter in "cs" and rng.random() < 0.2:
        size, value = "l", "L'\\x4e16'" if letter == "c" else 'L"w\\xe9\\x4e16\\x1f600"'
    elif letter == "c":
        value = str(rng.randint(32, 126))
    elif letter == "s":
        value = rng.choice([literal("".join(rng.choices("abc %\n", k=rng.randint(0, 30))))] * 5 + ["nothing"])
    elif letter == "p":
        value = f"(void *){integer(rng, 64)}ULL"
    else:
        size = rng.choice(["", "", "l", "L"])
        value = rng.choice([f"{rng.uniform(-9, 9) * 10 ** rng.randint(-20, 20)!r}"] * 5 + ["-0.0", "1.0 / 0.0", "__builtin_nan(\"\")"])
        value = f"(long double)({value}) * 1.5L" if size == "L" else value
    if letter == "m":
        return f"%{flags}m", []
    return f"%{{last}}{flags}{width}{precision}{size}{letter}", [*arguments, value]


def random_format(rng):
    text, arguments = "", []
    is_positional = rng.random() < 0.15
    for _ in range(rng.randint(0, 6)):
        conversion, its_arguments = random_conversion(rng)
        if is_positional and "*" in conversion:
            conversion = conversion.replace("0", "")  # There glibc pads a negative width with zeros on the right.
        places = [f"{len(arguments) + i + 1}$" if is_positional else "" for i in range(len(its_arguments))] or [""]
        text += rng.choice(["", " ", "x=", "\u00e9\n"]) + conversion.format(*places, last=places[-1])
        arguments += its_arguments
    return ", ".join([literal(text), *arguments])


def check_formats(rng, compiler):
    calls = [random_format(rng) for _ in range(300)]
    program = OPENING + """
        #define BOTH(...) errno = EPIPE; UTRACE_PRINTF(object, __VA_ARGS__); \\
                          errno = EPIPE; snprintf(text, sizeof text, __VA_ARGS__); printf("%s\\1", text);
        int main(void)
        {
            char text[4096], *volatile nothing = NULL;
            TraHandle object = create(1024);
            setlocale(LC_CTYPE, "C.UTF-8");
    """ + "".join(f"BOTH({call})\n" for call in calls) + "}"
    compile_text(compiler, program, "-w", "-fno-builtin")
    printed = link_and_run(compiler).split("\1")[:-1]
    decoded = decode()
    assert len(decoded) == len(printed) == len(calls)
    for call, record, text in zip(calls, decoded, printed):
        assert record["text"] == text, (call, record["text"], text)


def main():
    compilers = installed("gcc", "clang", "g++", "clang++")
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        for compiler in compilers:
            check_records(rng, compiler)
        check_formats(rng, compilers[seed % len(compilers)])


in_empty_folder(main)
