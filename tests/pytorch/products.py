"""A training step with every kind of product. Prints the FLOPs that PyTorch counts for it."""

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
model = torch.nn.Sequential(layer, torch.nn.Linear(256, 1001, bias=False)).cuda()
batch = torch.zeros(8, 100, 256, device="cuda")
# Fused attention does its products outside cuBLAS.
with FlopCounterMode(display=False) as counter, sdpa_kernel(SDPBackend.MATH):
    for precision, is_mixed in [("highest", False), ("high", False), ("highest", True)]:
        torch.set_float32_matmul_precision(precision)
        with torch.autocast("cuda", torch.bfloat16, enabled=is_mixed):
            loss = model(batch).sum()
        loss.backward()
print(counter.get_total_flops())
