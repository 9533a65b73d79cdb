"""Train a network of 2 × 64 float32 units on a function of 20 bits, and time `verify` on its decisions."""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import torch

import reluc

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from helpers import all_vectors
from trials import dense_network, table_circuit


def trained(x: torch.Tensor, classes: torch.Tensor, outputs: int, steps: int) -> reluc.Model:
    """With one output its sign is the class, and with more the largest is."""
    torch.manual_seed(0)
    linear = [torch.nn.Linear(*shape) for shape in ((x.shape[1], 64), (64, 64), (64, outputs))]
    module = torch.nn.Sequential(linear[0], torch.nn.ReLU(), linear[1], torch.nn.ReLU(), linear[2])
    optimiser = torch.optim.Adam(module.parameters(), 0.01)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.01, steps)
    for _ in range(steps):
        batch = torch.randint(len(x), (512,))
        scores = torch.nn.functional.pad(module(x[batch].float()), (int(outputs == 1), 0))
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(scores, classes[batch]).backward()
        optimiser.step()
        schedule.step()
    return reluc.Model.of(dense_network([(one.weight.detach().numpy(), one.bias.detach().numpy()) for one in linear]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", type=int, default=20)
    vectors = all_vectors(parser.parse_args().inputs)
    left, right = (half.sum(axis=1, dtype=int) for half in np.array_split(vectors, 2, axis=1))
    order = np.sign(left - right) + 1
    print("| function | decided by | steps of training | verdict | smallest margin | seconds of CPU |")
    print("|---|---|--:|---|--:|--:|")
    for name, decide, classes, table in (
        ("majority", "sign", (2 * (left + right) > vectors.shape[1]).astype(int), np.array([[0], [1]], np.uint8)),
        ("which half has more ones, or neither", "argmax", order, np.eye(3, dtype=np.uint8)),
    ):
        for steps in (20, 2000):
            network = trained(torch.from_numpy(vectors), torch.from_numpy(classes), table.shape[1], steps)
            circuit, start = table_circuit(table[classes]), time.process_time()
            verdict = reluc.verify(circuit, network, decide=decide)
            margin = "" if verdict.margin is None else f"{verdict.margin:.3g}"
            print(
                f"| {name} | {decide} | {steps:,} | {verdict.status} | {margin} | {time.process_time() - start:.1f} |"
            )


if __name__ == "__main__":
    main()
