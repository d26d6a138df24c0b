"""Passing the probe on to child processes, by variables that `os.environ` never holds."""

import os

from _repro_probe import journal, streams
from _repro_probe.callers import is_called_by_library
from _repro_probe.imports import after_import, replace

SEARCH_PATH = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
PLUMBING = ("subprocess", "os", "asyncio", "contextlib")
# The places of some arguments, the same from Python 3.6 on.
FORK_EXEC_ENV = 5
FORK_EXEC_STDOUT = 9
FORK_EXEC_STDERR = 11
CREATE_PROCESS_ENV = 6
CREATE_PROCESS_STARTUP = 8
NOT_REDIRECTED = (-1, 1, 2)


def probe_variables(python_path, redirected):
    """`redirected` holds 1 and 2 where the child's stdout and stderr are not this process's."""
    folders = [SEARCH_PATH]
    if python_path:
        folders.append(python_path)
    writes_the_log = streams.ARE_THE_LOG and 1 not in redirected
    is_helper = journal.IS_HELPER or (2 in redirected and is_called_by_library(PLUMBING))
    return {
        "PYTHONPATH": os.pathsep.join(folders),
        "REPRO_PROBE": journal.FOLDER,
        "REPRO_PROBE_PARENT": "0" if journal.IS_CHILD else str(journal.PID),
        "REPRO_PROBE_LOG": str(int(writes_the_log)),
        "REPRO_PROBE_HELPER": str(int(is_helper)),
    }


def pass_on(redirected=()):
    """For a child that inherits this process's variables. `putenv` bypasses `os.environ`."""
    for name, value in probe_variables(os.environ.get("PYTHONPATH"), redirected).items():
        os.putenv(name, value)


def call_with_probe(start, env, redirected):
    """Calls `start` with the child's variables, which are None if it inherits them."""
    if env is not None:
        env = {os.fsdecode(name): value for name, value in env.items()}
        env.update(probe_variables(os.fsdecode(env.get("PYTHONPATH", "")), redirected))
        return start(env)
    pass_on(redirected)
    try:
        return start(None)
    finally:
        pass_on()


def with_argument(arguments, place, value):
    return (*arguments[:place], value, *arguments[place + 1 :])


@after_import("_posixsubprocess")
def watch_fork_exec(module):
    original = module.fork_exec

    def fork_exec(*arguments):
        def start(env):
            if env is not None:
                env = [b"=".join(map(os.fsencode, pair)) for pair in env.items()]
            return original(*with_argument(arguments, FORK_EXEC_ENV, env))

        env = arguments[FORK_EXEC_ENV]  # such as [b"NAME=value"]
        if env is not None:
            env = dict(entry.split(b"=", 1) for entry in env)
        targets = {1: arguments[FORK_EXEC_STDOUT], 2: arguments[FORK_EXEC_STDERR]}
        redirected = [number for number in targets if targets[number] not in NOT_REDIRECTED]
        return call_with_probe(start, env, redirected)

    replace(module, "fork_exec", fork_exec)


@after_import("_winapi")
def watch_create_process(module):
    original = module.CreateProcess

    def create_process(*arguments):
        def start(env):
            return original(*with_argument(arguments, CREATE_PROCESS_ENV, env))

        # Where one stream is redirected, Windows is given handles for all.
        has_handles = getattr(arguments[CREATE_PROCESS_STARTUP], "hStdOutput", None) is not None
        redirected = (1, 2) if has_handles else ()
        return call_with_probe(start, arguments[CREATE_PROCESS_ENV], redirected)

    replace(module, "CreateProcess", create_process)


def watch_function(name):
    """For the functions of `os` that take a program, its arguments and its variables."""
    original = getattr(os, name)

    def wrapper(path, argv, env, **options):
        # (POSIX_SPAWN_DUP2, 5, 1) redirects stdout.
        redirected = [action[-1] for action in options.get("file_actions") or ()]
        return call_with_probe(lambda env: original(path, argv, env, **options), env, redirected)

    replace(os, name, wrapper)
    if original in os.supports_fd:
        os.supports_fd.add(wrapper)


def watch_system():
    original = os.system

    def system(command):
        pass_on()  # the script may have changed PYTHONPATH
        return original(command)

    replace(os, "system", system)


def watch():
    pass_on()  # for `os.execv`, and for what a C library starts
    watch_system()
    for name in ("execve", "posix_spawn", "posix_spawnp"):
        if hasattr(os, name):
            watch_function(name)
