"""Steps of twenty matrix products of the given size, for scripts/record-sharing to record."""

import sys

import torch

size = int(sys.argv[1])
values = torch.zeros(size, size, dtype=torch.bfloat16, device="cuda")
for _ in range(16):
    with torch.cuda.nvtx.range("step"):
        for _ in range(20):
            values @ values
        torch.cuda.synchronize()
