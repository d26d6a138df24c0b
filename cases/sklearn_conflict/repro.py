"""Reads a dataset of stored tensors to its end. With the bug, the process dies after the last batch."""

import os

import numpy as np
import paddle

if os.environ.get("IMPORT_SKLEARN", "yes") == "yes":
    import sklearn  # noqa: F401


class Stored(paddle.io.Dataset):
    def __init__(self, count):
        super().__init__()
        shapes = [(3, 224, 224), (1,)]
        self.pairs = [tuple(paddle.to_tensor(np.random.rand(*shape)) for shape in shapes) for _ in range(count)]

    def __getitem__(self, index):
        return self.pairs[index]

    def __len__(self):
        return len(self.pairs)


seen = 0
for pictures, _ in paddle.io.DataLoader(Stored(50), batch_size=8):
    seen += pictures.shape[0]
    print("samples so far:", seen)
assert seen == 50, seen
