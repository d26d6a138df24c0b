"""Floor-divides a range of int64 by a constant, as LayoutXLM does to lay out the boxes of its image patches."""

import os

import paddle

patches = 7
divisor = int(os.environ.get("DIVISOR", patches))
edges = paddle.arange(0, 1000 * (patches + 1), 1000, dtype="int64") // paddle.to_tensor([divisor], dtype="int64")
assert edges.numpy().tolist() == [1000 * step // divisor for step in range(patches + 1)]
