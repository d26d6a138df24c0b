"""Known errors of an environment, and the advice that each gets."""

import pytest

from harness.engine.judge.verdicts import diagnose, signatures
from harness.model.results.run import Attempt, Raised


@pytest.mark.parametrize(
    ("message", "advice"),
    [
        ("core_avx.so: undefined symbol: _dl_sym, version GLIBC_PRIVATE", "image=debian:11"),
        ("/lib/libm.so.6: version `GLIBC_2.35' not found", "needs 2.35"),
        ("libGL.so.1: cannot open shared object file", "[libgl1]"),
        ("libfoo.so.3: cannot open shared object file", "libfoo.so.3 is missing"),
        ("DLL load failed while importing _core", "a DLL is missing"),
        ("numpy.dtype size changed, may indicate binary incompatibility", "NumPy ABI"),
        ("Found no NVIDIA driver on your system", "no CUDA driver"),
        ("No module named 'distutils'", "of distutils; try an older python"),
        ("Call to unimplemented function ucrtbase.dll.crealf", "Wine lacks"),
    ],
)
def test_diagnoses(message, advice):
    attempt = Attempt(exit_code=1, exception=Raised("ImportError", message))
    assert advice in diagnose(attempt, b"", "wine")


def test_an_unknown_error_gets_no_diagnosis():
    assert len(signatures()) > 20
    assert diagnose(Attempt(exit_code=1, exception=Raised("KeyError", "x")), b"", "local") is None
    assert "illegal instruction" in diagnose(Attempt(signal="SIGILL"), b"", "local")
