"""NETtalk: from the letters of a word to its phonemes and stresses.

nettalk.py FOLDER [WORD...], where the folder holds nettalk.data, nettalk_1000_words.txt and
phoneme_features.json
"""

import json
import sys
import time
from pathlib import Path

from common import TEXTBOOK, data_folder, evaluate, predict, seeds, show, train, write

Entry = list[str]  # the word, its phonemes and its stresses, all of one length
STRESSES = "012<>"


def read(folder: Path) -> tuple[list[Entry], list[Entry]]:
    """The 1,000 common words, and the rest of the dictionary."""
    lines = [line.split("\t")[:3] for line in (folder / "nettalk.data").read_text().splitlines()]
    entries = [e for e in lines if len(e) == 3 and e[0] and len(set(map(len, e))) == 1]
    common = set((folder / "nettalk_1000_words.txt").read_text().lower().split())
    return [e for e in entries if e[0] in common], [e for e in entries if e[0] not in common]


def with_classes(training: list[Entry], test: list[Entry]) -> None:
    header = ["word", "phonemes", "stresses"]
    files = write("common.csv", header, training), write("rest.csv", header, test)
    seconds, scores = [], []
    for seed in seeds(5):
        start = time.perf_counter()
        train(files[0], "--window word --target phonemes,stresses --seed", seed)
        seconds.append(time.perf_counter() - start)
        scores.append([target["accuracy"] for target in evaluate(files[1])["targets"]])
    show("Defaults: seconds to train", seconds, ".1f")
    show("Defaults: phonemes right", [score[0] for score in scores])
    show("Defaults: stresses right", [score[1] for score in scores])

    for word in sys.argv[2:] or ["lamella"]:
        letters = predict(write("typed.csv", ["word"], [[word.lower()]]))
        sounds = ("".join(each[f"prediction_{name}"] for each in letters) for name in header[1:])
        print(word, *sounds)


def with_features(training: list[Entry], test: list[Entry], codes: dict[str, set[str]]) -> None:
    """The paper's form: a sigmoid output for each articulatory feature and each stress."""
    heard = sorted({phoneme for entry in training for phoneme in entry[1]})
    used = sorted(set().union(*(codes[phoneme] for phoneme in heard)))
    targets = used + [f"stress{i}" for i in range(len(STRESSES))]
    rows = [
        [word]
        + ["".join(str(int(name in codes[phoneme])) for phoneme in phonemes) for name in used]
        + ["".join(str(int(own == stress)) for own in stresses) for stress in STRESSES]
        for word, phonemes, stresses in training
    ]
    files = (
        write("features.csv", ["word", *targets], rows),
        write("words.csv", ["word"], [entry[:1] for entry in test]),
    )
    ons = {phoneme: [f"p_{name}_1" for name in sorted(codes[phoneme])] for phoneme in heard}

    def nearest(outputs: dict[str, str]) -> str:
        """The phoneme whose features make the smallest angle with the outputs."""
        return max(
            heard, key=lambda p: sum(float(outputs[on]) for on in ons[p]) / len(ons[p]) ** 0.5
        )

    truth = "".join(entry[1] for entry in test)
    scores = []
    for seed in seeds(5):
        options = "--hidden 120 --learning-rate 0.5 --momentum 0.5 --initial-range 0.3 --epochs 30"
        train(
            files[0],
            "--window word --target",
            ",".join(targets),
            TEXTBOOK,
            options,
            "--validation 0 --seed",
            seed,
        )
        guesses = map(nearest, predict(files[1]))
        scores.append(sum(a == b for a, b in zip(guesses, truth, strict=True)) / len(truth))
    show("Features, 120 hidden units: phonemes right", scores)


def main() -> None:
    folder = data_folder("nettalk.data")
    training, test = read(folder)
    print(f"{len(training)} entries to learn from, and {len(test)} to test on")
    with_classes(training, test)
    table = json.loads((folder / "phoneme_features.json").read_text())
    with_features(training, test, {p: set(own["features"]) for p, own in table["phonemes"].items()})


if __name__ == "__main__":
    main()
