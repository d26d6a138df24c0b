"""Watching must not change what is watched, and must not be fooled."""

import os
import sys

import pytest

from harness.model.result import Attempt, Raised
from harness.runners.capture import Capture
from harness.runners.diagnosis import diagnose, signatures
from harness.runners.seh import FaultLog
from support.needs import axes_of, need_docker, need_wine


@pytest.mark.parametrize("python", ["3.6", "3.14"])
def test_the_script_starts_as_it_would_by_hand(repro, index, python):
    index.add("lib", "1.0", files={"lib/unused.py": ""})
    repro.env |= {
        "PYTHONPATH": os.environ.get("PYTHONPATH", "") + os.pathsep + "/leak",
        "LEAK": "1",
        "PYTHONOPTIMIZE": "1",
    }
    script = f"""
        import sys
        before = set(sys.modules)
        import importlib.util, os, subprocess
        plain = subprocess.check_output([sys.executable, "-c", "import sys; print(*sys.modules)"]).decode().split()
        assert before - set(plain) <= {{"atexit", "faulthandler", "sitecustomize"}}, before - set(plain)
        assert (__name__, sys.argv, sys.path[0]) == ("__main__", ["repro.py"], os.getcwd())
        assert "%d.%d" % sys.version_info[:2] == "{python}" and not sys.flags.optimize
        assert not [name for name in os.environ if name in ("LEAK", "PYTHONPATH") or "REPRO" in name]
        assert sorted(os.listdir(".")) == ["case.yaml", "repro.py"] and not any("probe" in path for path in sys.path)
        open("left-behind", "w").close()
        assert importlib.util.find_spec("lib")
        raise KeyError("all is as it should be")
    """
    repro.case(
        script,
        base={"python": python, "packages": {"lib": "1.0"}},
        repeat=2,
        symptom={"exception": "KeyError"},
    )
    cell = repro.run().cell
    assert [attempt["outcome"] for attempt in cell["attempts"]] == ["fail", "fail"], repro.log(cell)
    assert cell["imported"] == []


def test_only_the_main_process_uncaught_exception_counts(repro):
    scripts = {
        "thread": "import threading\nthreading.Thread(target=lambda: {}['k']).start()",
        "child": "import subprocess, sys\nsys.exit(subprocess.call([sys.executable, '-c', '{}[1]']))",
        "shown": "import sys\ntry: {}['k']\nexcept KeyError: sys.excepthook(*sys.exc_info())\nsys.exit(1)",
        "hooked": "import sys\nsys.excepthook = lambda *_: None\n{}['k']",
        "noted": "error = KeyError('k')\nerror.__notes__ = ['ValueError: a note']\nraise error",
        "grouped": "raise ExceptionGroup('several', [ValueError(), KeyError('k')])",
    }
    for name, script in scripts.items():
        repro.case(script, name, base={"python": "3.14"}, symptom={"exception": "KeyError"})
    verdicts = {cell["case"]: cell["verdict"] for cell in repro.run().cells}
    assert verdicts == {
        "thread": "pass",
        "child": "error",
        "shown": "error",
        "hooked": "fail",
        "noted": "fail",
        "grouped": "fail",
    }


def test_a_fault_that_windows_survives_is_not_the_status(repro):
    caught = "import ctypes, faulthandler\ntry: ctypes.string_at(8)\nexcept OSError: pass\n"
    for name, rest in {
        "a": "",
        "b": "faulthandler._sigfpe()",
        "c": "ctypes.windll.kernel32.ExitProcess(0xC0000409)",
    }.items():
        repro.case(caught + rest, name, base=axes_of("wine"), symptom={"exit_code": "0xC0000005"})
    found = [(cell["verdict"], cell["attempts"][0]["status"]) for cell in repro.run().cells]
    assert found == [
        ("pass", None),
        ("error", "STATUS_INTEGER_DIVIDE_BY_ZERO"),
        ("error", "STATUS_STACK_BUFFER_OVERRUN"),
    ]


def test_the_first_fault_of_a_fatal_chain_counts():
    log = FaultLog()
    lines = [
        b"0020:0024:trace:seh:dispatch_exception code=c0000094 flags=0",
        b"0020:0024:trace:seh:RtlRestoreContext returning to 1234",
        b"0030:0034:trace:seh:dispatch_exception code=c000001d flags=0",
        b"0020:0024:trace:seh:dispatch_exception code=e06d7363 flags=1",
        b"0020:0024:trace:seh:dispatch_exception code=c0000005 flags=0",
        b"0020:0024:trace:seh:call_vectored_handlers handler at 0000 returned 0",
        b"0020:0024:trace:seh:dispatch_exception code=c00000fd flags=0",
    ]
    for byte in b"\n".join([*lines, b""]):
        log.add(bytes([byte]))
    assert (log.first_fault(0x20), log.first_fault(0x40)) == (0xC0000005, None)


