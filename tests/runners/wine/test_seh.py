"""Finding a crash's status in Wine's log of structured exceptions (SEH)."""

import pytest

from harness.runners.wine.seh import FaultLog
from support.needs import axes_of


@pytest.mark.wine
def test_a_fault_that_windows_survives_is_not_the_status(repro):
    caught = "import ctypes, faulthandler\ntry: ctypes.string_at(8)\nexcept OSError: pass\n"
    endings = {
        "a": "",
        "b": "faulthandler._sigfpe()",
        "c": "ctypes.windll.kernel32.ExitProcess(0xC0000409)",
    }
    for name, ending in endings.items():
        repro.case(caught + ending, name, base=axes_of("wine"), symptom={"exit_code": "0xC0000005"})
    done = repro.run()
    assert done.verdicts == ["pass", "error", "error"]
    statuses = [cell["attempts"][0]["status"] for cell in done.cells]
    assert statuses == [None, "STATUS_INTEGER_DIVIDE_BY_ZERO", "STATUS_STACK_BUFFER_OVERRUN"]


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
    assert log.first_fault(0x20).code == 0xC0000005
    assert log.first_fault(0x40) is None


@pytest.mark.parametrize("caller", ["call_handler", "call_teb_handler", "call_seh_handlers"])
def test_a_handler_that_continues_survives_the_fault_in_wine_8_and_10(caller):
    log = FaultLog()
    log.add(b"0020:0024:trace:seh:dispatch_exception code=c0000005 flags=0\n")
    assert log.first_fault(0x20).code == 0xC0000005
    log.add(f"0020:0024:trace:seh:{caller} handler at 00007F00 returned 0\n".encode())
    assert log.first_fault(0x20) is None


def test_a_child_whose_last_handler_never_returns_has_crashed():
    log = FaultLog()
    log.add(b"00ec:00f0:trace:seh:dispatch_exception code=c0000005 flags=0\n")
    log.add(b"00ec:00f0:trace:seh:call_seh_handlers calling handler 00006FFF (rec=0)\n")
    assert log.crashes_beside(0x20)[0xEC].code == 0xC0000005
    log.add(b"00ec:00f0:trace:seh:RtlRestoreContext returning to 1234\n")
    assert log.crashes_beside(0x20) == {}


def test_a_crash_of_wines_own_service_is_no_childs():
    log = FaultLog()
    for process, program in ((0x68, "winedevice.exe"), (0xD0, "python.exe")):
        thread = f"{process:04x}:{process + 4:04x}"
        path = rf"C:\\windows\\system32\\{program}"
        lines = (
            f'{thread}:trace:loaddll:build_module Loaded L"{path}" at 0000000140000000: builtin',
            f"{thread}:trace:seh:dispatch_exception code=c0000005 flags=0 addr=000000031CAA2391",
            f"wine: Unhandled page fault at address 000000031CAA2391 (thread {process + 4:04x})",
        )
        log.add("".join(f"{line}\n" for line in lines).encode())
    assert list(log.crashes_beside(0xC0)) == [0xD0]
