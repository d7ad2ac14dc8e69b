"""The 8-3-8 encoder: eight patterns must pass through three hidden units."""

from itertools import combinations
from math import dist

from common import OUT, TEXTBOOK, evaluate, predict, report, seeds, show, train, write

OPTIONS = "--hidden 3 --learning-rate 0.3 --initial-range 0.1 --epochs 5000 --validation 0"


def main() -> None:
    patterns = [[int(i == on) for i in range(8)] + [on + 1] for on in range(8)]
    data = write("encoder.csv", [*(f"x{i}" for i in range(1, 9)), "on"], patterns)
    right, distinct, apart = [], [], []
    for seed in seeds(20):
        trace = ["--trace", OUT / "encoder-trace.csv"]
        train(data, "--target on --scale none", TEXTBOOK, OPTIONS, *trace, "--seed", seed)
        right.append(8 * evaluate(data)["accuracy"])
        rows = predict(data, "--activations hidden1")
        codes = [[float(row[f"hidden1_{unit}"]) for unit in (1, 2, 3)] for row in rows]
        distinct.append(len({tuple(map(round, code)) for code in codes}))
        apart.append(min(dist(*pair) for pair in combinations(codes, 2)))
    for pattern, code in zip(patterns, codes, strict=True):
        print(*pattern[:8], "->", *(f"{value:.2f}" for value in code))
    show("Patterns right", right, ".1f")
    show("Distance between the two nearest codes", apart, ".2f")
    show("Distinct codes, once rounded to bits", distinct, ".1f")
    report(data, "encoder.html")


if __name__ == "__main__":
    main()
