"""What packages need of Windows, under Wine."""

import pytest

from support.needs import need_wine


@pytest.mark.wine
def test_wine_runs_what_todays_packages_need(repro):
    need_wine()
    script = """
        import ctypes, os, platform
        if os.environ["WHAT"] == "lack":
            raise ctypes.WinError(120)
        assert platform.machine() == "AMD64"  # through WMI
        noise = ctypes.create_string_buffer(16)
        fill = ctypes.WinDLL("bcryptprimitives").ProcessPrng  # Rust
        assert fill(noise, ctypes.c_size_t(16)) == 1
        assert any(noise.raw)
        real = ctypes.CDLL("ucrtbase").crealf  # NumPy 2
        real.restype = ctypes.c_float
        assert real(ctypes.c_uint64(0x40000000)) == 2
    """
    repro.case(
        script,
        base={"platform": "windows", "python": "3.12"},
        matrix=[{"env": {"WHAT": ["needs", "lack"]}}],
    )
    done = repro.run()
    assert done.verdicts == ["pass", "error"], repro.log(done.cells[0])
    assert "Wine lacks" in done.cells[1]["reason"]
