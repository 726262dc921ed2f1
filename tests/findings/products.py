"""Steps of twenty matrix products, for scripts/record-sharing to record: products.py SIZE [noise].

Noise draws more power than zeros do, so that the GPU lowers its clock.
"""

import sys

import torch

size = int(sys.argv[1])
fill = torch.randn if sys.argv[2:] == ["noise"] else torch.zeros
values = fill(size, size, dtype=torch.bfloat16, device="cuda")
for _ in range(16):
    with torch.cuda.nvtx.range("step"):
        for _ in range(20):
            values @ values
        torch.cuda.synchronize()
