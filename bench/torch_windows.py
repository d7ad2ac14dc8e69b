"""Times PyTorch on the net of examples/classics/fashion.net.

torch_windows.py DATA.npz BATCH EPOCHS SEED PRECISION
"""

import json
import sys

import numpy as np
import torch
from common import THREADS
from torch import nn
from torch_epochs import time_epochs


def main() -> None:
    data = {name: torch.from_numpy(array) for name, array in np.load(sys.argv[1]).items()}
    batch, epochs, seed = map(int, sys.argv[2:5])
    torch.set_num_threads(THREADS)
    torch.manual_seed(seed)
    for name in ("x", "test_x"):
        data[name] = data[name].reshape(-1, 28, 28, 1).permute(0, 3, 1, 2)
    # Pooling before the ReLU gives the same net for less work.
    net = nn.Sequential(
        *(nn.Conv2d(1, 16, 3, padding=1), nn.MaxPool2d(2), nn.ReLU(inplace=True)),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.MaxPool2d(2), nn.ReLU(inplace=True)),
        *(nn.Flatten(), nn.Linear(7 * 7 * 32, 128), nn.ReLU(inplace=True), nn.Linear(128, 10)),
    ).to(memory_format=torch.channels_last)
    print(json.dumps(time_epochs(net, data, batch, epochs, sys.argv[5])))


if __name__ == "__main__":
    main()
