"""For tests that write a program, build it with a chosen compiler against the built library, and decode it."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(os.environ["UTRACE_SRC"])
BUILD = Path(os.environ["UTRACE_BUILD"])
UTRACE = BUILD / "utrace"
ROUNDS = int(os.environ.get("UTRACE_TEST_ROUNDS", "1"))


def installed(*compilers):
    for absent in [compiler for compiler in compilers if not shutil.which(compiler)]:
        print(f"skipped: {absent} is not installed")
    return [compiler for compiler in compilers if shutil.which(compiler)] or sys.exit(77)


def run(*command, status=0):
    result = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=False)
    assert result.returncode == status, (command, result.returncode, result.stderr[:3000])
    return result


def compile_text(compiler, text, *flags, status=0):
    """Leaves program.o."""
    source = Path("program.cc" if "++" in compiler else "program.c")
    source.write_text(text, encoding="utf-8")
    return run(compiler, f"-I{SOURCE}/include", "-I.", *flags, "-c", source, "-o", "program.o", status=status)


def link_and_run(compiler):
    """Links program.o with the build's own flags, which may name sanitizers, and returns what it prints."""
    ours = shlex.split(" ".join(os.environ[name] for name in ("CC", "CFLAGS", "LDFLAGS")))
    run(*ours, "program.o", "-Wl,--no-as-needed", f"-L{BUILD}/.libs", f"-Wl,-rpath,{BUILD}/.libs", "-lutrace",
        *(["-lstdc++"] if "++" in compiler else []), "-o", "program")
    shutil.rmtree("dumps", ignore_errors=True)
    return run("./program").stdout


def decode(*options):
    result = run(UTRACE, "decode", "--format", "json", *options, "dumps")
    assert result.stderr == "", result.stderr
    return [json.loads(line) for line in result.stdout.split("\n")[:-1]]


def in_empty_folder(main):
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(UTRACE_DIR=f"{folder}/dumps", UTRACE_RING_DIR=f"{folder}/rings")
        main()
