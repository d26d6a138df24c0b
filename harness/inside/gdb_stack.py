"""Runs inside gdb, whose program is the warden, and records the stack of each process that crashes.

Each crash is one line of JSON in ../probe/crashes, in the order in which the processes died.
"""

import json
import os
import re

import gdb

CRASHES = os.path.abspath("../probe/crashes")  # gdb starts in the attempt's `work` folder
MOST_FRAMES = 100
SETTINGS = (
    # Every process of the attempt is followed, and all of them run at once.
    "set detach-on-fork off",
    "set schedule-multiple on",
    # A framework's symbols take minutes to read, so only those on the stack are.
    "set auto-solib-add off",
    "set auto-load off",  # a package could bring a script for gdb to run
    "set disable-randomization off",
    "handle all nostop noprint pass",
    "handle SIGINT nostop noprint pass",  # `all` leaves it out
    "handle SIGSEGV SIGABRT SIGBUS SIGILL SIGFPE stop print pass",
)

events = []  # gdb may not be driven from within its own event handlers
crashes = {}  # by the number of gdb's "inferior", which is a process
loaded = set()


def frames():
    frame = gdb.newest_frame()
    for _ in range(MOST_FRAMES):
        if frame is None:
            return
        yield frame
        try:
            frame = frame.older()
        except gdb.error:  # the stack is corrupt from here on
            return


def library_of(frame):
    return gdb.solib_name(frame.pc())


def load_next_library():
    """Reads the symbols and unwinding tables of one library. False if all have been read."""
    for frame in frames():
        library = library_of(frame)
        key = (gdb.selected_inferior().num, library)
        if library and key not in loaded:
            loaded.add(key)
            # gdb takes a POSIX pattern, in which Python's escapes mean other things.
            gdb.execute("sharedlibrary " + re.sub(r"[^\w/]", ".", library, flags=re.ASCII))
            return True
    return False


def call_of(frame):
    path = library_of(frame)
    if path is None and frame.name():
        path = gdb.current_progspace().filename
    return {"path": path or "", "function": frame.name()}


def note_signal(signal):
    while load_next_library():
        pass
    process = gdb.selected_inferior().num
    # A handler such as faulthandler's reports the first signal, and then raises another.
    is_in_handler = any(frame.type() == gdb.SIGTRAMP_FRAME for frame in frames())
    if process in crashes and is_in_handler:
        crashes[process]["kind"] = signal
    else:
        crashes[process] = {"kind": signal, "calls": [call_of(frame) for frame in frames()]}


def note_exit(event):
    crash = crashes.pop(event.inferior.num, None)
    has_survived = hasattr(event, "exit_code")
    if crash and not has_survived:
        with open(CRASHES, "a") as file:
            file.write(json.dumps(crash) + "\n")


def follow_to_the_end():
    warden = gdb.selected_inferior()
    gdb.execute("run")
    while warden.pid:
        while events:
            event = events.pop(0)
            if isinstance(event, gdb.SignalEvent):
                note_signal(event.stop_signal)
        if gdb.selected_thread() is None:  # its process has ended
            gdb.execute("inferior %d" % warden.num)
        gdb.execute("continue")


for setting in SETTINGS:
    gdb.execute(setting)
gdb.events.stop.connect(events.append)
gdb.events.exited.connect(note_exit)
follow_to_the_end()
