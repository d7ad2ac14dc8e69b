"""A net that trains for too long learns the noise. Early stopping cures it, and so does decay."""

import math
import random
from pathlib import Path

from common import OUT, evaluate, report, seeds, show, train, write

NOISE = 0.3
NET = (
    "--target y --learner backprop --hidden 50 --activation tanh --batch full --learning-rate 0.01"
)


def sample(name: str, rows: int, draw: random.Random) -> Path:
    points = [[draw.uniform(-2, 2) for _ in range(3)] for _ in range(rows)]
    cells = [[a, b, c, math.sin(a) + b / 2 + draw.gauss(0, NOISE)] for a, b, c in points]
    return write(name, ["a", "b", "c", "y"], cells)


def main() -> None:
    cures = {
        "No cure": "--validation 0",
        "Weight decay": "--validation 0 --weight-penalty 0.01",
        "Early stopping": "--validation 0.25 --patience 0",
    }
    errors: dict[str, list[float]] = {name: [] for name in cures}
    for seed in seeds(20):
        draw = random.Random(seed)
        data, test = sample("noisy.csv", 80, draw), sample("noisy-test.csv", 2000, draw)
        for name, options in cures.items():
            train(data, NET, options, "--epochs 3000 --seed", seed)
            errors[name].append(evaluate(test)["rmse"])
    print(f"The noise alone gives a test RMSE of {NOISE}")
    for name, values in errors.items():
        show(name, values, ".3f")
    report(OUT / "noisy-test.csv", "overtraining.html")


if __name__ == "__main__":
    main()
