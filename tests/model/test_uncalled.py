import pytest

from harness.model.text.source import uncalled


@pytest.mark.parametrize(
    ("script", "name"),
    [
        ("def test_x(): pass", "test_x"),
        ("import x\nprint(x.__version__)\nx.seed(0)\ndef test_x(): pass", "test_x"),
        ("def make(): pass\ndata = make()\ndef test_x(): pass", "test_x"),
        ("@pytest.mark.parametrize('a', [1])\ndef test_x(a): pass", "test_x"),
        ("class Checks(unittest.TestCase):\n  def test_x(self): pass", "Checks"),
        ("def main(): pass", "main"),
        ("async def main(): pass\nmain()", "main"),
        ("def test_x(): pass\ntest_x()", None),
        ("def test_x(): pass\ndef test_y(): pass\nif __name__ == '__main__': test_y()", None),
        ("def test_x(): pass\nfor f in list(globals().values()): f()", None),
        ("def test_x(): pass\ndef train(): pass\ntrain()", None),
        ("def test_x(): pass\nassert 1 + 1 == 2", None),
        ("def test(model): pass\nmodel.fit()", None),
        ("@run_now\ndef test_x(): pass", None),
        ("async def main(): pass\nasyncio.run(main())", None),
        ("import x\nclass Model(x.Base):\n  field: int", None),
        ("def (", None),
    ],
)
def test_uncalled(script, name):
    assert uncalled(script.encode()) == name
