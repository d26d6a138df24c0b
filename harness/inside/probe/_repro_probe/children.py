"""Passing the probe on to child processes, by variables that `os.environ` never holds."""

import os

from _repro_probe import journal, streams
from _repro_probe.imports import after_import, replace

SEARCH_PATH = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
# The places of some arguments, the same from Python 3.6 on.
FORK_EXEC_ENV = 5
FORK_EXEC_STDOUT = 9
CREATE_PROCESS_ENV = 6
CREATE_PROCESS_STARTUP = 8


def probe_variables(python_path, keeps_stdout):
    folders = [SEARCH_PATH]
    if python_path:
        folders.append(python_path)
    return {
        "PYTHONPATH": os.pathsep.join(folders),
        "REPRO_PROBE": journal.FOLDER,
        "REPRO_PROBE_PARENT": "0" if journal.IS_CHILD else str(journal.PID),
        "REPRO_PROBE_LOG": "1" if keeps_stdout and streams.ARE_THE_LOG else "0",
    }


def pass_on(keeps_stdout=True):
    """For a child that inherits this process's variables. `putenv` bypasses `os.environ`."""
    for name, value in probe_variables(os.environ.get("PYTHONPATH"), keeps_stdout).items():
        os.putenv(name, value)


def with_probe(env, keeps_stdout):
    """For a child that is given variables of its own, or None to inherit them."""
    if env is None:
        pass_on(keeps_stdout)
        return None
    env = {os.fsdecode(name): value for name, value in env.items()}
    env.update(probe_variables(os.fsdecode(env.get("PYTHONPATH", "")), keeps_stdout))
    return env


@after_import("_posixsubprocess")
def watch_fork_exec(module):
    original = module.fork_exec

    def fork_exec(*arguments):
        arguments = list(arguments)
        keeps_stdout = arguments[FORK_EXEC_STDOUT] == -1
        entries = arguments[FORK_EXEC_ENV]  # such as b"NAME=value"
        if entries is None:
            pass_on(keeps_stdout)
        else:
            env = with_probe(dict(entry.split(b"=", 1) for entry in entries), keeps_stdout)
            arguments[FORK_EXEC_ENV] = [b"=".join(map(os.fsencode, pair)) for pair in env.items()]
        return original(*arguments)

    replace(module, "fork_exec", fork_exec)


@after_import("_winapi")
def watch_create_process(module):
    original = module.CreateProcess

    def create_process(*arguments):
        arguments = list(arguments)
        keeps_stdout = getattr(arguments[CREATE_PROCESS_STARTUP], "hStdOutput", None) is None
        arguments[CREATE_PROCESS_ENV] = with_probe(arguments[CREATE_PROCESS_ENV], keeps_stdout)
        return original(*arguments)

    replace(module, "CreateProcess", create_process)


def watch_function(name):
    """For the functions of `os` that take a program, its arguments and its variables."""
    original = getattr(os, name)

    def start(path, argv, env, **options):
        keeps_stdout = not options.get("file_actions")
        return original(path, argv, with_probe(env, keeps_stdout), **options)

    replace(os, name, start)


def watch_system():
    original = os.system

    def system(command):
        pass_on()
        return original(command)

    replace(os, "system", system)


def watch():
    pass_on()  # for `os.execv`, and for what a C library starts
    watch_system()
    for name in ("execve", "posix_spawn", "posix_spawnp"):
        if hasattr(os, name):
            watch_function(name)
