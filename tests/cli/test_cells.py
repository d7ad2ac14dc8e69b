"""Cells keep their meaning: codes, lists, units, bounds, ids, spellings and rare words."""

import csv
import io
import random
from pathlib import Path

import pytest
from conftest import as_json, lamella

MODEL = "model.lamella"


def write(name, **columns):
    with open(name, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return name


def noise(rows, seed=0):
    draw = random.Random(seed)
    return [round(draw.gauss(0, 1), 4) for _ in range(rows)]


def inspected(cells, *options, name="x"):
    """The kind of a column with these cells, and all the notes."""
    info = as_json(
        "inspect", write("cells.csv", **{name: cells}, other=noise(len(cells))), *options
    )
    return info["columns"][0]["kind"], "\n".join(info["notes"])


def train(data, *options, learner="linear-svm"):
    return as_json("train", data, "--target", "y", "--learner", learner, "-o", MODEL, *options)


def notes_of(trained):
    return "\n".join(trained["notes"])


def predictions(**columns):
    output = lamella("predict", MODEL, write("new.csv", **columns)).stdout
    return [float(row["prediction"]) for row in csv.DictReader(io.StringIO(output))]


def test_postal_codes_are_categories():
    draw = random.Random(0)
    effects = {f"{code:05}": draw.gauss(0, 1) for code in draw.sample(range(99_999), 150)}
    codes = draw.choices(list(effects), k=3000)
    data = write("data.csv", zip=codes, y=[effects[code] for code in codes])
    trained = train(data, "--epochs", 30, learner="lms")
    assert "codes such as '0" in notes_of(trained)
    assert as_json("evaluate", MODEL, data)["r2"] > 0.98


WHOLES = [str(10_000 + i * 37 % 50) for i in range(3000)]
CHOICES = [str(1 + i % 14) for i in range(3000)]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([*WHOLES, "02134"], "codes such as '02134'"),
        ([str(2**60 + i % 7) for i in range(100)], "would lose digits"),
        ([*CHOICES, "2,5", "3,10", "1,4,5"], "lists"),
        (["3", "2,5", "5,1", "1,4,5"] * 25, "lists"),
        ([*CHOICES, "5%"], "mixes units"),
        ([f"{i % 40}{'%' * (i % 3 > 0)}" for i in range(400)], "mixes units"),
        ([f"{'$€'[i % 3 > 0]}{i % 40}" for i in range(400)], "mixes units"),
        ([f"{i % 40} {['kg', 'lb'][i % 3 > 0]}" for i in range(400)], "mixes units"),
        ([f"{1 + i % 40}k" for i in range(400)] + ["950"], "mixes units"),
    ],
)
def test_a_column_that_would_lose_something_is_not_numbers_in_any_order(cells, cause):
    for ordered in (cells, cells[::-1]):
        kind, notes = inspected(ordered)
        assert kind == "category"
        assert cause in notes


@pytest.mark.parametrize(
    "cells",
    [
        [*CHOICES, "05"],
        [f"{i % 90 / 4:06.2f}" for i in range(300)],
        [f"{i % 90 - 30:04}" for i in range(300)],
        [str((1 + i % 30) * 10**20) for i in range(300)],
        [f"{i % 30},{i % 7}" for i in range(300)] + ["1,2,3"],
        ["0"] * 200 + [f"{i}%" for i in range(50)],
        [f"{'$' * (i % 2)}{i % 40}" for i in range(300)],
        [f"{i % 9} year{'s' * (i % 9 != 1)}" for i in range(300)],
        [f"{i % 50},5 °C" for i in range(300)],
    ],
)
def test_a_column_that_loses_nothing_is_numbers(cells):
    assert inspected(cells)[0] == inspected(cells[::-1])[0] == "number"


def test_codes_are_classes_and_numbers_overrides_the_rule():
    codes = [f"{i % 30 * 31:03}" for i in range(300)]
    data = write("data.csv", x=noise(300), y=codes)
    assert train(data)["targets"][0]["classes"] == sorted(set(codes))
    assert train(data, "--task", "regression")["targets"][0]["task"] == "regression"
    assert inspected(codes, "--numbers", "x")[0] == "number"


