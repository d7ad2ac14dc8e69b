"""Warnings that a score is better than new rows will get, and ordinary tables that get none."""

import datetime
import itertools
import math
import random
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import pytest
from conftest import PENGUINS, lamella

Row = Sequence[object]

QUICK = ("--target", "y", "--learner", "linear-svm", "--threads", 1)
STREAM = ("--target", "y", "--learner", "lms", "--buffer", 0.1)
COMMANDS = [
    ("train", "data.csv", "--target", "y", "--epochs", 2, "--members", 2),
    ("train", "data.csv", *QUICK),
    ("cv", "data.csv", *QUICK),
    ("tune", "data.csv", *QUICK, "--grid", "cost=1,2", "--time-limit", 600),
]


def write(header: str, rows: Iterable[Row]) -> None:
    lines = [header, *(",".join(map(str, row)) for row in rows)]
    Path("data.csv").write_text("\n".join(lines) + "\n")


def warnings(*words: object) -> str:
    notes = lamella(*(words or COMMANDS[1])).stderr.splitlines()
    return "\n".join(note for note in notes if "the rows look like" in note)


def day(number: int) -> datetime.date:
    return datetime.date(2020, 1, 1) + datetime.timedelta(number)


def walk(steps: int, seed: int = 0) -> list[float]:
    draw = random.Random(seed)
    return [round(y, 3) for y in itertools.accumulate(draw.gauss(0, 1) for _ in range(steps))]


def visits(patients: int, each: int = 5, name: Callable[[int], object] = int) -> list[Row]:
    """Each patient has similar measurements in all visits, and a label that is random."""
    draw = random.Random(0)
    rows: list[Row] = []
    for patient in range(patients):
        usual, label = [draw.gauss(0, 1) for _ in range(3)], draw.choice("ab")
        for _ in range(each):
            cells = [round(draw.gauss(x, 0.1), 3) for x in usual]
            rows.append([name(1000 + patient), *cells, label])
    return rows


@pytest.mark.parametrize("words", COMMANDS)
def test_a_random_walk_by_date_names_the_options_for_time(words: Row) -> None:
    write("date,y", ((day(i), y) for i, y in enumerate(walk(600))))
    (warning,) = warnings(*words).splitlines()
    assert "neighbours in 'date' differ in 'y' by only" in warning
    assert "--time 'date'" in warning
    assert "--order-by 'date'" in warning


def test_there_is_no_warning_once_time_orders_the_split() -> None:
    write("date,y", ((day(i), y) for i, y in enumerate(walk(600))))
    assert not warnings(*COMMANDS[2], "--order-by", "date")
    assert not warnings(*COMMANDS[3], "--order-by", "date")
    assert not warnings(*COMMANDS[1], "--time", "date")


@pytest.mark.parametrize("time", [day, lambda i: 1_700_000_000 + 3600 * i])
def test_a_walk_is_found_in_shuffled_rows(time: Callable[[int], object]) -> None:
    rows = [(time(i), x, y) for i, (x, y) in enumerate(zip(walk(900, 1), walk(900), strict=True))]
    random.Random(0).shuffle(rows)
    write("when,x,y", rows)
    assert "--time 'when'" in warnings()


def test_a_walk_is_found_by_the_order_of_the_file() -> None:
    write("x,y", zip(walk(900, 1), walk(900), strict=True))
    assert "--split forward" in warnings()


def test_classes_that_last_for_days_are_a_series() -> None:
    write("date,y", ((day(i), "high" if y > 0 else "low") for i, y in enumerate(walk(600, 2))))
    assert "--time 'date'" in warnings()


def test_a_walk_for_each_shop_names_the_sequence() -> None:
    shops = {name: walk(200, seed) for seed, name in enumerate("abcdefgh")}
    write("date,shop,y", ((day(i), name, ys[i]) for i in range(200) for name, ys in shops.items()))
    assert "--time 'date' --sequence 'shop'" in warnings()