def test_output_is_found_across_every_cut():
    for padding in range(2**20 - 12, 2**20 + 4):
        capture = Capture(["the needle", "^edle"])
        for chunk in (b"x" * padding, b"the ne", b"edle", b"y" * 2**20):
            capture.add(chunk)
        capture.close()
        assert capture.seen == {"the needle"}


def test_a_slow_pattern_cannot_hang_a_run(repro):
    repro.case("print('a' * 5000 + '!')", symptom={"output": "^(a|aa|a?a)+(?=b)\\1$"})
    cell = repro.run().cell
    assert cell["verdict"] == "error" and "too slow" in cell["reason"]


@pytest.mark.skipif(
    sys.platform != "linux", reason="only Linux says how long a process waited for a core"
)
def test_load_does_not_make_a_hang(repro):
    script = """
        import os, time
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        if not os.fork():
            while True: pass
        while time.process_time() < 2.4: pass
    """
    repro.case(script, timeout=4, symptom={"hang": True})
    cell = repro.run().cell
    assert cell["verdict"] == "pass" and cell["attempts"][0]["seconds"] > 4


@pytest.mark.parametrize(
    ("message", "advice"),
    [
        ("core_avx.so: undefined symbol: _dl_sym, version GLIBC_PRIVATE", "image=debian:11"),
        ("/lib/libm.so.6: version `GLIBC_2.35' not found", "needs 2.35"),
        ("libGL.so.1: cannot open shared object file", "[libgl1]"),
        ("libfoo.so.3: cannot open shared object file", "libfoo.so.3 is missing"),
        ("DLL load failed while importing _core", "a DLL is missing"),
        ("numpy.dtype size changed, may indicate binary incompatibility", "NumPy ABI"),
        ("Found no NVIDIA driver on your system", "no CUDA driver"),
        ("No module named 'distutils'", "of distutils; try an older python"),
        ("Call to unimplemented function ucrtbase.dll.crealf", "Wine lacks"),
    ],
)
def test_diagnoses(message, advice):
    assert advice in diagnose(
        Attempt(exit_code=1, exception=Raised("ImportError", message)), b"", "wine"
    )


def test_an_unknown_error_gets_no_diagnosis():
    assert len(signatures()) > 20
    assert diagnose(Attempt(exit_code=1, exception=Raised("KeyError", "x")), b"", "local") is None
    assert "illegal instruction" in diagnose(Attempt(signal="SIGILL"), b"", "local")


def test_wheels_are_chosen_for_the_images_glibc(repro, index):
    need_docker()
    for glibc in (17, 34):
        index.add("lib", "1.0", f"GLIBC = {glibc}", tag=f"py3-none-manylinux_2_{glibc}_x86_64")
    repro.case(
        "import lib; print(lib.GLIBC)",
        base={"packages": {"lib": "1.0"}},
        matrix=[{"image": "debian:11", "installer": ["uv", "pip"]}],
    )
    assert [repro.log(cell) for cell in repro.run().cells] == ["17\n", "17\n"]


@pytest.mark.slow
def test_system_packages_cure_a_diagnosed_lack(repro):
    script = "import ctypes; ctypes.CDLL('libpopt.so.0')"
    repro.case(script, "a", base=axes_of("docker"), symptom={"exception": "KeyError"})
    repro.case(script, "b", base=axes_of("docker"), system_packages=["libpopt0"])
    bare, cured = repro.run().cells
    assert "system_packages" in bare["diagnosis"] and cured["verdict"] == "pass", cured["reason"]


def test_no_engine_or_no_image_is_skipped(repro, index, tmp_path):
    need_docker()
    repro.case(base={"image": f"{index.root.split('/')[2]}/nothing:1"})
    done = repro.run()
    assert (done.code, done.verdicts) == (3, ["skipped"]) and "cannot be pulled" in done.cell[
        "reason"
    ]
    repro.env["DOCKER_HOST"] = f"unix://{tmp_path}/none.sock"
    assert "no Docker Engine" in repro.run().cell["reason"]


def test_wine_runs_what_todays_packages_need(repro):
    need_wine()
    script = """
        import ctypes, os, platform
        if os.environ["WHAT"] == "lack":
            raise ctypes.WinError(120)
        assert platform.machine() == "AMD64"  # through WMI
        noise = ctypes.create_string_buffer(16)
        assert ctypes.WinDLL("bcryptprimitives").ProcessPrng(noise, ctypes.c_size_t(16)) == 1 and any(noise.raw)  # Rust
        real = ctypes.CDLL("ucrtbase").crealf  # NumPy 2
        real.restype = ctypes.c_float
        assert real(ctypes.c_uint64(0x40000000)) == 2
    """
    repro.case(
        script,
        base={"platform": "windows", "python": "3.12"},
        matrix=[{"env": {"WHAT": ["needs", "lack"]}}],
    )
    done = repro.run()
    assert done.verdicts == ["pass", "error"], repro.log(done.cells[0])
    assert "Wine lacks" in done.cells[1]["reason"]