@pytest.mark.parametrize(
    ("width", "values", "rows"),
    [
        (2, range(1, 32), 100),
        (3, range(360), 1500),
        (8, range(99_999), 200),
        (18, range(10**9), 200),
    ]
    + [(3, range(1, 366), rows) for rows in (100, 400, 700)]
    + [(4, [100 * (i // 60) + i % 60 for i in range(1440)], rows) for rows in (500, 2500)],
)
def test_padded_quantities_are_numbers(width, values, rows):
    cells = [f"{value:0{width}}" for value in random.Random(0).choices(values, k=rows)]
    assert inspected(cells) == ("number", "")


def test_padded_cells_may_still_be_codes_ids_or_a_regression_target():
    assert inspected(["020", "030", "060", "120", "190"] * 40)[0] == "category"
    assert inspected([f"{store:03}" for store in range(1, 151)] * 20)[0] == "category"
    assert inspected(["01", "02", "03"] * 40)[0] == "category"
    assert inspected([f"{i:06}" for i in range(200)])[0] == "id"
    data = write("data.csv", x=noise(300), y=[f"{i % 60:02}" for i in range(300)])
    assert train(data)["targets"][0]["task"] == "regression"


def test_pairs_that_may_be_lists_are_named():
    cells = ["3", "2,5", "1,4", "1"] * 25
    assert "lists of choices" in inspected(cells)[1]
    assert "lists of choices" in notes_of(train(write("data.csv", x=cells, y=noise(100))))
    assert inspected(cells, "--decimal", "comma") == ("number", "")
    assert inspected([*cells, "4,2"]) == ("number", "")


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["<18", "18", "19", "20", "21"], "category"),
        (["<1", "1", "2", "3", "4"], "number"),
        ([f"{i}A" for i in range(1, 30)], "category"),
        ([f"{i / 2:g}A" for i in range(1, 30)], "number"),
        ([f"{i} Broadway" for i in range(1, 30)], "category"),
        ([f"{i} Main St." for i in range(1, 30)], "category"),
    ],
)
def test_labels_with_a_number_in_them_are_not_quantities(cells, kind):
    assert inspected(cells * 10)[0] == kind


def test_each_image_folder_is_a_class():
    for shade, label in enumerate(["01", "1", "1.0", "2"]):
        Path("images", label).mkdir(parents=True)
        for i in range(3):
            Path("images", label, f"{i}.pgm").write_bytes(
                b"P5 2 2 255\n" + bytes([60 * shade + i] * 4)
            )
    trained = as_json("train", "images", "--learner", "logistic", "-o", MODEL)
    assert trained["targets"][0]["classes"] == ["01", "1", "1.0", "2"]


@pytest.mark.parametrize(("own", "other"), [("{} kg", "{} lb"), ("${}", "€{}")])
def test_a_model_reads_its_own_unit_and_no_other(own, other):
    sizes = [50 + i / 10 for i in range(400)]
    data = write("data.csv", x=map(own.format, sizes), y=[2 * size for size in sizes])
    train(data, "--epochs", 30, learner="lms")
    answers = predictions(x=[own.format(85.5), "85.5", other.format(85.5), "NA"], k=range(4))
    assert answers[0] == answers[1] == pytest.approx(171, abs=1)
    assert answers[2] == answers[3]
    done = lamella(
        "predict", MODEL, write("new.csv", x=[other.format(i) for i in range(9)]), status=1
    )
    assert other.format(0) in done.stderr


@pytest.mark.parametrize("order", [(), ("--keep-order",)])
def test_a_stream_keeps_codes_and_units_past_its_first_buffer(order):
    rows = range(120_000)
    write(
        "data.csv",
        zip=[f"{i % 50:05}" for i in rows],
        mass=[f"{i * 7 % 101} kg" for i in rows],
        y=[f"{i * 7 % 101 + 40 * (i % 2) + 0.5} kg" for i in rows],
    )
    trained = train("data.csv", "--buffer", 1, *order, learner="lms")
    assert trained["progressive"]["rows"] == len(rows)
    assert "no finite number" not in notes_of(trained)
    assert predictions(zip=["00001", "00002"], mass=["10 kg"] * 2) == pytest.approx(
        [50.5, 10.5], abs=1
    )


def test_a_target_may_have_one_unit():
    sizes = [50 + i / 10 for i in range(200)]
    data = write("data.csv", x=sizes, y=[f"{size} kg" for size in sizes])
    train(data)
    assert as_json("evaluate", MODEL, data)["r2"] > 0.99
    pounds = write("pounds.csv", x=sizes, y=[f"{size} lb" for size in sizes])
    assert "50.0 lb" in lamella("evaluate", MODEL, pounds, status=1).stderr
    mixed = write("mixed.csv", x=sizes, y=[f"{size}{'%' * (size < 60)}" for size in sizes])
    assert "mixes units" in lamella("train", mixed, "--target", "y", status=1).stderr


@pytest.mark.parametrize("first", [0, 2500])
def test_an_upper_bound_is_a_small_value(first):
    xs = [(i * 7 % 100 if i >= first else 1 + i % 99) for i in range(3000)]
    trained = train(write("data.csv", x=xs, y=[x or "<1" for x in xs]))
    assert trained["training_rows"] == 3000
    assert "half of that bound; the first is '<1'" in notes_of(trained)
    assert predictions(x=[0]) == pytest.approx([0.5], abs=1)


def test_a_far_value_that_recurs_is_named():
    values = [20 + value for value in noise(3000)]
    marked = [-999 if i in (7, 2900) else value for i, value in enumerate(values)]
    for data in ({"x": marked, "y": values}, {"x": values, "y": marked}):
        assert "--missing=-999" in notes_of(train(write("data.csv", **data)))
        assert "--missing" not in notes_of(train("data.csv", "--missing=-999"))
    assert "--missing=-999" in inspected([-999, -999, *range(0, 90_000, 500)])[1]
    assert not inspected([0] * 50 + [1000 + value for value in values])[1]


def test_a_few_whole_numbers_are_classes_with_a_note():
    data = write("data.csv", x=noise(300), y=[i % 6 for i in range(300)])
    assert "--task regression" in notes_of(train(data))
    assert "--task regression" not in notes_of(train(data, "--task", "classification"))


def test_a_row_number_is_set_aside_though_the_target_follows_it():
    ys = [row / 100 + value for row, value in enumerate(noise(500, 1))]
    trained = train(write("data.csv", row=range(500), x=noise(500), y=ys))
    assert "set aside 'row' as id-like" in notes_of(trained)


@pytest.mark.parametrize(("first", "share"), [(1, 0.8), (0, 0.2), (700_000, 0.1)])
def test_an_id_is_still_one_after_a_shuffled_split(first, share):
    ids = random.Random(0).sample(range(first, first + 3000), int(3000 * share))
    assert inspected(ids)[0] == "id"
    assert inspected([*ids, ""])[0] == "id"


@pytest.mark.parametrize(
    "cells",
    [
        range(1850, 2025),
        range(18, 66),
        range(20, 220),
        random.Random(0).sample(range(100, 400), 120),
        random.Random(0).sample(range(100, 50_000), 1000),
        range(0, 5000, 10),
        [100 * year + month for year in range(2000, 2020) for month in range(1, 13)],
        random.Random(0).sample(range(50_000, 900_000), 500),
    ],
)
def test_distinct_measurements_are_not_ids(cells):
    assert inspected(list(cells))[0] == "number"


SCATTERED = random.Random(0).sample(range(150_000), 200)


@pytest.mark.parametrize(
    "cells", [range(1500, 2100), range(1000, 7000, 10), [*range(599), 5], SCATTERED]
)
def test_a_name_tells_an_id_from_a_measurement(cells):
    assert inspected(cells, name="id")[0] == "id"
    assert inspected(cells, name="dose")[0] == "number"


def test_the_names_of_ids():
    ids = ["", "Unnamed: 0", "PID", "Order", "PassengerId", "customerID", "row_idx", "Case No."]
    others = ["paid", "AMOUNT_PAID", "number of sales", "border", "casino", "id_age"]
    kinds = {name: inspected(SCATTERED, name=name)[0] for name in ids + others}
    assert kinds == dict.fromkeys(ids, "id") | dict.fromkeys(others, "number")
    assert inspected([i // 2 for i in range(200)], name="id")[0] == "number"


@pytest.mark.parametrize(
    "cells",
    [
        random.Random(0).sample(range(10_000, 11_000), 150),
        [f"shop{i % 100}" for i in range(200)],
    ],
)
def test_the_held_out_fit_and_the_refit_agree_on_ids(cells):
    ys = [int(str(cell).removeprefix("shop")) + 0.5 for cell in cells]
    trained = train(write("data.csv", x=cells, z=noise(len(ys)), y=ys), "--validation", 0.2)
    assert (trained["validation"]["r2"] > 0.3) == (trained["columns"][0]["kind"] != "id")


@pytest.mark.parametrize("forms", [("pat{}", "Pat{}", "PAT{}"), ("p{}", "P{}"), ("{}", "{}.0")])
def test_a_group_is_whole_in_any_spelling(forms):
    rows = range(240)
    xs, ys = noise(40), random.Random(1).choices("ab", k=40)

    def validated(names):
        data = write(
            "data.csv", g=names, x=[xs[i // 6] for i in rows], y=[ys[i // 6] for i in rows]
        )
        return as_json("cv", data, "--target", "y", "--group", "g", "--learner", "svm")

    tidy = validated([forms[0].format(i // 6) for i in rows])
    untidy = validated([forms[i % len(forms)].format(i // 6) for i in rows])
    assert untidy["folds"] == tidy["folds"]
    assert "--merge-spellings no" in notes_of(untidy)


def test_merges_are_noted_and_can_be_turned_off():
    effects = {"Cat": 1.5, "CAT": 9.5, "Dog": 4.5}
    data = write("data.csv", x=list(effects) * 50, y=list(effects.values()) * 50)
    assert "took 'Cat' and 'CAT' in 'x' as the same" in notes_of(train(data))
    assert len(set(predictions(x=["Cat", "CAT"]))) == 1
    assert "CAT" not in notes_of(train(data, "--merge-spellings", "no"))
    cat, capitals, dog, other_dog, new = predictions(x=[*effects, "DOG", "Hen"])
    assert [cat, capitals, dog] == pytest.approx(list(effects.values()), abs=0.5)
    assert other_dog == new


@pytest.mark.parametrize("remarks", [0, 700])
@pytest.mark.parametrize("options", [(), ("--stream",)])
def test_what_only_one_row_says_is_not_in_the_model(remarks, options):
    phones = random.Random(0).sample(range(5_550_000_000, 5_559_999_999), 300)
    cells = [f"please call back on {phone}" for phone in phones] + ["ok"] * remarks
    write("data.csv", notes=cells, y=["ab"[i % 2] for i in range(len(cells))])
    train("data.csv", *options, learner="logistic")
    stored = Path(MODEL).read_bytes()
    assert b"please" in stored
    assert not any(str(phone).encode() in stored for phone in phones)


def test_rare_remarks_among_common_ones_are_not_stored_as_levels():
    cells = [f"user{i}@example.org" for i in range(100)] + ["ok", "late"] * 300
    train(write("data.csv", notes=cells, y=noise(700)))
    assert b"user42" not in Path(MODEL).read_bytes()


def test_a_word_of_one_row_is_still_learned():
    animals = ["heron", "otter", "stoat", "raven", "adder", "bream"]
    data = write("data.csv", x=[f"I saw a {animal} today" for animal in animals], y=animals)
    train(data)
    assert as_json("evaluate", MODEL, data)["accuracy"] == 1
