"""Names that come from elsewhere than a binary: simpleperf's and hiperf's additions, perf's map files, Rust."""
import os
import platform
import sys
import unittest
from pathlib import Path

sys.path.insert(0, os.environ["UTRACE_SRC"] + "/tests/support")
from perf_data import BASIC, CALLCHAIN, ID, IN_KERNEL, IN_USER, KERNEL, USER, Recording, hiperf
from report_case import Case


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    return b"".join(varint(number << 3) + varint(value) if isinstance(value, int) else varint(number << 3 | 2) + varint(len(value)) + value
                    for number, value in fields)


class Simpleperf(Case):
    KERNEL_MODULE, ELF, DEX = 1, 2, 3
    # Path: type, lowest address, its offset, and one symbol of 0x10 bytes.
    FILES = {"/system/lib64/libc.so": (ELF, 0x5000, 0x4000, 0x5100, "_ZN3art6Thread3RunEv"),
             "/data/app/base.apk!/classes.dex": (DEX, 0, 0, 0x2100, "com.example.Main.run"),
             "jit_app_cache:0-900": (ELF, 0, 0, 0x30100, "com.example.Main.hot"),
             "/vendor/wlan.ko": (KERNEL_MODULE, 0x40, 0x80, 0xc0, "wlan_poll")}

    def recording(self, values=b""):
        made = Recording().event("", BASIC | CALLCHAIN | ID, kind=4, config=17).event("", BASIC | CALLCHAIN | ID, kind=2, config=68)
        made.features[129] = b"simpleperf_version\x001.build.7\0event_type_info\0raw-cpu-cycles,4,17\nsched:sched_switch,2,68\0" + values
        made.comm(1, 1, "app")
        made.mmap(1, 0x10000, 0x1000, "/system/lib64/libc.so", offset=0x4000)
        made.mmap(1, 0x20000, 0x1000, "/data/app/base.apk!/classes.dex", offset=0x2000)
        made.side_band(10, made.pack("IIQQQ24xII", 1, 1, 0x30000, 0x1000, 0, 0x4004, 0) + b"jit_app_cache:0-900\0", 0, USER)
        made.mmap(0, 0x800000, 0x400000, "[kernel.kallsyms]", mode=KERNEL)
        made.mmap(0, 0xf00000, 0x1000, "/vendor/wlan.ko", mode=KERNEL)
        kallsyms = "".join(f"{0x800000 + 0x100 * number:016x} T kernel_{number}\n" for number in range(3000)).encode()
        whole = made.pack("IHHI", 32769, *divmod(12 + len(kallsyms), 65536), len(kallsyms)) + kallsyms
        for at in range(0, len(whole), 60000):
            made.record(32772, whole[at:at + 60000])
        made.record(32773, b"")
        made.record(66, made.pack("I", 20) + bytes(20))
        made.record(32774, made.words([1, 1, 102]))
        made.sample(0xf00104, 5, time=10, mode=KERNEL, chain=[IN_KERNEL, 0xf00104, 0x800000 + 0x100 * 2999, IN_USER, 0x30104, 0x20104, 0x10104])
        made.sample(0x30104, 7, time=30, chain=[IN_USER, 0x10104])
        made.events.append(made.events[1])
        made.sample(0x10104, 1, time=100, event=2)
        made.events.pop()
        return made

    def plain_files(self, made):
        for path, (kind, lowest, offset, start, name) in self.FILES.items():
            body = path.encode() + b"\0" + made.pack("IQIQI", kind, lowest, 1, start, 0x10) + name.encode() + b"\0"
            body += made.pack("IQ", 1, 0) if kind == self.DEX else made.words([offset])
            made.features[128] = made.features.get(128, b"") + made.pack("I", len(body)) + body
        return made

    def protobuf_files(self, made):
        for path, (kind, lowest, offset, start, name) in self.FILES.items():
            body = message((1, path.encode()), (2, kind), (3, lowest), (4, message((1, start), (2, 0x10), (3, name.encode()))),
                           ({self.ELF: 6, self.KERNEL_MODULE: 7, self.DEX: 5}[kind], message((1, offset))))
            made.features[132] = made.features.get(132, b"") + made.pack("I", len(body)) + body
        return made

    def test_symbols_and_event_names(self):
        for embed in self.plain_files, self.protobuf_files:
            self.assertEqual(self.folded(embed(self.recording())), {
                "raw-cpu-cycles;app;art::Thread::Run();com.example.Main.run;com.example.Main.hot;kernel_2999;wlan_poll": 5,
                "raw-cpu-cycles;app;art::Thread::Run();com.example.Main.hot": 7, "sched:sched_switch;app;art::Thread::Run()": 1})
            self.assertRegex(self.report(None, "--sort", "dso"), r"(?s)\nsimpleperf: 1\.build\.7\n.* 7 jit_app_cache \n")

    def test_time_off_the_cpu(self):
        self.assertEqual(self.rows(self.plain_files(self.recording(b"trace_offcpu\0true\0")), "--sort", "func"),
                         ["70 com.example.Main.hot", "20 wlan_poll", "1 art::Thread::Run()"])

    def test_damage_is_named(self):
        for embed, feature in (self.plain_files, 128), (self.protobuf_files, 132):
            made = embed(self.recording())
            made.features[feature] = made.features[feature][:-3]
            self.assertIn("com.example.Main.hot", self.report(made, status=3, says=rf"feature {feature} \(simpleperf_files\) claims more"))
        made = self.recording()
        made.records.remove(made.pack("IHH", 32773, 0, 8))
        self.report(made, status=3, says="a record that was written in pieces is incomplete")


