"""Starts one attempt and outlives it. Runs on the cell's interpreter, so it keeps to Python 3.6.

Usage: warden.py FOLDER NAME

FOLDER/NAME.job holds the command and its variables; the status goes to FOLDER/NAME.end.
A byte on stdin asks for the Python stack and ends the tree. So does the end of stdin, which means
the harness is gone. A job that "waits" begins only with the byte `b`.

A parent is needed because a sandbox and a container blur the status: a signal looks like an exit
code.
"""

import _signal as signal
import _thread
import marshal
import posix as os  # importing `os` itself would take a third of an empty attempt's time
import sys
import time

PLACE = sys.argv[1] + "/" + sys.argv[2]
PR_SET_CHILD_SUBREAPER = 36
SECONDS_TO_WRITE_STACK = 0.3
SECONDS_TO_DRAIN = 5
MOST_STDOUT_BYTES = 2**26
CANNOT_START = 127


def report(text, ending=".end"):
    with open(PLACE + ending, "wb") as file:
        file.write(text.encode("utf-8", "replace"))


def children():
    """This process's children, and their groups as the negative numbers that `kill` takes."""
    if sys.platform != "linux":
        return []
    found = []
    for name in os.listdir("/proc"):
        try:
            pid = int(name)
            parent, group = parent_and_group(pid)
        except (OSError, ValueError):  # not a process, or no longer one
            continue
        if parent != os.getpid():
            continue
        if group != os.getpgrp():
            found.append(-group)
        found.append(pid)
    return found


def parent_and_group(pid):
    # 4321 (a name) S 4300 4321 ...
    with open("/proc/%d/stat" % pid, "rb") as file:
        after_name = file.read().rpartition(b")")[2]
    _state, parent, group = after_name.split()[:3]
    return int(parent), int(group)


def send(pid, number):
    try:
        os.kill(pid, number)
    except OSError:
        pass


def adopt_orphans():
    import ctypes

    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def hand_over(port):
    """Listens on this attempt's own loopback, and gives the socket to the harness's proxy."""
    import _socket as socket

    listener = socket.socket()
    listener.bind(("127.0.0.1", port))
    listener.listen(socket.SOMAXCONN)
    harness = socket.socket(socket.AF_UNIX)
    harness.connect(sys.argv[1] + "/handover")
    descriptor = listener.fileno().to_bytes(4, sys.byteorder)
    harness.sendmsg([b"."], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, descriptor)])
    harness.recv(1)  # it hangs up once it serves
    harness.close()
    listener.close()


def copy_stdout(pipe, done):
    """Passes the script's stdout on to the log, and keeps a copy that has no stderr in it."""
    with open(PLACE + ".stdout", "wb", buffering=0) as copy:
        for data in iter(lambda: os.read(pipe, 65536), b""):
            if copy.tell() < MOST_STDOUT_BYTES:
                copy.write(data)
            while data:
                data = data[os.write(1, data) :]
    done.release()


def become_command(job, stdout):
    """Runs in the forked child, and never returns."""
    command = job["command"]
    program = command[0]
    try:
        if not job["terminal"]:
            os.setsid()
            os.dup2(os.open("/dev/null", os.O_RDONLY), 0)
        if job["merge"]:
            os.dup2(1, 2)
        os.dup2(stdout, 1)
        for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT):
            signal.signal(number, signal.SIG_DFL)
        if "/" in program:
            os.execve(program, command, job["env"])
        else:
            from os import execvpe  # only the real `os` searches PATH

            execvpe(program, command, job["env"])
    except OSError as error:
        report("problem %s cannot be started: %s" % (program, error.strerror))
    finally:
        os._exit(CANNOT_START)


def end_on_request(pid):
    if os.read(0, 1) == b"s":
        send(-pid, signal.SIGURG)  # the probe answers with the Python stack
        time.sleep(SECONDS_TO_WRITE_STACK)
    send(-pid, signal.SIGKILL)


def wait_for(pid):
    """The status and resource usage of one child. Orphans that end before it are collected too."""
    while True:
        ended, status, usage = os.wait4(-1, 0)
        if ended == pid:
            return status, usage


def exit_code(status):
    if os.WIFSIGNALED(status):
        return -os.WTERMSIG(status)
    return os.WEXITSTATUS(status)


def peak_memory_bytes(usage):
    if sys.platform == "darwin":
        return usage.ru_maxrss
    return usage.ru_maxrss * 1024  # other systems count in KiB


def end_orphans():
    while children():
        for child in children():
            send(child, signal.SIGKILL)
        try:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        except OSError:
            pass


def run(job):
    reaps = job["reap"] or job["copy_stdout"]  # an orphan would hold the pipe open
    if reaps and sys.platform == "linux":
        adopt_orphans()
    stdout = 1
    if job["copy_stdout"]:
        pipe, stdout = os.pipe()
    pid = os.fork()
    if pid == 0:
        become_command(job, stdout)

    copying = _thread.allocate_lock()
    if job["copy_stdout"]:
        os.close(stdout)
        copying.acquire()
        _thread.start_new_thread(copy_stdout, (pipe, copying))
    if job["terminal"]:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    else:
        _thread.start_new_thread(end_on_request, (pid,))
    status, usage = wait_for(pid)
    could_not_start = os.access(PLACE + ".end", os.F_OK)  # the child has then said why
    if not could_not_start:
        report("%d %d" % (exit_code(status), peak_memory_bytes(usage)))

    send(-pid, signal.SIGKILL)
    if reaps:
        end_orphans()
    copying.acquire(timeout=SECONDS_TO_DRAIN)


if __name__ == "__main__":
    with open(PLACE + ".job", "rb") as source:
        todo = marshal.load(source)
    if todo["port"]:
        hand_over(todo["port"])
    if todo["waits"] and os.read(0, 1) != b"b":
        os._exit(0)
    report("", ".began")
    run(todo)
    os._exit(0)
