"""Times rounds of training of the example transformer, for the slowdown checks.

Usage: training_rounds.py WIDTH [profiled]

With `profiled`, torch.profiler records the rounds with stacks and shapes.
"""

import sys
import time
from contextlib import nullcontext
from pathlib import Path

import torch

sys.path.append(str(Path(__file__).resolve().parents[2] / "examples"))
import transformer  # noqa: E402

ROUNDS, ROUND_NS = 8, 500_000_000


def main():
    width = int(sys.argv[1])
    model = transformer.Transformer(width=width, heads=width // 64).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    text = torch.randint(transformer.VOCABULARY, (transformer.BATCH, transformer.CONTEXT + 1))

    def step():
        batch = text.cuda()
        with torch.autocast("cuda", torch.bfloat16):
            logits = model(batch[:, :-1]).flatten(0, 1)
            loss = torch.nn.functional.cross_entropy(logits, batch[:, 1:].flatten())
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()

    for _ in range(20):
        step()
    is_profiled = sys.argv[2:] == ["profiled"]
    profile = torch.profiler.profile(record_shapes=True, with_stack=True)
    with profile if is_profiled else nullcontext():
        for _ in range(1 if is_profiled else ROUNDS):  # Its trace takes long to put together.
            start_ns, steps = time.monotonic_ns(), 0
            while (elapsed_ns := time.monotonic_ns() - start_ns) < ROUND_NS:
                step()
                steps += 1
            print("round_ns", elapsed_ns // steps, file=sys.stderr)


if __name__ == "__main__":
    main()
