"""Small, full and foreign folders. The test runs in a mount namespace of its own, over empty default folders."""
import errno
import os
import shutil
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path
from signal import SIGKILL

from harness import (BUILD, MIB, SKIPPED, SOURCE, Case, allocated, as_root, info, main, marks,
                     unless_sanitized, upto, utrace)

SHM, VAR_TMP = Path("/dev/shm"), Path("/var/tmp")
OWN = f"utrace-{os.geteuid()}"
STRANGER = 54321
TWO_LANES = {0: upto(10), 1: upto(10)}


class Places(Case):
    def setUp(self):
        super().setUp()
        self.mount(SHM, "64m")
        self.mount(VAR_TMP, "8m")
        self.rings, self.home = SHM / OWN, self.work / "home"
        self.home.mkdir()
        self.dumps = self.home / ".local/state/utrace"
        self.variables.update(UTRACE_RING_DIR=None, UTRACE_DIR=None, XDG_STATE_HOME=None, HOME=self.home)

    def mount(self, path, size):
        subprocess.run(["mount", "-n", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", path], check=True)

    def fill(self, folder=SHM, spare=0):
        space = os.statvfs(folder)
        with open(folder / "filler", "wb") as filler:
            os.posix_fallocate(filler.fileno(), 0, space.f_bavail * space.f_frsize - spare)

    def survival(self, path):
        return [lane["survives_kill"] for lane in self.only(info(path))["lanes"] if not lane["shared"]]


class Space(Places):
    def test_sixteen_processes_take_a_small_part_of_64_mb(self):
        for process in [self.start("do create queue record thread meet") for _ in range(16)]:
            self.meet(process)
        self.assertEqual(len(self.ring_files()), 16)
        self.assertLess(shutil.disk_usage(SHM).used, 8 * MIB)

    def pretend_eight_nodes(self):
        nodes = Path("/sys/devices/system/node")
        if not nodes.exists():
            self.skipTest("the kernel knows no NUMA")
        self.mount(nodes, "4k")
        self.addCleanup(subprocess.run, ["umount", "-n", nodes], check=True)
        (nodes / "online").write_text("0-7\n")

    def test_numa_calls_are_made_refused_or_switched_off(self):
        self.pretend_eight_nodes()
        for steps, numa, placement in self.each(("", None, "bound"), (f"refuse-numa {errno.EPERM}", None, "refused"),
                                                (f"refuse-numa {errno.ENOSYS}", 1, "refused"), ("", 0, "first_touch")):
            self.play(f"do {steps} create queue record thread report", UTRACE_NUMA=numa)
            self.assertEqual(marks(self.dumps), TWO_LANES)
            lanes = [lane for lane in self.only(info(self.dumps))["lanes"] if not lane["shared"]]
            self.assertEqual([(lane["placement"], lane["node"] is None) for lane in lanes],
                             [(placement, placement != "bound")] * 2)

    def test_host_of_eight_nodes_and_384_busy_cpus_stays_within_the_budget(self):
        self.pretend_eight_nodes()
        self.play("crowd 384 5000", UTRACE_BUDGET="16M", UTRACE_KEEP="always")
        self.assertLessEqual(shutil.disk_usage(SHM).used, 16 * MIB)
        self.assertGreater(len(self.only(info(self.rings))["lanes"]), 64)

    def test_full_before_the_start(self):
        for kernel, spare in self.each(*product(("", "refuse-populate"), (0, 65536))):
            self.mount(SHM, "1m")
            self.fill(spare=spare)
            self.play(f"do {kernel} create queue record thread report kill", -SIGKILL)
            self.assertEqual((marks(self.dumps), self.survival(self.dumps)), (TWO_LANES, [False, False]))
            self.assertEqual((self.ring_files(), shutil.disk_usage(SHM).free), ([], spare))

    def test_full_after_the_start(self):
        for kernel in self.each("", "refuse-populate", "refuse-memfd"):
            self.mount(SHM, "1m")
            # Such a budget has units of 16 KiB, so that no lane fits the pages of another.
            process = self.start(f"do {kernel} create queue record meet thread report meet kill", UTRACE_BUDGET="1G")
            self.meet(process)
            self.fill(spare=8192)
            self.release(process)
            self.meet(process)
            self.assertEqual((marks(self.dumps), self.survival(self.dumps)), (TWO_LANES, [True, False]))
            self.assertEqual(shutil.disk_usage(SHM).free, 8192, "the lane that did not fit keeps no space")
            self.release(process)
            self.finish(process, -SIGKILL)
            self.assertEqual(marks(self.rings, statuses=(0, 3)), {0: upto(10)})
            self.assertEqual(self.only(info(self.rings, statuses=(0, 3)))["status"]["lost_extents"], 1)

    def test_threads_come_and_go_on_a_file_system_smaller_than_the_budget(self):
        self.mount(SHM, "1m")
        process = self.start("churn 200", UTRACE_BUDGET="4M")
        self.meet(process)
        utrace("dump", "-o", self.dumps, str(process.pid))
        self.assertLessEqual(set(range(192, 200)), {numbers[-1] for numbers in marks(self.dumps).values()})
        self.release(process)
        self.finish(process)

    def test_short_threads_leave_the_host_half_of_64_mb(self):
        for process in [self.start("churn 400") for _ in range(2)]:
            self.meet(process)
        self.assertLess(shutil.disk_usage(SHM).used, 40 * MIB)
        for ring in self.ring_files():
            self.assertLessEqual(set(range(392, 400)), {numbers[-1] for numbers in marks(ring).values()})

    def test_read_only(self):
        self.mount(SHM, "1m,ro")
        self.play("do create queue record thread report", says="will not survive a kill.*Read-only", UTRACE_LOG=1)
        self.assertEqual((marks(self.dumps), self.survival(self.dumps)), (TWO_LANES, [False, False]))

    def test_full_dump_folder_fails_reports_and_nothing_else(self):
        self.fill(VAR_TMP)
        process = self.play("do create queue record fail-to-report thread exit 1", 1, UTRACE_DIR=VAR_TMP)
        self.assertIn(os.strerror(errno.ENOSPC), process.out)
        self.assertEqual((marks(self.rings), os.listdir(VAR_TMP)), (TWO_LANES, ["filler"]))

    def test_dead_rings_take_a_share_of_a_small_file_system(self):
        for can_dump, share in self.each((True, 4), (False, 2)):
            self.mount(SHM, "4m")
            for _ in range(16):
                self.play("do create queue record kill", -SIGKILL, UTRACE_DIR=self.dumps if can_dump else "/dev/null/x")
            self.assertLessEqual(shutil.disk_usage(SHM).used, 4 * MIB // share + allocated(self.ring_files()[0]))
            if can_dump:
                self.assertEqual(marks(self.rings, self.dumps), {0: upto(10) * 16})


class Owners(Places):
    def test_defaults(self):
        for variables, folder in (({}, self.dumps), ({"XDG_STATE_HOME": self.work}, self.work / "utrace"),
                                  ({"HOME": None}, VAR_TMP / OWN)):
            self.play("do create queue record thread report exit 1", 1, **variables)
            self.assertEqual((marks(folder), folder.stat().st_mode & 0o777), (TWO_LANES, 0o700))
        self.assertEqual((len(self.ring_files()), self.rings.stat().st_mode & 0o777), (3, 0o700))

    def assert_shunned(self, prepare):
        """With such a thing in the place of each default folder in turn."""
        self.dumps.parent.mkdir(parents=True)
        bait = [prepare(self.rings), prepare(self.dumps)]
        self.play("do create queue record thread report kill", -SIGKILL)
        self.assertEqual((marks(VAR_TMP / OWN), self.survival(VAR_TMP / OWN)), (TWO_LANES, [False, False]))
        shutil.rmtree(VAR_TMP / OWN)
        bait.append(prepare(VAR_TMP / OWN))
        self.assertIn("is not a folder of this user's own", self.play("do create queue fail-to-report").out)
        self.assertEqual([os.listdir(folder) for folder in bait], [[]] * 3)

    def test_symlink_is_not_used(self):
        def link(path):
            path.symlink_to(tempfile.mkdtemp(dir=self.work))
            return path
        self.assert_shunned(link)

    def test_folder_that_anyone_may_write_is_not_used(self):
        def make(path):
            path.mkdir()
            path.chmod(0o777)
            return path
        self.assert_shunned(make)

    @as_root
    def test_folder_of_another_user_is_not_used(self):
        def make(path):
            path.mkdir()
            os.chown(path, STRANGER, STRANGER)
            return path
        self.assert_shunned(make)

    @as_root
    def test_root_makes_no_folder_in_another_users_home(self):
        os.chown(self.home, STRANGER, STRANGER)
        self.play("do create queue record thread report")
        self.assertEqual((marks(VAR_TMP / OWN), os.listdir(self.home)), (TWO_LANES, []))

    @as_root
    def test_worker_that_gives_up_root_has_folders_of_its_own(self):
        self.play(f"do create queue fork setuid {STRANGER} record thread report kill", 128 + SIGKILL)
        for parent in SHM, VAR_TMP:
            self.assertEqual(marks(parent / f"utrace-{STRANGER}"), TWO_LANES)
        self.assertFalse((VAR_TMP / OWN).exists())
        self.play(f"do create queue fork setuid {STRANGER} record")
        self.assertEqual(len(os.listdir(SHM / f"utrace-{STRANGER}")), 1)

    @as_root
    def test_child_that_cannot_use_the_chosen_folder_has_its_ring_file_in_the_default_one(self):
        self.play(f"do create queue setuid {STRANGER} fork record thread kill", 128 + SIGKILL,
                  UTRACE_RING_DIR=self.work / "chosen")
        self.assertEqual(marks(SHM / f"utrace-{STRANGER}"), TWO_LANES)

    @as_root
    @unless_sanitized
    def test_set_uid_program_ignores_the_variables(self):
        # Real and effective user differ at exec, which is all that the set-uid bit brings about.
        self.play("do create queue record thread report exit 1", 1, before=lambda: os.setresuid(STRANGER, 0, 0),
                  UTRACE_DIR=self.work / "d", UTRACE_RING_DIR=self.work / "r", XDG_STATE_HOME=self.work,
                  UTRACE_BUDGET="nonsense", UTRACE_LOG=1, UTRACE_ENABLE="-*", UTRACE_KEEP="never",
                  UTRACE_IDENTITY="job=chosen", RANK=3)
        self.assertEqual(list(self.work.rglob("*")), [self.home])
        self.assertEqual((marks(self.rings), marks(VAR_TMP / OWN)), (TWO_LANES, TWO_LANES))
        self.assertEqual(self.only(info(self.rings))["identity"], {})


def enter_namespace():
    for path in SOURCE, BUILD, Path(tempfile.gettempdir()):
        if {SHM, VAR_TMP} & {path.resolve(), *path.resolve().parents}:
            print(f"skipped: {path} lies in a folder that this test hides")
            sys.exit(SKIPPED)
    unshare = ["unshare", "--mount", "--propagation=private"]
    if os.geteuid() != 0:
        unshare.append("--map-root-user")
        os.environ["UTRACE_TEST_ONE_USER"] = "1"
    if not shutil.which("unshare") or subprocess.run([*unshare, "mount", "-n", "-t", "tmpfs", "x", SHM]).returncode:
        print("skipped: mount namespaces are not allowed here")
        sys.exit(SKIPPED)
    os.environ["UTRACE_TEST_OUTER_NAMESPACE"] = os.readlink("/proc/self/ns/mnt")
    os.execvp("unshare", [*unshare, sys.executable, "-B", *sys.argv])


if __name__ == "__main__":
    if os.environ.get("UTRACE_TEST_OUTER_NAMESPACE") in (None, os.readlink("/proc/self/ns/mnt")):
        enter_namespace()
    main()
