"""Fashion-MNIST: tied weights against as many free ones, and pruning.

fashion.py FOLDER, which holds the four gzipped IDX files
"""

from common import HERE, MODEL, data_folder, evaluate, report, seeds, show, train

DENSE = "--hidden 206,206"  # 206,422 weights, beside the tied net's 206,922


def main() -> None:
    folder = data_folder("train-images-idx3-ubyte.gz")
    (images, labels), (test, test_labels) = (
        (folder / f"{part}-images-idx3-ubyte.gz", folder / f"{part}-labels-idx1-ubyte.gz")
        for part in ("train", "t10k")
    )
    nets: dict[str, list[object]] = {
        "Dense": [DENSE],
        "Dense, less 80% of its weights": [DENSE, "--prune 0.8"],
        "Dense, less 80% of its units": [DENSE, "--prune 0.8 --prune-by units"],
        "Tied": ["--net", HERE / "fashion.net", "--epochs 8"],
    }
    for name, options in nets.items():
        scores = []
        for seed in seeds(3):
            train(images, "--labels", labels, "--members 1", *options, "--seed", seed)
            scores.append(evaluate(test, "--labels", test_labels)["accuracy"])
        show(f"{name} ({MODEL.stat().st_size // 1000} kB)", scores)
    report(test, "fashion.html", "--labels", test_labels)


if __name__ == "__main__":
    main()
