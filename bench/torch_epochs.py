"""Times PyTorch on one workload: torch_epochs.py DATA.npz HIDDEN BATCH EPOCHS SEED PRECISION."""

import json
import sys
import time
from itertools import pairwise

import numpy as np
import torch
from common import THREADS


def time_epochs(
    net: torch.nn.Module, data: dict[str, torch.Tensor], batch: int, epochs: int, precision: str
) -> dict[str, object]:
    """The first epoch is left out."""
    torch.set_flush_denormal(True)
    x, y = data["x"], data["y"]
    optimizer = torch.optim.Adam(net.parameters(), lr=1e-3, fused=True)

    seconds = []
    for _ in range(epochs):
        start = time.perf_counter()
        for rows in torch.randperm(len(x)).split(batch):
            optimizer.zero_grad()
            with torch.autocast("cpu", torch.bfloat16, enabled=precision == "bf16"):
                outputs = net(x.index_select(0, rows))
            torch.nn.functional.cross_entropy(outputs.float(), y.index_select(0, rows)).backward()
            optimizer.step()
        seconds.append(time.perf_counter() - start)

    with torch.no_grad():
        accuracy = (net(data["test_x"]).argmax(1) == data["test_y"]).float().mean().item()
    warm = seconds[1:]
    return {"seconds": sum(warm) / len(warm), "accuracy": accuracy, "version": torch.__version__}


def main() -> None:
    data = {name: torch.from_numpy(array) for name, array in np.load(sys.argv[1]).items()}
    hidden = [int(units) for units in sys.argv[2].split(",")]
    batch, epochs, seed = map(int, sys.argv[3:6])
    torch.set_num_threads(THREADS)
    torch.manual_seed(seed)

    x, y = data["x"], data["y"]
    layers: list[torch.nn.Module] = []
    for inputs, units in pairwise([x.shape[1], *hidden, int(y.max()) + 1]):
        layers += [torch.nn.Linear(inputs, units), torch.nn.ReLU(inplace=True)]
    net = torch.nn.Sequential(*layers[:-1])
    print(json.dumps(time_epochs(net, data, batch, epochs, sys.argv[6])))


if __name__ == "__main__":
    main()
