"""Forecasts after level shifts, promotions and zeros, and the rows that a series leaves out."""

import math
import random
from pathlib import Path

import pytest
from conftest import ROOT, as_json, lamella
from test_series import LINE, MEMORY, SMALL, day, numbers, table, train, write

LEARNERS = [LINE, ("--learner", "linear-svm"), ("--learner", "svm"), SMALL, MEMORY]
OPTIONS = ("--time", "date", "--target", "y")


def wave(count, level=100.0, seed=0):
    """A weekly wave of a tenth of the level, with a little noise."""
    draw = random.Random(seed)
    return [
        level * (1 + 0.1 * math.sin(2 * math.pi * i / 7) + draw.gauss(0, 0.01))
        for i in range(count)
    ]


def daily(values, name="a.csv"):
    return write(name, "date,y", [(day(i), y) for i, y in enumerate(values)])


def by_shop(series):
    rows = [(day(i), shop, y) for shop, values in series.items() for i, y in enumerate(values)]
    return write("a.csv", "date,shop,y", rows)


def forecast(steps):
    return table("forecast", "m", "a.csv", "--steps", steps)


@pytest.mark.parametrize("options", LEARNERS)
@pytest.mark.parametrize("zeros", [1, 2, 4])
def test_a_series_that_ends_in_zeros_stays_between_zero_and_its_level(zeros, options):
    values = wave(400 - zeros) + [0] * zeros
    train(daily(values), *options)
    assert all(0 <= y <= max(values) for y in numbers(forecast(24)))


@pytest.mark.parametrize("options", LEARNERS)
def test_a_level_that_has_just_risen_is_continued_with_an_interval_for_both_levels(options):
    values = [y + 1000 * (i >= 397) for i, y in enumerate(wave(400))]
    train(daily(values), *options)
    rows = forecast(14)
    assert numbers(rows) == pytest.approx([1100] * 14, abs=15)
    assert min(numbers(rows, "lower")) < 600
    assert "at a new level" in lamella("forecast", "m", "a.csv").stderr


@pytest.mark.parametrize("options", LEARNERS)
def test_one_shop_that_rises_leaves_the_others_alone(options):
    shops = {f"s{k}": wave(400, level, k) for k, level in enumerate([10, 50, 200, 1000])}
    shops["s0"][-4:] = [8 * y for y in shops["s0"][-4:]]
    train(by_shop(shops), *options, "--sequence", "shop")
    expected = [level for level in (80, 50, 200, 1000) for _ in range(14)]
    assert numbers(forecast(14)) == pytest.approx(expected, rel=0.15)


def test_unstable_feedback_stays_within_the_history():
    train(daily(1.02**i for i in range(100)), *LINE, "--lags", 1, "--validation", 0)
    values = wave(100)
    daily(values)
    assert numbers(forecast(2000))[100:] == [max(values)] * 1900
    assert "kept within the range" in lamella("forecast", "m", "a.csv", "--steps", 99).stderr


def test_a_model_of_the_first_release_is_bounded_too():
    values = wave(100, 40)
    values[-2:] = [4000, 0]
    rows = [(day(i), "north", 5, 200, "wet", y) for i, y in enumerate(values)]
    write("a.csv", "date,shop,price,visitors,weather,units", rows)
    rows = table("forecast", ROOT / "tests" / "models" / "gru.lamella", "a.csv", "--steps", 200)
    assert all(0 <= y <= 4000 for y in numbers(rows))


@pytest.mark.parametrize(
    "trend",
    [
        lambda i: 3 * i,
        lambda i: 500 - 2 * i,
        lambda i: 100 * 1.02**i,
        lambda i: 3 * i + 720 * (i == 0),
    ],
    ids=["rising", "falling through zero", "compounding", "past an early outlier"],
)
def test_a_steady_trend_continues_far_beyond_the_history(trend):
    train(daily(map(trend, range(240))), *LINE, "--lags", 2, "--horizon", 1)
    assert numbers(forecast(60)) == pytest.approx(
        list(map(trend, range(240, 300))), rel=0.02, abs=1
    )


def promoted(count, lift):
    return [
        (day(i), int(i % 30 == 29), y + lift * (i % 30 == 29)) for i, y in enumerate(wave(count))
    ]


@pytest.mark.parametrize("options", LEARNERS)
def test_a_rare_promotion_is_learned_and_scored(options):
    rows = promoted(749, 400)
    write("a.csv", "date,promotion,y", [*rows, (day(749), 1, "")])
    trained = as_json("train", "a.csv", *OPTIONS, "--ahead", "promotion", *options, "-o", "m")
    count = trained["validation"]["rows"]
    assert count == round(0.15 * (749 - 36))
    predicted = numbers(table("predict", "m", "a.csv"))[749 - count : 749]
    errors = [p - y for p, (_, _, y) in zip(predicted, rows[-count:], strict=True)]
    assert trained["validation"]["rmse"] == pytest.approx(math.hypot(*errors) / math.sqrt(count))
    assert trained["validation"]["rmse"] < 3
    assert numbers(forecast(1)) == pytest.approx([500], abs=10)


def test_a_column_known_ahead_may_cause_a_record():
    write("a.csv", "date,promotion,y", [*promoted(749, 400), (day(749), 3, "")])
    train("a.csv", *LINE, "--ahead", "promotion", "--lags", 7)
    assert numbers(forecast(1)) == pytest.approx([1300], abs=20)


@pytest.mark.parametrize("options", [LINE, SMALL])
@pytest.mark.parametrize("prices", [(5, 6), ("low", "high")])
def test_a_column_known_ahead_may_be_constant_in_the_training_rows(prices, options):
    rows = [(day(i), prices[i >= 290], y) for i, y in enumerate([*wave(300), ""])]
    train(write("a.csv", "date,price,y", rows), *options, "--ahead", "price")
    assert numbers(forecast(1)) == pytest.approx(wave(301)[300:], abs=5)
    assert "does not depend on 'price'" in lamella("forecast", "m", "a.csv").stderr


def test_every_row_is_learned_scored_or_named_as_history():
    by_shop({"new": [0] * 200 + wave(200, 10), "old": wave(400, 1000)})
    trained = as_json("train", "a.csv", *OPTIONS, "--sequence", "shop", *LINE, "-o", "m")
    assert "took 72 rows at the start only as history" in trained["notes"]
    assert trained["training_rows"] + trained["validation"]["rows"] == 800 - 72


def test_the_first_row_of_a_scaled_series_gets_the_mean():
    train(by_shop({"small": wave(300, 10), "large": wave(300, 1000)}), *LINE, "--sequence", "shop")
    assert numbers(table("predict", "m", "a.csv"))[::300] == pytest.approx([505] * 2, rel=0.01)


@pytest.mark.parametrize("command", [("cv",), ("tune", "--time-limit", 100, "--grid", "cost=1")])
def test_folds_are_ordered_by_order_by_and_not_by_time(command):
    words = (*command, daily(wave(100)), "--target", "y", "--learner", "linear-svm")
    assert "give --order-by" in lamella(*words, "--time", "date", status=2).stderr
    assert not Path("a.lamella").exists()
    assert "forward in 'date'" in lamella(*words, "--order-by", "date").stdout
