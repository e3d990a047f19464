"""`utrace run`: what it sets, what passes through it, and what it leaves after a success and a failure."""
import json
import os
import pty
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

SOURCE, BUILD = Path(os.environ["UTRACE_SRC"]), Path(os.environ["UTRACE_BUILD"])
UTRACE, PUPPET = str(BUILD / "utrace"), str(BUILD / "tests/programs/puppet")
ADAPTERS = {"NCCL_PROFILER_PLUGIN": "libnccl-profiler-utrace.so", "NVTX_INJECTION64_PATH": "libutrace-nvtx.so"}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Case(unittest.TestCase):
    def setUp(self):
        work = tempfile.TemporaryDirectory()
        self.addCleanup(work.cleanup)
        self.addCleanup(os.chdir, "/")
        os.chdir(work.name)
        self.work = Path.cwd()
        self.variables = {"PATH": os.environ["PATH"], "HOME": str(self.work), "UTRACE_RING_DIR": "rings",
                          "UTRACE_ADAPTER_PATH": "none", "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "")}

    def start(self, *words, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen([UTRACE, "run", *words], env=self.variables, text=True, **pipes, **options)
        self.addCleanup(process.__exit__, None, None, None)
        return process

    def start_puppet(self, *words, **options):
        process = self.start(*words, **options)
        print("submit queue 3", file=process.stdin, flush=True)
        return process, int(process.stdout.readline())

    def run_job(self, *words, status=0, stdin="", **options):
        process = self.start(*words, **options)
        out, err = process.communicate(stdin)
        self.assertEqual(process.returncode, status, err)
        return out, err

    def files(self):
        return sorted(str(path) for path in Path().rglob("*") if path.is_file() or path.match("rings/*"))

    def dumps(self, folder):
        return [json.loads(line) for line in subprocess.check_output([UTRACE, "info", "--format=json", folder]).splitlines()]


class Settings(Case):
    def setUp(self):
        super().setUp()
        Path("lib/utrace/_startup").mkdir(parents=True)
        for name in *ADAPTERS.values(), "libutrace-mpi.so":
            Path("lib", name).touch()
        self.lib = self.work / "lib"
        self.variables.update(UTRACE_ADAPTER_PATH="missing:lib", ASAN_OPTIONS="")

    def settings(self, *words):
        out, err = self.run_job("--env", *words)
        return dict(word.split("=", 1) for word in shlex.split(out)), err

    def test_all(self):
        self.assertEqual(self.settings("-o", "it's here/"), ({
            "UTRACE_CRASH": "1", "UTRACE_JOB_FALLBACK": "it's here", "UTRACE_DIR": f"{self.work}/it's here/",
            "PYTHONPATH": f"{self.lib}/utrace/_startup", "LD_PRELOAD": f"{self.lib}/libutrace-mpi.so",
            "ASAN_OPTIONS": "verify_asan_link_order=0", **{name: f"{self.lib}/{file}" for name, file in ADAPTERS.items()}}, ""))

    def test_the_users_own_stay(self):
        own = {"UTRACE_CRASH": "0", "UTRACE_DIR": "mine", "NCCL_PROFILER_PLUGIN": "inspector", "NVTX_INJECTION64_PATH": "/nsys.so"}
        self.variables.update(own, PYTHONPATH="a:b")
        settings, said = self.settings("-o", "out")
        self.assertEqual({name: settings[name] for name in own}, own)
        self.assertEqual(settings["PYTHONPATH"], f"{self.lib}/utrace/_startup:a:b")
        self.assertRegex(said, "inspector, so NCCL's collectives are not recorded\n.*nsys.so, so NVTX ranges are not recorded\n$")

    def test_a_second_time_changes_nothing(self):
        Path("lib/libutrace-mpi.so").unlink()
        first = self.settings()
        self.variables.update(first[0])
        self.assertEqual(self.settings(), first)

    def test_a_path_that_cannot_be_preloaded(self):
        self.lib.rename("my lib")
        self.variables["UTRACE_ADAPTER_PATH"] = "my lib"
        settings, said = self.settings()
        self.assertNotIn("LD_PRELOAD", settings)
        self.assertRegex(said, "LD_PRELOAD cannot name .*my lib")

    def test_wrong_usage(self):
        for words in [], ["--"], ["--env", "true"], ["--hang-after=0", "true"], ["--hang-after=5m", "true"], ["-o-", "true"]:
            self.assertRegex(self.run_job(*words, status=2)[1], "Try 'utrace run --help'")


class PassingThrough(Case):
    def test_streams_words_and_status(self):
        script = 'cat; echo "$@"; echo noise >&2; exit 7'
        self.assertEqual(self.run_job("sh", "-c", script, "-", "--help", "-o", "", status=7, stdin="in\n"), ("in\n--help -o \n", "noise\n"))
        self.run_job("sh", "-c", "kill -USR2 $$", status=-signal.SIGUSR2)
        self.assertRegex(self.run_job("no such command", status=127)[1], "no such command: cannot run it")
        self.run_job("/dev/null", status=126)
        self.assertEqual(self.files(), [])

    def test_masks_dispositions_and_descriptors(self):
        def prepare():
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

        for command in ["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"]:
            for before in None, prepare:
                self.assertEqual(self.run_job(*command, preexec_fn=before)[0], subprocess.check_output(command, preexec_fn=before, text=True))

    def test_signals_reach_the_command(self):
        process = self.start("sh", "-c", "trap 'echo got' USR1; echo ready; read -r _; exit 0")
        self.assertEqual(process.stdout.readline(), "ready\n")
        process.send_signal(signal.SIGUSR1)
        self.assertEqual(process.stdout.readline(), "got\n")
        self.assertEqual((process.communicate()[1], process.returncode), ("", 0))

    def test_a_key_of_the_terminal_arrives_once(self):
        script = "import signal as s; s.pthread_sigmask(0, [2]); print('ready'); print('from', s.sigwaitinfo([2]).si_pid, s.sigtimedwait([2], 0.2))"
        pid, terminal = pty.fork()
        if pid == 0:
            os.execve(UTRACE, [UTRACE, "run", sys.executable, "-c", script], self.variables)
        with open(terminal, "r+b", buffering=0) as screen:
            self.assertIn(b"ready", screen.readline())
            screen.write(b"\3")
            self.assertIn(b"from 0 None", screen.readline())
            self.assertEqual(os.waitpid(pid, 0)[1], 0)

    def test_without_a_ring_folder_the_job_runs(self):
        self.variables["UTRACE_RING_DIR"] = "/dev/null/rings"
        out, err = self.run_job("echo", "ran")
        self.assertEqual(out, "ran\n")
        self.assertRegex(err, "cannot make a folder .* runs unwatched")


class Endings(Case):
    def test_a_success_leaves_nothing(self):
        script = f"{PUPPET} 'submit a 1' crash 2>/dev/null & wait; for i in $(seq 80); do {PUPPET} 'submit a 1'; done"
        for words in [], ["-o", "out"]:
            self.run_job(*words, "sh", "-c", script)
            self.assertEqual((self.files(), Path("out").exists()), ([], False))

    def test_but_what_the_user_or_the_program_asked_for(self):
        self.variables["UTRACE_KEEP"] = "always"
        self.run_job(PUPPET, "submit a 1", "report a")
        self.assertRegex(" ".join(self.files()), r"^\.local/state/utrace/[^/]*-fault-\w+\.utrace rings/[^/]*\.ring$")

    def test_a_crash(self):
        self.variables["UTRACE_DIR"] = "elsewhere"
        _, err = self.run_job("-o", "out", PUPPET, "submit queue 3", "crash", status=-signal.SIGABRT)
        self.assertRegex(err, f"^utrace: the command was ended by signal 6 (?s:.*)SIGABRT(?s:.*)obey(?s:.*)the dumps are in {self.work}/out\n$")
        self.assertEqual([(dump["reason"], dump["identity"]["job"]) for dump in self.dumps("out")], [("crash", "out"), ("outside", "out")])
        self.assertEqual([file for file in self.files() if not file.startswith("out/")], [])

    def test_a_process_that_exited_with_0_is_among_the_dumps(self):
        _, err = self.run_job("sh", "-c", f"{PUPPET} 'submit a 1'; {PUPPET} 'submit a 1' 'exit 3'", status=3)
        dumps = self.dumps(err.split("the dumps are in ")[1].strip())
        self.assertEqual(sorted(dump["exit_status"] for dump in dumps), [0, 3])
        self.assertEqual(len({dump["identity"]["job"] for dump in dumps}), 1)

    def test_the_living_ranks_are_dumped_when_one_dies(self):
        script = f"RANK=0 {PUPPET} 'submit a 1' <&3 & read -r _ <go; RANK=1 {PUPPET} 'submit a 1' 'exit 1'; wait; exit $0"
        os.mkfifo("go")
        for status in 0, 1:
            process, _ = self.start_puppet("-o", "out", "sh", "-c", "exec 3<&0; " + script, str(status))
            Path("go").write_text("\n")
            wait_until(lambda: len(list(Path().glob("out/*.utrace"))) == 2)
            process.communicate()
            self.assertEqual(Path("out").exists(), status != 0)
        self.assertEqual(sorted((dump["rank"], dump["liveness"]) for dump in self.dumps("out")), [(0, "alive"), (0, "dead"), (1, "dead"), (1, "dead")])

    def test_a_command_that_takes_a_signal_calmly(self):
        process, _ = self.start_puppet("-o", "out", "sh", "-c", f"trap '' TERM; exec {PUPPET}")
        process.terminate()
        wait_until(lambda: list(Path().glob("out/*.utrace")))
        self.assertRegex(process.communicate()[1], "exited with status 0 after signal 15")
        self.assertEqual((process.returncode, [dump["liveness"] for dump in self.dumps("out")]), (0, ["alive", "dead"]))

    def test_a_kill_takes_the_command_and_spares_the_dumps(self):
        for kill in os.kill, os.killpg:
            process, pid = self.start_puppet("-o", "out", PUPPET, start_new_session=True)
            kill(process.pid, signal.SIGKILL)
            self.assertRegex(process.stderr.read(), "utrace run was killed")
            self.assertEqual(process.stdout.read(), "")
            self.assertEqual([dump["pid"] for dump in self.dumps("out")], [pid])
            shutil.rmtree("out")

    def test_rings_stay_if_they_cannot_be_dumped(self):
        _, err = self.run_job("-o", "/dev/null/out", PUPPET, "submit a 1", "exit 1", status=1)
        self.assertRegex(err, "cannot use it as the dump folder(?s:.*)ring files are kept in")
        self.assertRegex(" ".join(self.files()), r"^rings/[^/]*\.ring$")

    def test_the_rings_of_a_run_that_vanished_are_found_and_adopted(self):
        subprocess.run([PUPPET, "submit a 1", "exit 1"], env={**self.variables, "UTRACE_RING_DIR": "rings/run-abcdef"})
        self.assertIn(b"rings/run-abcdef/", subprocess.run([UTRACE, "ps"], env=self.variables, capture_output=True).stdout)
        os.utime("rings/run-abcdef", (0, 0))
        self.run_job("true")
        self.assertRegex(" ".join(self.files()), r"^rings/[^/]*\.ring$")


if __name__ == "__main__":
    unittest.main(verbosity=2)
