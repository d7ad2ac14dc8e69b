"""An option acts, is refused, or gets a note that it had no effect."""

import random
from pathlib import Path

import pytest
from conftest import PENGUINS, as_json, lamella

NET = ("train", PENGUINS, "--learner", "backprop", "--epochs", 2)


def notes(*words: object) -> str:
    return "\n".join(as_json(*words)["notes"])


@pytest.mark.parametrize("learner", ["mlp", "backprop", "gru"])
def test_patience_goes_by_the_training_loss_if_no_rows_are_held_out(learner: str) -> None:
    words = ("train", PENGUINS, "--target", "sex", "--learner", learner, "--members", 1)
    words += ("--hidden", 4, "--validation", 0, "--learning-rate", 0.05, "--epochs", 300)
    assert as_json(*words)["epochs"] == 300
    patient = as_json(*words, "--patience", 3)
    assert patient["stop_reason"] == "early_stopping"
    assert patient["epochs"] < 300
    assert "the training loss stopped improving" in lamella(*words, "--patience", 3).stdout


@pytest.mark.parametrize(
    ("target", "option", "others"),
    [
        ("species", ("--hash", 64), ()),
        ("species", ("--word-ngrams", 3), ()),
        ("species", ("--buffer", 1), ()),
        ("species", ("--bend", 5), ()),
        ("species", ("--calibrate", "yes"), ("--validation", 0)),
        ("species", ("--dropout", 0.5), ("--hidden", "none")),
        ("species", ("--activation", "tanh"), ("--hidden", "none")),
        ("body_mass_g", ("--label-smoothing", 0.2), ()),
        ("body_mass_g", ("--calibrate", "yes"), ()),
    ],
)
def test_an_option_without_effect_is_named(
    target: str, option: tuple[object, ...], others: tuple[object, ...]
) -> None:
    assert f"{option[0]} had no effect" in notes(*NET, "--target", target, *option, *others)
    assert "had no effect" not in notes(*NET, "--target", target, *others)


def test_options_that_act_get_no_note() -> None:
    options = ("--embedding", 4, "--bend", 5, "--calibrate", "yes", "--dropout", 0.5)
    assert "had no effect" not in notes(*NET, "--target", "species", *options)


def test_continuing_names_the_categories_and_words_that_it_cannot_learn() -> None:
    def write(name: str, shop: str, words: list[str]) -> None:
        draw = random.Random(0)
        rows = (
            f"{shop}{i % 3},{' '.join(draw.choices(words, k=8))},{'ab'[i % 2]}" for i in range(100)
        )
        Path(name).write_text("shop,review,y\n" + "\n".join(rows) + "\n")

    write("old.csv", "north", ["good", "bad", "cheap", "dear"])
    write("new.csv", "south", ["good", "bad", "fresh", "stale"])
    first = ("train", "old.csv", "--target", "y", "--learner", "lms", "--text", "review", "-o", "m")
    lamella(*first)
    said = notes("train", "new.csv", "--continue", "m", "-o", "next")
    assert "column 'shop' has 100 cells" in said
    assert "of the words of column 'review' are new" in said
    assert "are new" not in notes("train", "old.csv", "--continue", "m", "-o", "next")
    lamella(*first, "--hash", 64)
    assert "are new" not in notes("train", "new.csv", "--continue", "m", "-o", "next")
