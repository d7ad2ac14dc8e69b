"""Bishop's inverse problem: predict t from x = t + 0.3 sin 2πt + noise, where one x can come from
two branches of t. The squared loss averages the branches, and a mixture density net finds both.
"""

import itertools
import math
import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from common import OUT, evaluate, predict, seeds, show, train, write

NOISE = 0.1  # the noise is uniform, and at most this large
NET = "--target t --learner backprop --hidden 20 --activation tanh --learning-rate 0.01"
NET += " --epochs 1000 --patience 0"
MIXTURE = "--distribution mixture --components 3"
FORKED = [0.35, 0.4, 0.45, 0.55, 0.6, 0.65]  # values of x that have two separate branches
CELLS = 100  # densities are taken over this many equal cells of t, from 0 to 1
MIDDLES = [(cell + 0.5) / CELLS for cell in range(CELLS)]

Point = tuple[float, float]


def forward(t: float) -> float:
    return t + 0.3 * math.sin(2 * math.pi * t)


def sample(rows: int, draw: random.Random) -> list[Point]:
    ts = [draw.random() for _ in range(rows)]
    return [(forward(t) + draw.uniform(-NOISE, NOISE), t) for t in ts]


def branches(x: float) -> list[range]:
    """The runs of cells that can give this x. The true density is flat on them, and 0 elsewhere."""
    runs = itertools.groupby(range(CELLS), lambda cell: abs(forward(MIDDLES[cell]) - x) < NOISE)
    cells = [list(run) for possible, run in runs if possible]
    return [range(run[0], run[-1] + 1) for run in cells]


def roots(x: float) -> list[int]:
    """The cells in which x = forward(t), without noise."""
    above = [forward(edge / CELLS) > x for edge in range(CELLS + 1)]
    return [cell for cell in range(CELLS) if above[cell] != above[cell + 1]]


def inputs(xs: Sequence[float]) -> Path:
    return write("inverse-x.csv", ["x"], [[x] for x in xs])


def predictions(xs: Sequence[float]) -> list[float]:
    return [float(row["prediction"]) for row in predict(inputs(xs))]


def probabilities(xs: Sequence[float]) -> list[list[float]]:
    """For each x, the probability of each cell: that of exceeding one edge but not the next."""
    edges = ",".join(str(edge / CELLS) for edge in range(CELLS + 1))
    rows = predict(inputs(xs), "--exceed", edges)
    above = [[float(p) for name, p in row.items() if name.startswith("p_above_")] for row in rows]
    return [[low - high for low, high in itertools.pairwise(row)] for row in above]


def scores(test: Path) -> dict[str, float]:
    """Compares the last model's density with the true one, where that has two branches."""
    between, errors, peaked, at_roots = [], [], [], []
    for x, cells in zip(FORKED, probabilities(FORKED), strict=True):
        lower, upper = branches(x)
        height = 1 / (len(lower) + len(upper))
        gap = cells[lower.stop : upper.start]
        between.append(sum(gap))
        at_roots += [cells[root] / height for root in roots(x)]
        for branch in (lower, upper):
            errors.append(abs(sum(cells[cell] for cell in branch) - height * len(branch)))
            modes = [cells[i] for i in branch if cells[i - 1] < cells[i] > cells[i + 1]]
            peaked.append(max(modes, default=0) > max(height / 2, 4 * min(gap)))
    return {
        "branches with a mode": mean(peaked),
        "least density at a root, of the true": min(at_roots),
        "probability between the branches": mean(between),
        "error in a branch's probability": mean(errors),
        "test log-likelihood": evaluate(test)["log_likelihood"],
    }


def path(points: Sequence[Point], style: str, step: str = "M{} {}h0") -> str:
    """Draws in a panel of 300 pixels for each unit of x and t."""
    steps = "".join(step.format(round(300 * x, 1), round(300 * (1 - t), 1)) for x, t in points)
    return f'<path d="M{steps[1:]}" fill="none" {style}/>'


def panel(left: int, title: str, marks: Sequence[str]) -> str:
    curve = path([(forward(t), t) for t in MIDDLES], 'stroke="#1b1f24"', "L{} {}")
    ticks = "".join(
        f'<text x="{300 * at}" y="318">{at}</text><text x="-16" y="{304 - 300 * at}">{at}</text>'
        for at in (0, 0.5, 1)
    )
    return (
        f'<g transform="translate({left} 36)"><svg width="300" height="300">\n'
        + "\n".join([*marks, curve])
        + '\n</svg><rect width="300" height="300" fill="none" stroke="#d5dae0"/>'
        f'<text x="150" y="-12" font-weight="bold">{title}</text>{ticks}'
        '<text x="150" y="336">x</text><text x="-38" y="154">t</text></g>\n'
    )


def draw_picture(rows: Sequence[Point], means: Sequence[float], cells: list[list[float]]) -> None:
    """The means and the cells' probabilities are for each x of MIDDLES."""
    shades: dict[int, list[Point]] = defaultdict(list)
    for x, column in zip(MIDDLES, cells, strict=True):
        for t, probability in zip(MIDDLES, column, strict=True):
            shades[min(round(probability * CELLS * 2), 12)].append((x, t))
    square = (
        'stroke="#0072b2" stroke-width="3" stroke-linecap="square" shape-rendering="crispEdges"'
    )
    density = [path(shades[n], f'{square} opacity="{n / 12:.2f}"') for n in sorted(shades) if n]
    dots = path(rows, 'stroke="#0072b2" stroke-width="3" stroke-linecap="round" opacity="0.5"')
    line = path([*zip(MIDDLES, means, strict=True)], 'stroke="#d55e00" stroke-width="3"', "L{} {}")
    (OUT / "inverse.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="730" height="384" text-anchor="middle" '
        'font-family="sans-serif" font-size="13"><rect width="730" height="384" fill="white"/>\n'
        + panel(50, "Squared loss: the mean", [dots, line])
        + panel(415, "Mixture of three normals: the density", density)
        + "</svg>\n"
    )
    print(f"The last nets' picture is in {OUT / 'inverse.svg'}")


def main() -> None:
    figures: dict[str, list[float]] = defaultdict(list)
    for seed in seeds(20):
        draw = random.Random(seed)
        rows = sample(1000, draw)
        data = write("inverse.csv", ["x", "t"], rows)
        test = write("inverse-test.csv", ["x", "t"], sample(2000, draw))
        train(data, NET, "--seed", seed)
        means = predictions(MIDDLES)
        for label, value in scores(test).items():
            figures[f"Squared: {label}"].append(value)
        train(data, NET, MIXTURE, "--seed", seed)
        for label, value in scores(test).items():
            figures[f"Mixture: {label}"].append(value)
    for label, values in figures.items():
        show(label, values, ".2f" if "likelihood" in label else ".1%")
    draw_picture(rows, means, probabilities(MIDDLES))


if __name__ == "__main__":
    main()
