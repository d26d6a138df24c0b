"""torch starts its OpenMP runtime, and then NumPy starts its own."""

import torch

with torch.no_grad():
    product = (torch.ones(512, 512) @ torch.ones(512, 512)).numpy()
print("torch has multiplied", flush=True)

square = product.astype("float64")
print("NumPy has multiplied:", (square @ square)[0, 0])
