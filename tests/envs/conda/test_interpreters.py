"""Which interpreter a cell gets."""


def test_latest_moves_an_inherited_python_up(repro, index):
    index.add("app", "1.0")
    index.add("app", "2.0", python=">=3.8")
    repro.case(
        base={"python": "3.6", "packages": {"app": "1.0"}},
        matrix=[{"subject": "latest"}, {"subject": "latest", "python": "3.7"}],
    )
    risen, held = repro.run().cells
    assert risen["python"].startswith("3.8.")
    assert risen["installed"]["app"] == "2.0"
    assert held["verdict"] == "unbuildable"
    assert "nearest that fit: 1.0" in held["reason"]
