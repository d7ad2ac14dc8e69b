"""What holds for every forecaster, on generated series with skew, outliers, shifts and zeros."""

import itertools
import math
import random

import pytest
from conftest import as_json, lamella
from test_series import CELLS, SMALL, day, numbers, table, write

LEARNERS = {
    "mlp": SMALL,
    "backprop": ("--epochs", 20),
    "svm": (),
    "pnn": (),
    "linear-svm": (),
    "lms": (),
    **dict.fromkeys(CELLS, ("--hidden", 8, "--epochs", 5)),
}
STEPS = 30


def skewed(values, draw):
    return [y * draw.lognormvariate(0, 1) for y in values]


def with_outliers(values, draw):
    places = {*draw.sample(range(len(values)), 3), len(values) - draw.randint(1, 30)}
    return [y * draw.choice([50, -20]) if i in places else y for i, y in enumerate(values)]


def shifted(factor, latest, earliest):
    def shift(values, draw):
        start = len(values) - draw.randint(latest, earliest)
        return values[:start] + [factor * y for y in values[start:]]

    return shift


def mostly_zeros(values, draw):
    return [y * (draw.random() < 0.2) for y in values]


def starting_with_zeros(values, _):
    return [y * (2 * i > len(values)) for i, y in enumerate(values)]


def trending(values, _):
    return [y * (1 + i / 50) for i, y in enumerate(values)]


SHAPES = {
    "skew": skewed,
    "outliers": with_outliers,
    "rise at the end": shifted(12, 1, 5),
    "zeros at the end": shifted(0, 1, 5),
    "rise in the validation rows": shifted(12, 6, 30),
    "fall in the validation rows": shifted(0.1, 6, 30),
    "rise in the training rows": shifted(100, 50, 100),
    "mostly zeros": mostly_zeros,
    "zeros at the start": starting_with_zeros,
    "trend": trending,
}
SPELLINGS = {
    "North": ["North", "NORTH", "north "],
    "Zürich": ["Zürich", "ZÜRICH", "Zu\u0308rich"],
    "St. Ives, Bay": ["St. Ives, Bay"],
}


def generate(shape, level, length, draw):
    """A weekly wave with correlated noise, which `shape` then distorts."""
    noise = itertools.accumulate(
        (draw.gauss(0, 0.02) for _ in range(length)), lambda last, new: 0.8 * last + new
    )
    values = [level * (1 + 0.1 * math.sin(2 * math.pi * i / 7) + e) for i, e in enumerate(noise)]
    return SHAPES[shape](values, draw)


def histories(shape, many, draw):
    """The first series has the shape. Any others differ in shape, size and length."""
    series = {"North": generate(shape, 10, 240, draw)}
    if many:
        series["Zürich"] = generate(draw.choice(list(SHAPES)), 1e4, 240, draw)
        series["St. Ives, Bay"] = generate("trend", 0.01, 120, draw)
    return series


@pytest.mark.parametrize("many", [False, True], ids=["one", "many"])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("learner", LEARNERS)
def test_a_forecaster_is_bounded_honest_and_answers_every_row(learner, shape, many):
    draw = random.Random(f"{learner} {shape} {many}")
    series = histories(shape, many, draw)
    rows = [
        (day(i), draw.choice(SPELLINGS[name]), y)
        for name, values in series.items()
        for i, y in enumerate(values, 240 - len(values))
    ]
    write("a.csv", "date,shop,y", rows)
    roles = ("--time", "date", "--target", "y", "--sequence" if many else "--ignore", "shop")
    options = ("--learner", learner, *LEARNERS[learner], "--threads", 1)
    reported = as_json("train", "a.csv", *roles, *options, "-o", "m")["validation"]

    ahead = table("forecast", "m", "a.csv", "--steps", STEPS)
    assert len(ahead) == STEPS * len(series)
    for k, values in enumerate(series.values()):
        own = ahead[k * STEPS : (k + 1) * STEPS]
        low, high = min(values), max(values)
        for column, ranges in [("prediction", 1), ("lower", 3), ("upper", 3)]:
            slack = ranges * (high - low)
            assert all(low - slack <= y <= high + slack for y in numbers(own, column))

    predicted = numbers(table("predict", "m", "a.csv"))
    assert len(predicted) == len(rows)
    assert all(map(math.isfinite, predicted))

    first_held_out = sorted(date for date, _, _ in rows)[-reported["rows"]]
    write("b.csv", "date,shop,y,held_out", [(*row, int(row[0] >= first_held_out)) for row in rows])
    evaluated = as_json("evaluate", "m", "b.csv", "--weight", "held_out", "--steps", 1)
    for score in ("rows", "rmse", "mae"):
        assert evaluated[score] == pytest.approx(reported[score], rel=1e-6)


def test_every_learner_of_quantities_is_covered():
    listed = lamella("train", "--help").stdout.split("Training:")[1].split("--learner ")[1].split()
    assert set(listed[0].split("|")) - set(LEARNERS) == {"logistic", "perceptron", "winnow"}
