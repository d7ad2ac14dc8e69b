"""Which lines of a file are rows: headers, titles, footers, and an answer for each row."""

import csv
import io
from pathlib import Path

import pytest
from conftest import as_json, lamella

LINEAR = ("--learner", "linear-svm", "--threads", 1)


def write(name, *lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines))
    return name


def table(*words):
    return list(csv.DictReader(io.StringIO(lamella(*words).stdout)))


def names_in(summary):
    return [column["name"] for column in summary["columns"]]


def has_note(summary, words):
    return any(words in note for note in summary["notes"])


SURVEY_HEADERS = [
    "StartDate,Progress,ResponseId,Q1,Q2",
    'Start Date,Progress,Response ID,"How old are you,\nin years?",Would you come again?',
    ",".join(f'"{{""ImportId"":""{name}""}}"' for name in ["start", "p", "id", "QID1", "QID2"]),
]
RESPONSES = [
    f"2024-01-{1 + i % 28:02} 10:00:00,{100 - i % 7},R_{i}x,{20 + i},{'yes' if i > 19 else 'no'}"
    for i in range(40)
]


@pytest.mark.parametrize("headers", [2, 3])
def test_further_header_rows_change_nothing(headers):
    lamella("train", write("plain", SURVEY_HEADERS[0], *RESPONSES), "--target", "Q2", *LINEAR)
    expected = table("predict", "plain.lamella", "plain")
    write("survey", *SURVEY_HEADERS[:headers], *RESPONSES)
    write("joined", *SURVEY_HEADERS[:headers], *RESPONSES[:9], *SURVEY_HEADERS[:headers])
    with open("joined", "a") as joined:
        joined.write("\n".join(RESPONSES[9:]))
    for file in ["survey", "joined"]:
        trained = as_json("train", file, "--target", "Q2", *LINEAR, "-o", "m")
        assert trained["rows"] == 40
        assert has_note(trained, f"passed over {headers - 1} more header row")
        assert table("predict", "m", file) == expected
        assert as_json("evaluate", "plain.lamella", file)["rows"] == 40
    assert table("predict", "m", write("one", *SURVEY_HEADERS[:headers], RESPONSES[0])) == [
        expected[0]
    ]
    assert as_json("inspect", "survey", "--tidy", "no")["rows"] == 39 + headers


def test_a_table_of_categories_alone_may_have_further_headers():
    answers = [f"{['red', 'blue', 'green'][i % 3]},{'yes' if i % 3 else 'no'}" for i in range(30)]
    write("survey", "Q1,Q2", "Colour?,Again?", "QID1,QID2", *answers)
    trained = as_json("train", "survey", "--target", "Q2", *LINEAR)
    assert (trained["rows"], sorted(trained["targets"][0]["classes"])) == (30, ["no", "yes"])
    assert len(table("predict", "survey.lamella", "survey")) == 30


def test_a_column_answers_to_any_of_its_header_cells():
    write("survey", *SURVEY_HEADERS, *RESPONSES)
    options = ("--target", "would you come again?", "--ignore", "StartDate,Response ID")
    trained = as_json("train", "survey", *options, *LINEAR)
    assert [column["kind"] for column in trained["columns"]][::2] == ["ignored"] * 2 + ["target"]
    for name in ["ResponseId", "Response ID"]:
        assert table("predict", "survey.lamella", "survey", "--keep", name)[3][name] == "R_3x"


@pytest.mark.parametrize(
    ("headers", "names"),
    [
        (["Price,Close,Open", "Ticker,ABCD,ABCD", "Date,,"], ["Date", "Close", "Open"]),
        (["Price,Close,Open", "Ticker,7203,7203", "Date,,"], ["Date", "Close", "Open"]),
        (["Price,Close,Close", "Ticker,A,B", "Datetime,,"], ["Datetime", "Close_A", "Close_B"]),
        ([",a,a", ",mean,std", "day,,"], ["day", "a_mean", "a_std"]),
        (["day,mass,speed", ",kg,m/s"], ["day", "mass", "speed"]),
        (["Report,,", "Rows,28", "Made on Monday, in May, by us, here", "d,x,y"], ["d", "x", "y"]),
        (["-BEGIN-", "latitude 6.7", "a, b, c", "-END-", "d,x,y"], ["d", "x", "y"]),
    ],
)
def test_the_names_come_from_the_lines_above_the_data(headers, names):
    days = [f"2024-01-{day:02},{day * 1.5},{day % 5 + 0.25}" for day in range(1, 29)]
    seen = as_json("inspect", write("data", *headers, *days))
    assert (names_in(seen), seen["rows"]) == (names, 28)
    assert [column["kind"] for column in seen["columns"]] == ["date", "number", "number"]


@pytest.mark.parametrize(("delimiter", "quote"), [(" ", '"'), ("\t", ""), (",", '"')])
def test_a_header_that_is_one_name_short_leaves_row_names(delimiter, quote):
    def saved(name, rows):
        header = delimiter.join(f"{quote}{column}{quote}" for column in "xy")
        lines = (delimiter.join([f"{quote}{i + 1}{quote}", f"{i % 7}.5", f"{i % 7}"]) for i in rows)
        return write(name, header, *lines)

    trained = as_json("train", saved("r", range(40)), "--target", "y", *LINEAR)
    assert (names_in(trained), trained["rows"]) == (["1", "x", "y"], 40)
    assert has_note(trained, "row names")
    answers = table("predict", "r.lamella", saved("new", [3, 5]), "--keep", "x")
    assert [row["x"] for row in answers] == ["3.5", "5.5"]


