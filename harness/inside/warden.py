"""Starts one attempt and outlives it. Runs on the cell's interpreter, so it keeps to Python 3.6.

Usage: warden.py FOLDER NAME. FOLDER/NAME.job holds the command and its variables; the status goes to FOLDER/NAME.end.
A byte on stdin asks for the Python stack and ends the tree. So does the end of stdin, which means the harness is gone.
A parent is needed because a sandbox, a container and Wine each blur the status: a signal looks like an exit code,
and a 32-bit Windows status loses all but 8 bits.
"""

import _thread
import marshal
import os
import sys
import time


def report(text, ending=".end"):
    with open(os.path.join(sys.argv[1], sys.argv[2] + ending), "wb") as file:
        file.write(text.encode("utf-8", "replace"))


def children():
    found = []
    for name in os.listdir("/proc") if sys.platform == "linux" else ():
        try:
            with open("/proc/%d/stat" % int(name), "rb") as file:
                parent, group = file.read().rpartition(b")")[2].split()[1:3]
            if int(parent) == os.getpid():
                found += [-int(group), int(name)] if int(group) != os.getpgrp() else [int(name)]
        except (OSError, ValueError):
            pass
    return found


def send(pid, number):
    try:
        os.kill(pid, number)
    except OSError:
        pass


def run_posix(job):
    import _signal as signal

    if job["reap"] and sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER: orphans come back to this process
    pid = os.fork()
    if pid == 0:
        try:
            if not job["terminal"]:
                os.setsid()
                os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            if job["merge"]:
                os.dup2(1, 2)
            for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT):
                signal.signal(number, signal.SIG_DFL)
            os.execvpe(job["command"][0], job["command"], job["env"])
        except OSError as error:
            report("problem %s cannot be started: %s" % (job["command"][0], error.strerror))
        finally:
            os._exit(127)

    def listen():
        if os.read(0, 1) == b"s":
            send(-pid, signal.SIGURG)
            time.sleep(0.3)
        send(-pid, signal.SIGKILL)

    if job["terminal"]:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    else:
        _thread.start_new_thread(listen, ())
    ended = None
    while ended != pid:
        ended, status, usage = os.wait4(-1, 0)
    if not os.path.exists(os.path.join(sys.argv[1], sys.argv[2] + ".end")):
        code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
        report("%d %d" % (code, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)))
    send(-pid, signal.SIGKILL)
    while job["reap"] and children():
        for child in children():
            send(child, signal.SIGKILL)
        try:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        except OSError:
            pass


def run_windows(job):
    import _winapi
    import ctypes
    import msvcrt

    kernel = ctypes.WinDLL("kernel32")
    kernel.SetErrorMode(0x8003)  # a crash opens no dialog
    kernel.CreateJobObjectW.restype = ctypes.c_void_p
    tree = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
    limits = (ctypes.c_uint32 * 36)()  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION
    limits[4] = 0x2000  # every process of the job ends when this one does
    kernel.SetInformationJobObject(tree, 9, limits, ctypes.sizeof(limits))
    kernel.AssignProcessToJobObject(tree, ctypes.c_void_p(-1))

    class Startup:
        dwFlags = wShowWindow = 0
        hStdInput = hStdOutput = hStdError = lpAttributeList = None

    if not job["terminal"]:
        Startup.dwFlags = _winapi.STARTF_USESTDHANDLES
        Startup.hStdInput = msvcrt.get_osfhandle(os.open(os.devnull, os.O_RDONLY))
        Startup.hStdOutput = Startup.hStdError = msvcrt.get_osfhandle(1)
        os.set_handle_inheritable(Startup.hStdInput, True)
        os.set_handle_inheritable(Startup.hStdOutput, True)
    env = dict(os.environ if job["inherit"] else {}, **job["env"])
    try:
        process, _, pid, _ = _winapi.CreateProcess(None, job["command"], None, None, True, 0, env, None, Startup)
    except OSError as error:
        return report("problem %s cannot be started: %s" % (job["command"], error.strerror))

    def listen():
        os.read(0, 1)
        os._exit(1)

    if job["listen"]:
        _thread.start_new_thread(listen, ())
    _winapi.WaitForSingleObject(process, _winapi.INFINITE)
    return report("%d 0 %d" % (_winapi.GetExitCodeProcess(process), pid))


if __name__ == "__main__":
    with open(os.path.join(sys.argv[1], sys.argv[2] + ".job"), "rb") as source:
        todo = marshal.load(source)
    report("", ".began")
    (run_windows if os.name == "nt" else run_posix)(todo)
    os._exit(0)
