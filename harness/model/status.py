"""Exit statuses and signals, in all their spellings."""

from __future__ import annotations

import re

from harness.errors import suggest

# Linux's numbers, which are also the ones that a shell adds 128 to.
SIGNALS = dict(
    enumerate(
        (
            *(
                "SIGHUP",
                "SIGINT",
                "SIGQUIT",
                "SIGILL",
                "SIGTRAP",
                "SIGABRT",
                "SIGBUS",
                "SIGFPE",
                "SIGKILL",
                "SIGUSR1",
            ),
            *(
                "SIGSEGV",
                "SIGUSR2",
                "SIGPIPE",
                "SIGALRM",
                "SIGTERM",
                "SIGSTKFLT",
                "SIGCHLD",
                "SIGCONT",
                "SIGSTOP",
            ),
            *(
                "SIGTSTP",
                "SIGTTIN",
                "SIGTTOU",
                "SIGURG",
                "SIGXCPU",
                "SIGXFSZ",
                "SIGVTALRM",
                "SIGPROF",
                "SIGWINCH",
            ),
            *("SIGIO", "SIGPWR", "SIGSYS"),
        ),
        start=1,
    )
)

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


def unsigned(code: int) -> int:
    return code & 0xFFFFFFFF


def parse_exit_code(text: str) -> int:
    """`-1073741819`, `3221225477` and `0xC0000005` are one code."""
    text = text.strip()
    for code, name in WINDOWS_STATUSES.items():
        if text.upper() == name:
            return code
    if re.fullmatch(r"[-+]?(0[xX][0-9a-fA-F]{1,16}|[0-9]{1,10})", text):
        code = int(text, 16 if "x" in text.lower() else 10)
        if -(2**31) <= code < 2**32:
            return unsigned(code)
    raise ValueError(
        f"'{text}' is not a 32-bit exit code. Write one like 1, -1073741819 or 0xC0000005."
    )


def parse_signal(text: str) -> str:
    name = text.strip().upper()
    if re.fullmatch(r"-?[0-9]{1,2}", name) and abs(int(name)) in SIGNALS:
        return SIGNALS[abs(int(name))]
    name = "SIG" + name.removeprefix("SIG")
    if name not in SIGNALS.values():
        hint = suggest(name, [known.lower() for known in SIGNALS.values()])
        raise ValueError(
            f"unknown signal '{text}'. {re.sub(r'sig[a-z0-9]+', lambda m: m[0].upper(), hint)}"
        )
    return name


def describe_exit_code(code: int) -> str:
    if code < 0x40000000:
        return f"exit code {code}"
    return f"exit code 0x{code:08X}" + (
        f" ({WINDOWS_STATUSES[code]})" if code in WINDOWS_STATUSES else ""
    )
