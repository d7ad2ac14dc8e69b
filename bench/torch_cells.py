"""Times PyTorch: torch_cells.py DATA.npz CELL UNITS BATCH EPOCHS SEED PRECISION THREADS."""

import json
import sys

import numpy as np
import torch
from torch_epochs import time_epochs


class LastStep(torch.nn.Module):
    def __init__(self, cell: str, inputs: int, units: int, classes: int) -> None:
        super().__init__()
        kind = {"elman": torch.nn.RNN, "gru": torch.nn.GRU, "lstm": torch.nn.LSTM}[cell]
        self.cell = kind(inputs, units, batch_first=True)
        self.output = torch.nn.Linear(units, classes)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        state = self.cell(x)[1]
        hidden = state[0] if isinstance(state, tuple) else state  # an LSTM's state is (h, c)
        return self.output(hidden[0])


def main() -> None:
    data = {name: torch.from_numpy(array) for name, array in np.load(sys.argv[1]).items()}
    units, batch, epochs, seed = map(int, sys.argv[3:7])
    torch.set_num_threads(int(sys.argv[8]))
    torch.manual_seed(seed)
    net = LastStep(sys.argv[2], data["x"].shape[2], units, int(data["y"].max()) + 1)
    print(json.dumps(time_epochs(net, data, batch, epochs, sys.argv[7])))


if __name__ == "__main__":
    main()
