"""A script sees in a cell what it sees after `python -m venv` and `python repro.py`."""

import os
import subprocess
import sys

import pytest

from support.needs import RUNNERS, axes_of
from support.verdicts import Row, check_table

# Each prints what it sees. docs/limits.md lists what must differ.
PROBING_SCRIPTS = {
    "interpreter": """
        import site, warnings
        show(sys.flags, sys.argv, __name__, sys.prefix != sys.base_prefix, site.ENABLE_USER_SITE)
        show(sys.path[0] == os.getcwd(), len(sys.path), sys.dont_write_bytecode, warnings.filters)
        show(sys.getrecursionlimit(), sys.gettrace(), sys.getprofile(), sys.warnoptions)
        show(sys.excepthook is sys.__excepthook__, sys.unraisablehook is sys.__unraisablehook__)
    """,
    "modules": "show(sorted(set(sys.modules) - {'atexit', 'faulthandler', 'sitecustomize'}))",
    "text": """
        import locale
        show(locale.getpreferredencoding(), sys.getfilesystemencoding())
        for stream in (sys.stdin, sys.stdout, sys.stderr):
            show(stream.encoding, stream.errors, stream.isatty(), stream.name, stream.mode)
    """,
    "variables": """
        import subprocess
        listing = 'import os; print([n for n in os.environ if n.startswith(("PY", "REPRO"))])'
        exec(listing)
        show(subprocess.check_output([sys.executable, '-c', listing]))
        buffering = 'import sys; print(sys.stdout.write_through, sys.stdout.line_buffering)'
        show(subprocess.check_output([sys.executable, '-c', buffering]))
    """,
    "process": """
        import signal, threading
        show(os.umask(0), threading.active_count(), os.cpu_count(), sys.stdin.read())
        show([signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGPIPE)])
    """,
    "system": """
        import grp, mimetypes, multiprocessing, pwd, socket, tempfile, time
        show(socket.getprotobyname('tcp'), socket.getservbyname('http'))
        show(socket.gethostbyname('localhost'), mimetypes.guess_type('a.yaml'), time.tzname)
        show(pwd.getpwuid(os.getuid()).pw_name, grp.getgrgid(os.getgid()).gr_name)
        show(type(multiprocessing.Lock()), tempfile.TemporaryFile().write(b'x'))
    """,
    "files": """
        for folder, folders, files in sorted(os.walk('.')):
            for path in sorted(os.path.join(folder, name) for name in folders + files):
                show(path, oct(os.lstat(path).st_mode), os.path.islink(path) and os.readlink(path))
        show(open('data/sample.py', 'rb').read(), open('data/table.csv', 'rb').read())
    """,
}
PRELUDE = "import os, sys\nshow = print\n"


def add_awkward_files(folder):
    (folder / "out/deep").mkdir(parents=True)
    (folder / "data").mkdir(mode=0o700)
    (folder / "data/sample.py").write_bytes(b"x = 'caf\xe9'\r\n")
    (folder / "data/table.csv").write_bytes("a,b\r\n".encode("utf-16"))
    (folder / "data/table.csv").chmod(0o444)
    (folder / "latest.csv").symlink_to("data/table.csv")
    (folder / "inputs").symlink_to("data")
    (folder / "broken").symlink_to("nothing")
    (folder / ".hidden").write_text("")


@pytest.mark.skipif(sys.platform != "linux", reason="the scripts probe Linux")
def test_scripts_see_the_same_both_ways(repro, tmp_path):
    add_awkward_files(repro.root / "cases/files")
    rows = {name: Row("pass", script) for name, script in PROBING_SCRIPTS.items()}
    python = os.path.realpath(sys.executable)
    cells = check_table(repro, rows, prelude=PRELUDE, base={"python": python})

    subprocess.run([python, "-m", "venv", "--without-pip", tmp_path / "plain"], check=True)
    for name, cell in cells.items():
        plain = subprocess.run(
            [tmp_path / "plain/bin/python", "repro.py"],
            cwd=repro.root / "cases" / name,
            env={"LANG": "C.UTF-8", "HOME": str(tmp_path)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=True,
        )
        assert repro.log(cell) == plain.stdout, name


def test_only_what_python_runs_is_re_encoded(repro):
    latin_1 = "word = 'größe'\n".encode("latin-1")
    repro.case(matrix=[{}, {"script": "other.py"}], symptom={"message": "^größe 5$"})
    repro.write("cases/bug/helper.py", latin_1)
    repro.write("cases/bug/sample.py", latin_1)
    script = "import helper\nraise ValueError('größe %d' % len(helper.word))\n".encode("latin-1")
    unchanged = f"assert open('sample.py', 'rb').read() == {latin_1!r}\n".encode()
    repro.write("cases/bug/repro.py", unchanged + script)
    repro.write("cases/bug/other.py", unchanged + script)
    assert repro.run().verdicts == ["fail", "fail"]


def with_variables(runner, **variables):
    return {"base": axes_of(runner) | {"env": variables}}


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_locale_and_a_time_zone_take_effect_or_skip_the_cell(repro, runner):
    encoding = """
        import codecs, locale
        assert codecs.lookup(locale.getpreferredencoding()).name in {!r}
    """
    hour = "import time; assert time.localtime(1_700_000_000)[3:5] == {!r}"
    rows = {
        "gbk": Row("pass", encoding.format(["gbk"]), with_variables(runner, LC_ALL="zh_CN.GBK")),
        "turkish": Row(
            "pass",
            encoding.format(["iso8859-9", "cp1254"]),
            with_variables(runner, LANG="tr_TR.ISO-8859-9"),
        ),
        "printed_in_gbk": Row(
            "fail",
            "print('开始训练')",
            with_variables(runner, LC_ALL="zh_CN.GBK") | {"symptom": {"output": "开始"}},
        ),
        "no_locale": Row("skipped", "", with_variables(runner, LC_ALL="xx_XX.UTF-8"), "xx_XX"),
        "india": Row("pass", hour.format((3, 43)), with_variables(runner, TZ="Asia/Kolkata")),
        "rule": Row("pass", hour.format((7, 13)), with_variables(runner, TZ="JST-9")),
        "no_zone": Row("skipped", "", with_variables(runner, TZ="Asia/Shangai"), "Asia/Shangai"),
    }
    cells = check_table(repro, rows)
    assert "开始训练" in repro.log(cells["printed_in_gbk"])
