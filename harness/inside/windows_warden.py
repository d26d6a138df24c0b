"""The warden on Windows, native or under Wine: see warden.py. Only a Windows parent sees all 32 bits of a status."""

import _thread
import _winapi
import ctypes
import marshal
import msvcrt
import os
import sys

PLACE = sys.argv[1] + "/" + sys.argv[2]


def report(text, ending=".end"):
    with open(PLACE + ending, "wb") as file:
        file.write(text.encode("utf-8", "replace"))


def run(job):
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
        process, _, pid, _ = _winapi.CreateProcess(
            None, job["command"], None, None, True, 0, env, None, Startup
        )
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
    with open(PLACE + ".job", "rb") as source:
        todo = marshal.load(source)
    report("", ".began")
    run(todo)
    os._exit(0)
