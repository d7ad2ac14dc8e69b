"""XOR, which a perceptron fails and two layers learn, and any Boolean function as an AND-OR net.

xor.py [TRUTH_TABLE], such as 00010111 for the majority of three
"""

import random
import sys
from pathlib import Path

from common import HERE, OUT, TEXTBOOK, evaluate, seeds, show, train, write


def cases(truths: str) -> list[list[int]]:
    width = len(truths).bit_length() - 1
    return [[int(bit) for bit in f"{i:0{width}b}"] for i in range(len(truths))]


def table(truths: str) -> Path:
    rows = [[*bits, truth] for bits, truth in zip(cases(truths), truths, strict=True)]
    return write("boolean.csv", [*(f"x{i}" for i in range(1, len(rows[0]))), "y"], rows)


def and_or_net(truths: str) -> Path:
    """A unit for each true case, which fires for that case alone, and one that ORs them."""
    true = [bits for bits, truth in zip(cases(truths), truths, strict=True) if truth == "1"]
    weights = [[2 * bit - 1 for bit in bits] for bits in true]
    biases = [0.5 - sum(bits) for bits in true]
    (OUT / "and-or.net").write_text(
        f"ands = dense(input, activation=threshold, weights={weights}, biases={biases})\n"
        f"output = dense(ands, activation=threshold, weights={[[1] * len(true)]}, "
        "biases=[-0.5], frozen=yes)\n"
    )
    return OUT / "and-or.net"


def accuracy(truths: str, *options: object) -> float:
    data = table(truths)
    train(data, "--target y --scale none --validation 0", *options)
    return float(evaluate(data)["accuracy"])


def main() -> None:
    xor = "0110"
    show("XOR, perceptron", [accuracy(xor, "--learner perceptron --seed", s) for s in seeds(20)])
    options = f"{TEXTBOOK} --hidden 4 --learning-rate 0.5 --momentum 0.9 --epochs 5000 --seed"
    show("XOR, 2-4-1 by backpropagation", [accuracy(xor, options, s) for s in seeds(20)])
    print(f"XOR, built by hand: {accuracy(xor, '--net', HERE / 'xor.net'):.0%}")

    drawn = [f"{random.Random(s).randrange(1, 2**64 - 1):064b}" for s in seeds(20)]
    functions = sys.argv[1:] or drawn
    show("AND-OR nets", [accuracy(truths, "--net", and_or_net(truths)) for truths in functions])


if __name__ == "__main__":
    main()
