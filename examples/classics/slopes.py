"""Twenty rows of a smooth function teach far more when they come with its slopes."""

import random
from math import cos, sin
from pathlib import Path

from common import evaluate, seeds, show, train, write

NET = "--target z --learner backprop --hidden 32 --activation tanh --batch full --validation 0"
RATE = "--learning-rate 0.01 --schedule decay --epochs 5000"


def sample(name: str, rows: int, draw: random.Random) -> Path:
    points = [(draw.uniform(-2, 2), draw.uniform(-2, 2)) for _ in range(rows)]
    cells = [
        [x, y, sin(2 * x) * cos(y), 2 * cos(2 * x) * cos(y), -sin(2 * x) * sin(y)]
        for x, y in points
    ]
    return write(name, ["x", "y", "z", "dz/dx", "dz/dy"], cells)


def main() -> None:
    ways = {"Values alone": "--ignore dz/dx,dz/dy", "Values and slopes": "--slopes dz/dx=x,dz/dy=y"}
    errors: dict[str, list[float]] = {name: [] for name in ways}
    for seed in seeds(20):
        draw = random.Random(seed)
        data, test = sample("smooth.csv", 20, draw), sample("smooth-test.csv", 2000, draw)
        for name, options in ways.items():
            train(data, NET, RATE, options, "--seed", seed)
            errors[name].append(evaluate(test)["rmse"])
    for name, values in errors.items():
        show(f"{name}: test RMSE", values, ".3f")
    show("Cut by the slopes", [1 - b / a for a, b in zip(*errors.values(), strict=True)])


if __name__ == "__main__":
    main()
