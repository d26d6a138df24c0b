"""Starts one attempt and outlives it. Runs on the cell's interpreter, so it keeps to Python 3.6.

Usage: warden.py FOLDER NAME. FOLDER/NAME.job holds the command and its variables; the status goes to FOLDER/NAME.end.
A byte on stdin asks for the Python stack and ends the tree. So does the end of stdin, which means the harness is gone.
A parent is needed because a sandbox and a container blur the status: a signal looks like an exit code.
"""

import _signal as signal
import _thread
import marshal
import posix as os  # importing `os` itself would take a third of an empty attempt's time
import sys
import time

PLACE = sys.argv[1] + "/" + sys.argv[2]


def report(text, ending=".end"):
    with open(PLACE + ending, "wb") as file:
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


def run(job):
    if job["reap"] and sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(
            36, 1, 0, 0, 0
        )  # PR_SET_CHILD_SUBREAPER: orphans come back to this process
    pid = os.fork()
    if pid == 0:
        try:
            if not job["terminal"]:
                os.setsid()
                os.dup2(os.open("/dev/null", os.O_RDONLY), 0)
            if job["merge"]:
                os.dup2(1, 2)
            for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT):
                signal.signal(number, signal.SIG_DFL)
            start = os.execve if "/" in job["command"][0] else __import__("os").execvpe
            start(job["command"][0], job["command"], job["env"])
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
    if not os.access(PLACE + ".end", os.F_OK):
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


if __name__ == "__main__":
    with open(PLACE + ".job", "rb") as source:
        todo = marshal.load(source)
    report("", ".began")
    run(todo)
    os._exit(0)
