"""Where Wine or a pipe differs from what a reporter has on Windows."""

import struct
import zipfile

import pytest

from harness.runners.wine.prefix import forwarder
from support.needs import axes_of
from support.verdicts import Row, check_table

pytestmark = pytest.mark.wine

ENCODE_ERROR = {"symptom": {"exception": "UnicodeEncodeError"}}
KEY_ERROR = {"symptom": {"exception": "KeyError"}}


def test_a_pipe_has_the_code_page_and_a_console_takes_any_text(repro):
    piped_child = """
        import subprocess, sys
        print('开始')
        child = 'import sys; print(sys.stdout.encoding)'
        said = subprocess.check_output([sys.executable, '-c', child])
        assert said.strip() == b'cp1252', said
    """
    rows = {
        "the_bug": Row("fail", "print('✓ done')", ENCODE_ERROR),
        "fixed": Row("pass", "print('done')", ENCODE_ERROR),
        "before_the_bug": Row("fail", "print('开始训练'); {}['k']", KEY_ERROR),
        "no_symptom": Row("pass", "print('开始训练')"),
        "logged": Row(
            "fail", "import logging; logging.error('失败')", {"symptom": {"output": "失败"}}
        ),
        "in_code_page": Row("fail", "print('café failed')", {"symptom": {"output": "café failed"}}),
        "piped_child": Row("pass", piped_child),
        "file": Row("fail", "print('开始'); open('out', 'w').write('开始')", ENCODE_ERROR),
    }
    cells = check_table(repro, rows, base=axes_of("wine"))
    assert "as in a console" in cells["before_the_bug"]["notes"][0]


def importer(library, function):
    """A DLL that imports one function: the forwarder's headers, around an import table."""
    dll = bytearray(forwarder("importer.dll", "x" * 150, "x"))
    thunks_at, function_at, library_at = 0x1028, 0x1038, 0x1070
    table = struct.pack("<5I20x", 0, 0, 0, library_at, thunks_at)
    table += struct.pack("<2Q", function_at, 0)
    table += f"\0\0{function}".encode().ljust(library_at - function_at, b"\0") + library.encode()
    dll[0x200:] = table.ljust(0x200, b"\0")
    directories_at = 64 + 24 + 112
    dll[directories_at : directories_at + 16] = struct.pack("<4I", 0, 0, 0x1000, 40)
    return bytes(dll)


def write_wheel(path, files):
    files = files | {
        "lib/__init__.py": "",
        "lib-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: lib\nVersion: 1.0\n",
        "lib-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
    }
    files["lib-1.0.dist-info/RECORD"] = "".join(f"{name},,\n" for name in files)
    with zipfile.ZipFile(path, "w") as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)


def test_a_missing_export_of_a_package_is_evidence(repro):
    files = {
        "lib/runtime.dll": forwarder("runtime.dll", "old", "kernel32.GetTickCount"),
        "lib/whole.dll": importer("runtime.dll", "old"),
        "lib/broken.dll": importer("runtime.dll", "new"),
        "lib/system.dll": importer("kernel32.dll", "OnlyInWindows"),
    }
    write_wheel(repro.write("cases/lib-1.0-py3-none-any.whl", b""), files)
    load = "import ctypes, lib; ctypes.CDLL(lib.__path__[0] + '/{}.dll')"
    win_error = {"symptom": {"exception": "OSError", "message": "WinError 127"}}
    rows = {
        "named": Row("fail", load.format("broken"), win_error, "broken.dll needs new"),
        "other": Row("error", load.format("broken"), KEY_ERROR, "runtime.dll does not export"),
        "whole": Row("pass", load.format("whole"), win_error),
        "lack_of_wine": Row("pass", load.format("system"), win_error),
    }
    check_table(
        repro, rows, base=axes_of("wine") | {"packages": {"lib": "../lib-1.0-py3-none-any.whl"}}
    )


def test_a_childs_access_violation_is_seen(repro):
    crash = "import faulthandler; faulthandler._read_null()"
    script = f"import subprocess, sys; subprocess.call([sys.executable, '-c', {crash!r}])"
    row = Row("fail", script, {"symptom": {"exit_code": "0xC0000005"}}, "a child process")
    check_table(repro, {"child": row}, base=axes_of("wine"))


def test_tcl_finds_its_library(repro):
    row = Row("pass", "import tkinter; tkinter.Tcl().eval('info patchlevel')")
    check_table(repro, {"tcl": row}, base=axes_of("wine"))