class OtherWriters(Case):
    def test_an_unknown_writer_is_named_as_that(self):
        made = Recording().event("cycles")
        made.sample(0x10)
        made.features[160] = b"data"
        self.report(made, says="not written by a known version of Linux perf, hiperf or simpleperf.* feature 160")
        del made.features[160]
        made.record(5000, b"data")
        self.report(made, says="not written by a known version .* record type 5000")

    def test_the_first_stack_table_of_hiperf(self):
        made = hiperf()
        nodes = {5: 1 << 60 | 0xfffff << 40 | IN_USER % 2**40, 0xfffff: 7 << 40 | 0x1208, 7: 0x1008}
        made.features[196] = made.pack("4I", 1, 1, 8 << 20, 3) + b"".join(made.pack("IQ", *node) for node in nodes.items())
        made.sample(0x1208, 9, rest=made.words([3 << 20 | 5]))
        self.assertEqual(self.folded(made), {"app;main;leaf": 9})

    def test_rust_names(self):
        names = {"_RNvNtCs1234abcd_6driver5queue6submit": "driver::queue::submit",
                 "_RINvCs1234abcd_6driver4waitmEB2_.llvm.123": "driver::wait::<u32>",
                 "_ZN55_$LT$driver..queue..Ring$u20$as$u20$core..ops..Drop$GT$4drop17h0123456789abcdefE":
                     "<driver::queue::Ring as core::ops::Drop>::drop",
                 "_ZN6driver5flushEv@plt": "driver::flush()@plt", "_Run": "_Run"}
        # Each argument names the one before it twice, so the whole would have 2^30 parts.
        endless = "_Z1f1AIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in "0123456789ABCDEFGHIJKLMNOPQRST")
        made = hiperf(names=[*names, endless])
        for index in range(len(names) + 1):
            made.sample(0x1000 + 0x100 * index)
        self.assertCountEqual(self.folded(made, "--sort", "func"), [*names.values(), endless])


class GeneratedCode(Case):
    PID = 2**22 + os.getpid()  # Above the kernel's limit, so no process's map has this name.
    MAP = ("\ufeff0x7000 0x100 LazyCompile:*old app.js:1\r\n\r\n7040 20 stale\r\nnonsense\r\n7000 100 py::main:/srv/app.py\r\n"
           "8000 10 dotnet [Tier1]")

    def recording(self, host):
        made = Recording().event("cycles", BASIC | CALLCHAIN)
        made.features[3] = made.text(host)
        made.comm(self.PID, self.PID, "app")
        made.mmap(self.PID, 0x7000, 0x1000, "//anon")
        made.mmap(self.PID, 0x8000, 0x1000, "/memfd:doublemapper (deleted)")
        made.sample(0x8004, pid=self.PID, chain=[IN_USER, 0x8004, 0x7044, 0x7200])
        return made

    def test_a_map_in_a_symbol_folder(self):
        Path(f"perf-{self.PID}.map").write_text(self.MAP)
        self.assertEqual(self.folded(self.recording("elsewhere"), "--symbol-dir", "."),
                         {"app;app@0x7200;py::main:/srv/app.py;dotnet [Tier1]": 1})
        self.assertEqual(self.rows(None, "--symbol-dir", ".", "--sort", "dso"), [f"1 /tmp/perf-{self.PID}.map"])

    def test_this_machines_map_serves_its_own_recordings_alone(self):
        path = Path(f"/tmp/perf-{self.PID}.map")
        with path.open("x") as file:
            self.addCleanup(path.unlink)
            file.write(self.MAP)
        self.assertEqual(self.rows(self.recording("elsewhere"), "--sort", "func"), ["1 /memfd:doublemapper (deleted)+0x4"])
        self.assertEqual(self.rows(self.recording(platform.node()), "--sort", "func"), ["1 dotnet [Tier1]"])
        os.utime("perf.data", (1e9, 1e9))
        self.assertNotIn("dotnet", self.report(None, says="is not used: it was made after the recording"))


if __name__ == "__main__":
    unittest.main(verbosity=2)
