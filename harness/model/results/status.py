"""Exit statuses and signals, in all their spellings."""

from __future__ import annotations

import re

from harness.errors import suggest

# Linux's numbers, which are also the ones that a shell adds 128 to.
# The `signal` module has the host's, and a result may be read on another system.
SIGNALS = {
    1: "SIGHUP",
    2: "SIGINT",
    3: "SIGQUIT",
    4: "SIGILL",
    5: "SIGTRAP",
    6: "SIGABRT",
    7: "SIGBUS",
    8: "SIGFPE",
    9: "SIGKILL",
    10: "SIGUSR1",
    11: "SIGSEGV",
    12: "SIGUSR2",
    13: "SIGPIPE",
    14: "SIGALRM",
    15: "SIGTERM",
    16: "SIGSTKFLT",
    17: "SIGCHLD",
    18: "SIGCONT",
    19: "SIGSTOP",
    20: "SIGTSTP",
    21: "SIGTTIN",
    22: "SIGTTOU",
    23: "SIGURG",
    24: "SIGXCPU",
    25: "SIGXFSZ",
    26: "SIGVTALRM",
    27: "SIGPROF",
    28: "SIGWINCH",
    29: "SIGIO",
    30: "SIGPWR",
    31: "SIGSYS",
}

WINDOWS_STATUSES = {
    0x80000003: "STATUS_BREAKPOINT",
    0x80000100: "EXCEPTION_WINE_STUB",
    0xC0000005: "STATUS_ACCESS_VIOLATION",
    0xC0000006: "STATUS_IN_PAGE_ERROR",
    0xC0000008: "STATUS_INVALID_HANDLE",
    0xC0000017: "STATUS_NO_MEMORY",
    0xC000001D: "STATUS_ILLEGAL_INSTRUCTION",
    0xC000007B: "STATUS_INVALID_IMAGE_FORMAT",
    0xC000008E: "STATUS_FLOAT_DIVIDE_BY_ZERO",
    0xC0000094: "STATUS_INTEGER_DIVIDE_BY_ZERO",
    0xC0000095: "STATUS_INTEGER_OVERFLOW",
    0xC0000096: "STATUS_PRIVILEGED_INSTRUCTION",
    0xC00000FD: "STATUS_STACK_OVERFLOW",
    0xC0000135: "STATUS_DLL_NOT_FOUND",
    0xC0000139: "STATUS_ENTRYPOINT_NOT_FOUND",
    0xC000013A: "STATUS_CONTROL_C_EXIT",
    0xC0000142: "STATUS_DLL_INIT_FAILED",
    0xC0000374: "STATUS_HEAP_CORRUPTION",
    0xC0000409: "STATUS_STACK_BUFFER_OVERRUN",
    0xC0000417: "STATUS_INVALID_CRUNTIME_PARAMETER",
    0xE06D7363: "CXX_EXCEPTION",
}

# Windows' `abort` ends a process with FAST_FAIL, but with 3 where SIGABRT has had a handler,
# as it has under the probe.
FAST_FAIL = 0xC0000409
ABORT_EXIT_CODE = 3

# Windows keeps a status's severity in its top two bits. Codes from here on are written in hex.
_FIRST_WINDOWS_STATUS = 0x40000000
_INT32_MIN = -(2**31)
_UINT32_MAX = 0xFFFFFFFF

# 1, -1073741819, 0xC0000005
_EXIT_CODE = re.compile(
    r"""
    [-+]?
    (?: (?P<hexadecimal> 0[xX] [0-9a-fA-F]{1,16} ) | [0-9]{1,10} )
    """,
    re.VERBOSE,
)
# 11, or -11 as `subprocess` reports it
_SIGNAL_NUMBER = re.compile(r"-?(?P<number>[0-9]{1,2})")


def unsigned(code: int) -> int:
    return code & _UINT32_MAX


def parse_exit_code(text: str) -> int:
    """An exit code, unsigned: `-1073741819`, `3221225477` and `0xC0000005` are one code."""
    text = text.strip()
    for code, name in WINDOWS_STATUSES.items():
        if text.upper() == name:
            return code
    if found := _EXIT_CODE.fullmatch(text):
        base = 16 if found["hexadecimal"] else 10
        code = int(text, base)
        if _INT32_MIN <= code <= _UINT32_MAX:
            return unsigned(code)
    raise ValueError(
        f"'{text}' is not a 32-bit exit code. Write one like 1, -1073741819 or 0xC0000005."
    )


def parse_signal(text: str) -> str:
    """A signal's name: `segv`, `11` and `-11` are all `SIGSEGV`."""
    typed = text.strip().upper()
    if found := _SIGNAL_NUMBER.fullmatch(typed):
        number = int(found["number"])
        if number in SIGNALS:
            return SIGNALS[number]
    name = "SIG" + typed.removeprefix("SIG")
    if name not in SIGNALS.values():
        raise ValueError(f"unknown signal '{text}'. {_suggest_signal(name)}")
    return name


def _suggest_signal(name: str) -> str:
    # `suggest` compares in lower case, so the names go in lowered and are raised again.
    hint = suggest(name, [known.lower() for known in SIGNALS.values()])
    return re.sub(r"sig[a-z0-9]+", lambda found: found[0].upper(), hint)


def describe_exit_code(code: int) -> str:
    if code < _FIRST_WINDOWS_STATUS:
        return f"exit code {code}"
    if code in WINDOWS_STATUSES:
        return f"exit code 0x{code:08X} ({WINDOWS_STATUSES[code]})"
    return f"exit code 0x{code:08X}"