def test_a_delimiter_at_the_end_of_each_row_makes_no_row_names():
    assert names_in(as_json("inspect", write("data", "x,y", "1,2,", "3,4,", "5,6,"))) == ["x", "y"]


@pytest.mark.parametrize("remarks", [1, 2])
def test_short_rows_are_read_with_the_option_that_the_error_names(remarks):
    rows = [
        line
        for day in range(13, 25)
        for line in [f"{day}/04/2018,PURCHASE,{day}.5,", *[f",shop {day}"] * remarks]
    ]
    write("bank", "Account:,666", 'Balance,"6,666.66"', "", "Date,Text,Out,In", *rows)
    refused = lamella("inspect", "bank", status=1).stderr
    assert "line 6: this row has 2 fields" in refused
    assert "--fill yes" in refused
    seen = as_json("inspect", "bank", "--fill", "yes")
    assert (names_in(seen), seen["rows"]) == (["Date", "Text", "Out", "In"], len(rows))
    assert seen["columns"][2]["gaps"] == 12 * remarks


COMPANIES = [f"firm {i},{10 + i},{i % 9 + 1},{3 * i + 0.5}" for i in range(40)]
COLUMNS = "name,sales,staff,value"


@pytest.mark.parametrize(
    "first", ["Acme,unknown,unknown,", "Acme,tbd,withheld,", ",n.k.,n.k.,", "Acme,,,", ",,,"]
)
@pytest.mark.parametrize("last", ["Total,9000,900,", "Zeta,,,", ",,,"])
def test_predict_answers_every_row(first, last):
    lamella("train", write("firms", COLUMNS, *COMPANIES), "--target", "value", *LINEAR)
    rows = [first, *COMPANIES[:6], last]
    answers = table("predict", "firms.lamella", write("new", COLUMNS, *rows), "--keep", "name")
    assert [row["name"] for row in answers] == [row.split(",")[0] for row in rows]
    assert all(row["prediction"] for row in answers)


@pytest.mark.parametrize("repeat", [[], [COLUMNS]])
def test_predict_answers_several_first_rows_of_words(repeat):
    lamella("train", write("firms", COLUMNS, *COMPANIES), "--target", "value", *LINEAR)
    rows = ["Acme,unknown,tbd,", "Bolt,pending,unknown,", *COMPANIES[:5]]
    write("new", COLUMNS, *repeat, *rows)
    answers = table("predict", "firms.lamella", "new", "--keep", "name")
    assert [row["name"] for row in answers] == [row.split(",")[0] for row in rows]


PETS = [f"N{i},{['Paris', 'Oslo'][i % 2]},{['dog', 'cow'][i % 3 == 0]}" for i in range(40)]
MESSAGES = [f"this is message {i},{['spam', 'ham'][i % 2]}" for i in range(40)]


@pytest.mark.parametrize(
    "lines",
    [
        ["name,city,label", "Al,Rome,cat", *PETS],
        ["name,city,label", "Al,Rome,cat", "Bo,Bonn,rat", *PETS],
        ["k,x", "first,1", *(f"g{letter},{2**i}" for i, letter in enumerate("abcdefghij"))],
        ["text,label", *MESSAGES, "one more: to label,"],
        [COLUMNS, *COMPANIES, "Zeta,,,"],
    ],
)
def test_a_row_in_doubt_is_data(lines):
    assert as_json("inspect", write("data", *lines))["rows"] == len(lines) - 1


def test_a_model_without_a_header_answers_a_first_row_of_words():
    lamella("train", write("firms", *COMPANIES), "--target", 4, *LINEAR)
    write("new", "Acme,unknown,unknown", "Bolt,12,3", "Core,14,5")
    assert len(table("predict", "firms.lamella", "new")) == 3


@pytest.mark.parametrize(
    "footers",
    [
        ["Total,1180,190,2360", "Mittelwert,29.5,4.75,59", ",,,", "Stand: Mai,,,"],
        ["All,1180,190,2360"],
        [",1180,190,2360"],
        ["(40 rows)"],
        ["Quelle: wir,,,", "Made by us, at home, on Monday, in May, by hand"],
    ],
)
def test_training_names_the_lines_that_it_skips_below_the_table(footers):
    trained = as_json(
        "train", write("a", COLUMNS, *COMPANIES, *footers), "--target", "value", *LINEAR
    )
    assert trained["rows"] == 40
    assert has_note(trained, f"starting with line 42, '{footers[0]}'")


def test_the_largest_company_may_be_named_total():
    assert as_json("inspect", write("firms", COLUMNS, *COMPANIES, "Total,60,10,130"))["rows"] == 41


def test_out_of_fold_predictions_stay_in_line_with_the_file():
    rows = [*COMPANIES[:5], ",,,", *COMPANIES[5:], "Total,1180,190,2360"]
    options = ("--target", "value", "--keep", "name", "-o", "out")
    lamella("cv", write("firms", COLUMNS, *rows), *options, *LINEAR)
    answers = list(csv.DictReader(io.StringIO(Path("out").read_text())))
    assert [row["name"] for row in answers] == [*(row.split(",")[0] for row in rows[:-1]), ""]
    assert [i for i, row in enumerate(answers) if not row["prediction"]] == [5, 41]


def test_the_predictions_of_a_series_stay_in_line_with_the_file():
    rows = [f"{step},{step % 5 + 0.5}" for step in range(80)]
    lamella("train", write("series", "t,y", *rows), "--time", "t", "--target", "y", *LINEAR)
    write("new", "t,y", *rows[:9], ",", *rows[9:])
    answers = table("predict", "series.lamella", "new", "--keep", "t")
    assert [row["t"] for row in answers] == [*map(str, range(9)), "", *map(str, range(9, 80))]
