"""How two cells' outputs differ, in memory."""

import hashlib
import io
import pickle
import random

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from harness.model.outputs.compare import Produced
from harness.model.results.run import Attempt, SavedFile, Tolerance
from harness.render.outputs import difference_lines

KEPT = {}
EXACT = Tolerance()


def attempt(output):
    """`output` is what it printed, or a file's name and bytes."""
    if isinstance(output, str):
        return Attempt(printed=output, output_digest=f"of {output}")
    name, data = output
    KEPT[sha256 := hashlib.sha256(data).hexdigest()] = data
    return Attempt(printed="", output_digest="-", saved_files=(SavedFile(name, sha256),))


def cell(*runs, tolerance=None):
    return Produced(list(map(attempt, runs)), KEPT.get, tolerance)


def between(old, new, tolerance=None):
    return cell(old, tolerance=tolerance).differences(cell(new))


def saved(name, save, *values, **keywords):
    file = io.BytesIO()
    save(file, *values, **keywords)
    return name, file.getvalue()


def picture(colour, software):
    image, info = Image.new("RGB", (4, 5), "white"), PngImagePlugin.PngInfo()
    image.putpixel((1, 1), colour)
    info.add_text("Software", software)
    return saved("a.png", image.save, "PNG", pnginfo=info)


def test_the_largest_absolute_and_relative_difference_are_given():
    found = between("loss 100.0, [0.5 2]", "loss 101.0, [0.55 2]")
    assert difference_lines(found) == [
        "In stdout, 2 of 3 numbers differ, by at most 1 (absolute) and 0.1 (relative)"
    ]


@pytest.mark.parametrize(
    ("old", "new", "tolerance"),
    [
        ("[0.5, True]", "[np.float64(0.5), np.True_]", EXACT),
        ("[1.  2.5]", "[1.0 2.50]", EXACT),
        ("[0.1 0.2\n 0.3]", "[0.1000001\n 0.2 0.3]", Tolerance(rtol=1e-5)),
        ("-1e-09 nan", "1e-09 nan", Tolerance(atol=1e-8)),
    ],
)
def test_only_a_tolerance_forgives_a_spelling_or_a_small_step(old, new, tolerance):
    assert between(old, new)
    assert not between(old, new, tolerance)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("took 1.5 s", "took 2.5 s"),
        ("1.0", "nan"),
        ("inf", "-inf"),
        ("1.3.2", "1.3.3"),
        ("float32", "float33"),
        ("9007199254740993", "9007199254740992"),
        ("1 2", "1 2 3"),
        (saved("a.npy", np.save, np.zeros(4)), saved("a.npy", np.save, np.zeros((2, 2)))),
        (saved("a.npy", np.save, [1j]), saved("a.npy", np.save, [2j])),
        (saved("a.npz", np.savez, a=[1], b=[2]), saved("a.npz", np.savez, a=[2], b=[1])),
        (("a.csv", b"a,b\n1,2\n"), ("a.csv", b"a,b\n1,3\n")),
        (("a.json", b'{"a": 1}'), ("a.json", b'{"b": 1}')),
        (("a.bin", b"\0\1"), ("a.bin", b"\0\2")),
        (("a.txt", b"1"), ("b.txt", b"1")),
        (picture((0, 0, 0), "x"), picture((0, 0, 9), "x")),
    ],
)
def test_a_result_differs_whatever_it_looks_like(old, new):
    assert between(old, new, Tolerance(rtol=0.1))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (picture((0, 0, 0), "3.8"), picture((0, 0, 0), "3.9")),
        (("a.csv", b'"a",b\r\n1.0,2\r\n'), ("a.csv", b"\xef\xbb\xbfa,b\n1,2e0\n")),
        (("a.json", b'{"a": 1, "b": [2.50]}'), ("a.json", b'{"b":[2.5],\n"a":1.0}')),
        (saved("a.npz", np.savez, a=[1.0]), saved("a.npz", np.savez_compressed, a=[1])),
    ],
)
def test_files_are_compared_by_their_values(old, new):
    assert not between(old, new)


def test_nothing_is_unpickled(monkeypatch):
    old, new = (saved("a.npy", np.save, np.array([{n}])) for n in (1, 2))
    calls = []
    monkeypatch.setattr(pickle, "load", lambda *given, **_: calls.append(given))
    assert ([one.kind for one in between(old, new)], calls) == (["bytes"], [])


def test_noise_is_left_out_and_hides_no_result_beside_it():
    old = cell("score 0.9 took 0.31s\nid ab", "score 0.9 took 0.35s\nid cd")
    assert not old.differences(cell("score 0.9 took 2.1s\nid ef", "score 0.9 took 2.2s\nid gh"))
    assert old.differences(cell("score 0.8 took 0.3s\nid ef", "score 0.8 took 0.4s\nid gh"))
    assert (old.text, old.is_unstable) == ("score 0.9 took <noise>s\n<noise>", True)
    assert not cell("took 0.31s", "took 0.35s").is_unstable


def test_noise_in_the_last_digits_hides_no_drift():
    jittery = cell("0.5000000000000001", "0.5000000000000002")
    assert not jittery.differences(cell("0.5000000000000004"))
    assert jittery.differences(cell("0.5001"))
    assert not cell("1800000000.1", "1800000000.2").differences(
        cell("1800009000.1", "1800009000.2")
    )


@pytest.mark.parametrize("joint", [" ", "\n"])
def test_random_numbers_that_repeat_by_chance_are_no_change(joint):
    draw = random.Random(0)
    runs = [joint.join(draw.choice("01") for _ in range(40)) for _ in range(4)]
    assert not cell(*runs[:2]).differences(cell(*runs[2:]))