@pytest.mark.parametrize("words", COMMANDS)
def test_similar_rows_of_a_patient_name_the_group(words: Row) -> None:
    write("patient_id,a,b,c,y", visits(200))
    (warning,) = warnings(*words).splitlines()
    assert "the same 'patient_id' are similar in 3 other inputs" in warning
    assert "--group 'patient_id'" in warning
    assert not warnings(*words, "--group", "patient_id")


@pytest.mark.parametrize(("patients", "each"), [(300, 2), (40, 30), (4000, 5)])
@pytest.mark.parametrize("name", [int, "P{}".format])
def test_groups_of_any_size_and_name_are_found_in_shuffled_rows(
    patients: int, each: int, name: Callable[[int], object]
) -> None:
    rows = visits(patients, each, name)
    random.Random(0).shuffle(rows)
    write("who,a,b,c,y", rows)
    assert "--group 'who'" in warnings()


def test_a_stream_gets_the_warnings_of_a_table() -> None:
    write("patient_id,a,b,c,y", visits(4000))
    assert "--group 'patient_id'" in warnings("train", "data.csv", *STREAM)
    write("date,y", ((day(i), y) for i, y in enumerate(walk(20_000))))
    assert "--time 'date'" in warnings("train", "data.csv", *STREAM)
    draw = random.Random(0)
    rows = [(draw.random(), x := draw.random(), 2 * x) for _ in range(200)]
    write("noise,after,y", draw.choices(rows, k=20_000))
    notes = lamella("train", "data.csv", *STREAM, "--validation", 0.2).stderr
    assert "have the same inputs as a training row" in notes
    write("noise,after,y", ((draw.random(), x := draw.random(), 2 * x) for _ in range(20_000)))
    assert "'after' alone gives 'y' away" in lamella("train", "data.csv", *STREAM).stderr


def ordinary_tables() -> Iterable[tuple[str, list[Row]]]:
    draw = random.Random(0)
    xs = [draw.gauss(0, 1) for _ in range(1000)]
    yield "date,x,y", [(day(i), x, draw.gauss(x, 0.3)) for i, x in enumerate(xs)]
    yield "row,x,y", [(i, draw.gauss(y, 0.3), y) for i, y in enumerate(sorted(xs))]
    yield "x,z,y", [(x, draw.random(), "ab"[x > 0]) for x in sorted(xs)]
    for noise in (0, 0.003, 0.01, 0.03, 0.1, 0.3):
        yield "x,y", [(i / 100, draw.gauss(math.sin(i / 100), noise)) for i in range(1000)]
    ages = [draw.randint(18, 90) for _ in range(1000)]
    yield "age,born,y", [(age, 2024 - age, draw.gauss(age, 3)) for age in ages]
    shops = draw.choices(range(200), k=1000)
    yield "shop,x,y", [(f"s{shop}", draw.random(), xs[shop]) for shop in shops]
    few_repeats = [(draw.randrange(10**6), x, draw.random(), draw.choice("ab")) for x in xs]
    yield "income,x,z,y", few_repeats + few_repeats[:100]


@pytest.mark.parametrize(("header", "rows"), list(ordinary_tables()))
def test_independent_rows_get_no_warning(header: str, rows: list[Row]) -> None:
    write(header, rows)
    assert not warnings()


@pytest.mark.parametrize("target", ["species", "body_mass_g"])
def test_the_penguins_get_no_warning(target: str) -> None:
    assert not warnings("cv", PENGUINS, "--target", target, "--learner", "linear-svm")


@pytest.mark.parametrize("words", [COMMANDS[2], COMMANDS[3]])
def test_words_that_share_windows_are_no_leak(words: Row) -> None:
    draw = random.Random(0)
    syllables = [a + b for a, b in zip("bcdfghjklm", "aeiouaeiou", strict=True)]
    spelled = {"".join(draw.choices(syllables, k=4)) for _ in range(150)}
    write("word,y", ((word, "".join("CV"[c in "aeiou"] for c in word)) for word in sorted(spelled)))
    notes = lamella(*words, "--window", "word", "--window-size", 3).stderr
    assert "same inputs" not in notes
    assert "the rows look like" not in notes
