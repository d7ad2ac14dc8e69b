"""Forecasts after level shifts, promotions and zeros, and the rows that a series leaves out."""

import math
import random
from pathlib import Path

import pytest
from conftest import ROOT, as_json, lamella
from test_series import LINE, MEMORY, SMALL, day, months, numbers, table, train, write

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


def notes():
    return lamella("forecast", "m", "a.csv").stderr


@pytest.mark.parametrize("options", LEARNERS)
@pytest.mark.parametrize(
    "spikes",
    [{399: 5000}, {399: 200}, {398: 0, 399: 0}, {390: 5000}, dict.fromkeys(range(388, 396), 0)],
    ids=["last", "doubled", "two zeros", "earlier", "outage"],
)
def test_a_forecast_passes_over_a_spike_and_names_it(spikes, options):
    values = [spikes.get(i, y) for i, y in enumerate(wave(400))]
    train(daily(values), *options)
    rows = forecast(24)
    # An outage in the validation rows tilts the first steps' blends towards the last value.
    assert numbers(rows) == pytest.approx(wave(424)[400:], abs=10 if len(spikes) > 2 else 6)
    assert (
        f"passes over {spikes[max(spikes)]} in column 'y' (a.csv, line {max(spikes) + 2})"
        in notes()
    )
    if 399 in spikes:
        assert all(float(row["lower"]) <= spikes[399] < float(row["upper"]) for row in rows)


def test_a_spike_in_one_shop_does_not_change_its_size():
    shops = {"small": [*wave(399, 10), 5000], "large": wave(400, 1000)}
    train(by_shop(shops), *LINE, "--sequence", "shop")
    expected = wave(414, 10)[400:] + wave(414, 1000)[400:]
    assert numbers(forecast(14)) == pytest.approx(expected, rel=0.06)


def test_a_backtest_passes_over_a_spike_as_a_forecast_does_and_scores_it():
    values = [*wave(400), 5000, 100]
    train(daily(values[:400]), *LINE)
    errors = []
    for known in (400, 401):
        daily(values[:known])
        errors.append(numbers(forecast(1))[0] - values[known])
    first = as_json("evaluate", "m", daily(values), "--steps", 1)["horizons"][0]
    assert first["rmse"] == pytest.approx(math.hypot(*errors) / math.sqrt(2))
    assert first["naive_rmse"] == pytest.approx(4900, rel=0.01)


def test_a_record_that_the_model_expected_is_no_spike():
    write(
        "a.csv", "date,promotion,y", [*promoted(749, 400), (day(749), 3, 1300), (day(750), 0, "")]
    )
    train("a.csv", *LINE, "--ahead", "promotion", "--lags", 7)
    assert "passes over" not in notes()


def write_promoted(change, days):
    """400 days, of which `change` alters the last, and 24 to come, with a promotion on the 20th."""
    rows = promoted(424, 400)
    changed = [(t, promotion, change(y)) for t, promotion, y in rows[400 - days : 400]]
    coming = [(t, promotion, "") for t, promotion, _ in rows[400:]]
    write("a.csv", "date,promotion,y", rows[: 400 - days] + changed + coming)
    return [y for _, _, y in rows[400:]]


@pytest.mark.parametrize("options", LEARNERS)
@pytest.mark.parametrize(("shift", "days"), [(30, 4), (30, 20), (1000, 10), (-50, 5)])
def test_a_level_shift_and_a_promotion_add_up(shift, days, options):
    unshifted = write_promoted(lambda y: y + shift, days)
    train("a.csv", *options, "--ahead", "promotion")
    assert numbers(forecast(24)) == pytest.approx([y + shift for y in unshifted], abs=8)
    assert "at a new level" in notes()


def test_a_promoted_series_that_falls_to_zero_does_not_turn_negative():
    write_promoted(lambda _: 0, 5)
    train("a.csv", *LINE, "--ahead", "promotion")
    assert all(0 <= y <= 110 for y in numbers(forecast(14)))


@pytest.mark.parametrize("options", [LINE, MEMORY])
def test_a_value_known_ahead_that_is_far_outside_training_is_named_but_a_lag_is_not(options):
    rows = [(day(i), 5 + i % 3, 2 * i + y) for i, y in enumerate(wave(300))]
    train(write("a.csv", "date,price,y", rows), *options, "--ahead", "price")
    coming = [(day(i), 500 if i == 302 else 5, "") for i in range(300, 700)]
    write("a.csv", "date,price,y", rows + coming)
    said = lamella("forecast", "m", "a.csv", "--steps", 400).stderr
    assert said.count("far outside the range of training") == 1
    assert "'500' in a.csv, line 304" in said


@pytest.mark.parametrize("length", [30, 40, 60])
def test_a_series_too_short_for_intervals_learns_its_trend_from_every_row(length):
    errors = []
    for seed in range(5):
        draw = random.Random(seed)
        values = [100 + 5 * i + draw.gauss(0, 6) for i in range(length)]
        write("a.csv", "date,y", zip(months(length, "{}-{:02}".format), values, strict=True))
        trained = as_json("train", "a.csv", *OPTIONS, "--learner", "linear-svm", "-o", "m")
        assert trained["validation"] is None
        errors += [abs(y - 100 - 5 * i) for i, y in enumerate(numbers(forecast(12)), length)]
    assert sum(errors) / len(errors) < 15
