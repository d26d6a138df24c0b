"""The warden on Windows, native or under Wine: see warden.py.

Only a Windows parent sees all 32 bits of a status.
"""

import _thread
import _winapi
import ctypes
import marshal
import msvcrt
import os
import sys

PLACE = sys.argv[1] + "/" + sys.argv[2]

# SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX
NO_ERROR_DIALOGS = 0x8003
THIS_PROCESS = -1
KILL_ON_JOB_CLOSE = 0x2000
# JOBOBJECT_EXTENDED_LIMIT_INFORMATION: its class, and its layout in 32-bit words
EXTENDED_LIMITS = 9
EXTENDED_LIMITS_WORDS = 36
LIMIT_FLAGS_WORD = 4
SECONDS_TO_DRAIN = 2  # an orphan may hold the pipe open
MOST_STDOUT_BYTES = 2**26


def report(text, ending=".end"):
    with open(PLACE + ending, "wb") as file:
        file.write(text.encode("utf-8", "replace"))


def tie_descendants_to_this_process(kernel):
    """Joins a job object, all of whose processes end when this one does."""
    kernel.CreateJobObjectW.restype = ctypes.c_void_p
    tree = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
    limits = (ctypes.c_uint32 * EXTENDED_LIMITS_WORDS)()
    limits[LIMIT_FLAGS_WORD] = KILL_ON_JOB_CLOSE
    kernel.SetInformationJobObject(tree, EXTENDED_LIMITS, limits, ctypes.sizeof(limits))
    kernel.AssignProcessToJobObject(tree, ctypes.c_void_p(THIS_PROCESS))


def copy_stdout(pipe, done):
    with open(PLACE + ".stdout", "wb", buffering=0) as copy:
        for data in iter(lambda: os.read(pipe, 65536), b""):
            if copy.tell() < MOST_STDOUT_BYTES:
                copy.write(data)
            while data:
                data = data[os.write(1, data) :]
    done.release()


def startup_info(job, stdout):
    """What subprocess.STARTUPINFO would hold, without the cost of importing it."""

    class Startup:
        dwFlags = wShowWindow = 0
        hStdInput = hStdOutput = hStdError = lpAttributeList = None

    if not job["terminal"]:
        Startup.dwFlags = _winapi.STARTF_USESTDHANDLES
        Startup.hStdInput = msvcrt.get_osfhandle(os.open(os.devnull, os.O_RDONLY))
        Startup.hStdOutput = msvcrt.get_osfhandle(stdout)
        Startup.hStdError = msvcrt.get_osfhandle(1)
        for handle in (Startup.hStdInput, Startup.hStdOutput, Startup.hStdError):
            os.set_handle_inheritable(handle, True)
    return Startup


def variables(job):
    env = {}
    if job["inherit"]:
        env.update(os.environ)
        # It has set Wine's time zone. The C runtime would misread a name such as Asia/Tokyo.
        env.pop("TZ", None)
    env.update(job["env"])
    return env


def end_on_request():
    os.read(0, 1)
    os._exit(1)


def run(job):
    kernel = ctypes.WinDLL("kernel32")
    kernel.SetErrorMode(NO_ERROR_DIALOGS)
    tie_descendants_to_this_process(kernel)

    stdout = 1
    if job["copy_stdout"]:
        pipe, stdout = os.pipe()
    startup = startup_info(job, stdout)
    env = variables(job)
    try:
        process, _, pid, _ = _winapi.CreateProcess(
            None,  # the program is the command's first word
            job["command"],
            None,  # the process's security attributes
            None,  # the thread's
            True,  # inherit handles
            0,  # creation flags
            env,
            None,  # the working folder is this process's
            startup,
        )
    except OSError as error:
        report("problem %s cannot be started: %s" % (job["command"], error.strerror))
        return

    copying = _thread.allocate_lock()
    if job["copy_stdout"]:
        os.close(stdout)
        copying.acquire()
        _thread.start_new_thread(copy_stdout, (pipe, copying))
    if job["listen"]:
        _thread.start_new_thread(end_on_request, ())
    _winapi.WaitForSingleObject(process, _winapi.INFINITE)
    code = _winapi.GetExitCodeProcess(process)
    report("%d 0 %d" % (code, pid))  # the peak memory is not measured
    copying.acquire(timeout=SECONDS_TO_DRAIN)


if __name__ == "__main__":
    with open(PLACE + ".job", "rb") as source:
        todo = marshal.load(source)
    report("", ".began")
    run(todo)
    os._exit(0)
