"""The three MONK's problems. The third has six wrong labels, which weight decay passes over.

monks.py FOLDER, which holds monks-1.train, monks-1.test and so on
"""

from common import TEXTBOOK, data_folder, evaluate, seeds, show, train

COLUMNS = "--target 1 --categories 2,3,4,5,6,7 --ignore 8"
OPTIONS = "--hidden 4 --learning-rate 0.3 --momentum 0.5 --epochs 1000 --validation 0 --restarts 5"


def main() -> None:
    folder = data_folder("monks-1.train")
    for problem, decay in [(1, 0), (2, 0), (3, 0), (3, 0.001)]:
        scores = []
        for seed in seeds(10):
            data = folder / f"monks-{problem}.train"
            train(data, COLUMNS, TEXTBOOK, OPTIONS, "--weight-penalty", decay, "--seed", seed)
            scores.append(evaluate(data.with_suffix(".test"))["accuracy"])
        show(f"MONK-{problem}{', with weight decay' if decay else ''}", scores)


if __name__ == "__main__":
    main()
