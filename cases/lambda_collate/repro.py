"""A DataLoader with two workers whose collate function is a lambda made inside a function."""

import functools
import multiprocessing
import os

from torch.utils.data import DataLoader


def scaled(factor, batch):
    return [factor * number for number in batch]


def make_loader(factor):
    collate = {
        "lambda": lambda batch: scaled(factor, batch),
        "partial": functools.partial(scaled, factor),
    }[os.environ.get("COLLATE", "lambda")]
    return DataLoader(range(8), batch_size=4, num_workers=int(os.environ.get("WORKERS", "2")), collate_fn=collate)


if __name__ == "__main__":
    if "START_METHOD" in os.environ:
        multiprocessing.set_start_method(os.environ["START_METHOD"])
    assert list(make_loader(10)) == [[0, 10, 20, 30], [40, 50, 60, 70]]
