"""Counts the batches of a dataset of text. With the bug there are none, and no error either."""

import os

import numpy as np

if os.environ.get("FRAMEWORK", "paddle") == "paddle":
    from paddle.io import DataLoader, Dataset
else:
    from torch.utils.data import DataLoader, Dataset


class Phrases(Dataset):
    def __getitem__(self, index):
        label = np.array([index]) if os.environ.get("SAMPLE") == "mixed" else "label %d" % index
        return "phrase %d" % index, label

    def __len__(self):
        return 16


if __name__ == "__main__":
    loader = DataLoader(Phrases(), batch_size=4, num_workers=int(os.environ.get("WORKERS", "2")))
    batches = sum(1 for _ in loader)
    assert batches == 4, "the loader gave %d batches of 4" % batches
