"""Nets as graphs: derivatives, growing, pruning, tracing, autoencoders and letter windows."""

import csv
import io
import random
from math import sin, tanh
from pathlib import Path

import pytest
from conftest import PENGUINS, ROOT, as_json, lamella, tensor

PLAIN = ("--learner", "backprop", "-o", "m.lamella")
SPECIES = (PENGUINS, "--target", "species")


def write(name, header, rows):
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return name


def read(text):
    return list(csv.DictReader(io.StringIO(text)))


def predict(data, *options):
    return read(lamella("predict", "m.lamella", data, *options).stdout)


def plane(rows=60, seed=0):
    draw = random.Random(seed)
    points = [(draw.uniform(-2, 2), draw.uniform(-2, 2)) for _ in range(rows)]
    return write(f"plane{seed}.csv", ["a", "b", "y"], [[a, b, sin(2 * a) + b] for a, b in points])


@pytest.mark.parametrize(
    ("net", "message"),
    [
        (
            "a = dense(input, c, units=2)\nb = join(a)\nc = join(b)\noutput = dense(c)",
            "line 1 of the net, layer 'a': it lies on a cycle: a -> b -> c -> a",
        ),
        (
            "a = dense(input, units=3)\n\noutput = sum(a, input)",
            "line 3 of the net, layer 'output': it cannot add the 2 units of 'input' to the 3 of",
        ),
        ("output = dense(input, units=4)", "it has 4 units, but the targets need 1"),
        ("output = dense(input, weights=[[1, 2, 3]])", "row 1 of its weights has 3 values, but"),
        ("output = dense(input, mask=[[1, 1], [1, 1]])", "as many rows in its mask, not 2"),
        ("output = dense(input, mask=[[1, 2]])", "only 0 and 1"),
        ("output = dense(input, biases=[1, 2])", "as many biases, not 2"),
        ("a = dense(input, units=3) output = dense(a, tie=a)", "3 inputs to 1 units, but the"),
        ("a = dense(input, units=3) output = dense(input)", "'a': it does not lead to the output"),
        ("a = columns(b, y) output = dense(a)", "'y' is not among the columns that are inputs"),
        ("a = join(input, shape=3x1) output = dense(a)", "its shape has 3 values, but it takes 2"),
        ("output = window(input, size=2)", "'input' has no positions to slide over"),
        ("a = join(input, shape=2x1) output = window(a, size=3)", "3x1 does not fit the 2x1"),
        ("a = join(input, shape=2x1) output = window(a, size=65536x65536, padded=yes)", "values"),
        (
            "a=dense(input, units=2) b=dense(a, units=2, activation=threshold) output=dense(b)",
            "layer 'a': no gradient reaches it",
        ),
        ("output = dense(a)", "there is no layer 'a'"),
        ("# none\nlast = dense(input, units=1)", "no layer named 'output'"),
        ("\noutput = dense(input, unit=1)", "line 2 of the net: dense has no key 'unit'"),
        ("output = dense(input, units=two)", "line 1 of the net: units takes"),
        ("output = dense(input", "expected ')' before the end"),
        ("output = dense(input, activation=step)", "must be one of softmax, sigmoid"),
    ],
)
def test_a_fault_in_a_net_is_reported_with_its_line(net, message):
    Path("my.net").write_text(net)
    done = lamella("train", plane(), "--target", "y", "--net", "my.net", *PLAIN, status=2)
    assert message in done.stderr


def test_target_derivatives_refuse_a_layer_without_a_tangent():
    write("rows.csv", "abys", [[sin(i), sin(2 * i), i / 2, 0.5] for i in range(20)])
    net = "a = join(input, shape=2x1) b = max_pool(a, size=2) output = dense(b)"
    call = ("train", "rows.csv", "--target", "y", "--slopes", "s=a", "--net", net, *PLAIN)
    assert "'b': --slopes needs a net without max_pool" in lamella(*call, status=2).stderr


def test_no_output_replaces_the_nets_file():
    Path("my.net").write_text("output = dense(input)")
    for option in ("-o", "--trace"):
        lamella("train", plane(), "--target", "y", "--net", "my.net", option, "my.net", status=2)
    assert Path("my.net").read_text() == "output = dense(input)"


def test_a_search_keeps_the_given_architecture():
    grid = ("--grid", "epochs=1,2", "--time-limit", 100, "--members", 1)
    lamella("tune", plane(), "--target", "y", "--net", "output = dense(input)", *grid, "-o", "m")
    assert "layers 2-1," in lamella("inspect", "m").stdout


def test_a_net_with_given_weights_computes_in_the_datas_own_units():
    Path("my.net").write_bytes(
        b"\xef\xbb\xbf# In any order, and as Windows saves it.\r\n"
        b'output = dense("the unit", swapped, frozen=yes,\r\n'
        b"               weights=[[3, 0.5, -1],], biases=[10])\r\n"
        b'"the unit" = dense(swapped, activation=tanh, weights=[[1, -2]], frozen=yes)\r\n'
        b"swapped = columns(b, a)\r\n"
    )
    lamella("train", plane(), "--target", "y", "--net", "my.net", "-o", "m.lamella")
    (row,) = predict(write("new.csv", "ab", [[0.25, 1]]), "--slopes", "--activations", "the unit")
    unit = tanh(1 - 2 * 0.25)
    assert {name: float(value) for name, value in row.items()} == pytest.approx(
        {
            "prediction": 10 + 3 * unit + 0.5 - 0.25,
            "slope_a": -6 * (1 - unit**2) - 1,
            "slope_b": 3 * (1 - unit**2) + 0.5,
            "the unit_1": unit,
        }
    )


def test_masked_weights_stay_zero_and_frozen_weights_do_not_change():
    net = """a = dense(input, weights=[[1, 2], [3, 4]], mask=[[1, 0], [0, 1]], activation=tanh)
             b = dense(a, weights=[[0.5, -0.25]], biases=[0.125], frozen=yes)
             output = dense(b, a)"""
    lamella("train", plane(), "--target", "y", "--net", net, "--epochs", 9, "-o", "m.lamella")
    first = tensor("m.lamella", "net.0.weight")
    assert first[1:3] == [0, 0]
    assert 0 < abs(first[0] - 1) < 0.2
    assert (tensor("m.lamella", "net.1.weight"), tensor("m.lamella", "net.1.bias")) == (
        [0.5, -0.25],
        [0.125],
    )


@pytest.mark.parametrize("embedding", [0, 4])
def test_a_branch_sees_only_its_columns_with_their_categories_and_missing_values(embedding):
    net = ("--net", "some = columns(sex, body_mass_g) output = dense(some)")
    lamella("train", *SPECIES, *net, "--embedding", embedding, "--epochs", 2, *PLAIN)
    header = PENGUINS.read_text().partition("\n")[0].split(",")[1:]
    cases = [
        ["Dream", 40, 18, 190, 4000, "male", 2007],
        ["Biscoe", "", 14, 230, 4000, "male", 2009],
        ["Dream", 40, 18, 190, 4000, "female", 2007],
        ["Dream", 40, 18, 190, 5000, "male", 2007],
    ]
    same, *others = (row["p_Adelie"] for row in predict(write("new.csv", header, cases)))
    assert [other == same for other in others] == [True, False, False]


def test_a_convolution_finds_a_motif_anywhere_at_any_thread_count():
    draw = random.Random(0)
    strands = ["".join(draw.choices("ACGT", k=40)) for _ in range(1200)]
    write("dna.csv", ["dna", "has"], [[strand, "GAT" in strand] for strand in strands])
    net = "motifs = window(input, size=3, units=40) any = max_pool(motifs, size=38) "
    options = ("--net", net + "output = dense(any)", "--learning-rate", 0.03, "--batch", 100)
    saved = set()
    for threads in (1, 3):
        call = ("train", "dna.csv", "--target", "has", *options, "--epochs", 12, *PLAIN)
        assert as_json(*call, "--threads", threads)["validation"]["accuracy"] > 0.97
        saved.add(Path("m.lamella").read_bytes())
    assert len(saved) == 1
    rows = predict("dna.csv", "--activations", "motifs,any")
    values = [float(rows[0][f"motifs_{1 + 40 * place}"]) for place in range(38)]
    assert (min(values), max(values)) == (0, float(rows[0]["any_1"]))


def test_target_derivatives_are_in_the_datas_units_and_may_be_missing():
    """x and w rise together, so only the derivatives can divide y's rise between them."""
    rows = [[5000 + 100 * i, i / 10, 10.5 * i, "" if i % 3 else 0.07] for i in range(6)]
    write("rows.csv", ["x", "w", "y", "dy/dx"], rows)
    options = ("--hidden", "none", "--epochs", 999, "--learning-rate", 0.03, "--slopes", "dy/dx=x")
    trained = as_json("train", "rows.csv", "--target", "y", *options, *PLAIN)
    assert trained["columns"][3]["kind"] == "slope"
    whole, with_missing = predict(write("new.csv", "xw", [[5123, 0], ["", 0]]), "--slopes")
    assert [float(whole["slope_x"]), float(whole["slope_w"])] == pytest.approx([0.07, 35], rel=1e-3)
    assert with_missing["slope_x"] == ""


@pytest.mark.parametrize("options", [("--embedding", 0, "--activation", "tanh"), ()])
def test_an_ensembles_input_gradients_match_finite_differences(options):
    sizes = ("--members", 4, "--hidden", 8, "--epochs", 30)
    lamella("train", plane(), "--target", "y", *sizes, *options, "-o", "m.lamella")
    points = [(0.3, -1), (-1.1, 0.6), (40, 0.2)]  # the last is in a scaler's tail
    near = [[a + step, b] for a, b in points for step in (-1e-3 * a, 0, 1e-3 * a)]
    rows = predict(write("near.csv", "ab", near), "--slopes")
    for (a, _), below, at, above in zip(points, rows[::3], rows[1::3], rows[2::3], strict=True):
        rise = float(above["prediction"]) - float(below["prediction"])
        assert float(at["slope_a"]) == pytest.approx(rise / (2e-3 * a), rel=0.02, abs=1e-5)


def test_a_net_grows_while_that_helps():
    options = ("--activation", "tanh", "--learning-rate", 0.03, "--epochs", 100, *PLAIN)
    call = ("train", plane(200), "--target", "y", "--validation", plane(100, 1), *options)
    small = as_json(*call, "--hidden", 1)["validation"]["rmse"]
    assert as_json(*call, "--grow", 30)["validation"]["rmse"] < small / 4
    assert 3 <= len(tensor("m.lamella", "net.0.bias")) < 30
    assert as_json("evaluate", "m.lamella", "plane1.csv")["rmse"] < small / 4
    lamella(*call, "--grow", 2)
    assert len(tensor("m.lamella", "net.0.bias")) == 2


def test_pruned_weights_are_zero():
    trained = as_json("train", *SPECIES, "--hidden", 20, "--prune", 0.8, "--epochs", 40, *PLAIN)
    weights = tensor("m.lamella", "net.0.weight") + tensor("m.lamella", "net.1.weight")
    assert weights.count(0) == round(0.8 * len(weights))
    assert trained["validation"]["accuracy"] > 0.95


@pytest.mark.parametrize(
    "layers",
    [
        ("--hidden", "20,12", "--members", 4),
        (
            "--members",
            4,
            "--net",
            "a=dense(input, units=20) b=dense(a, units=12) output=dense(b, a)",
        ),
    ],
)
def test_pruned_units_are_gone(layers):
    call = ("train", *SPECIES, *layers, "--epochs", 40, "--learning-rate", 0.01, "-o", "m.lamella")
    lamella(*call)
    whole = Path("m.lamella").stat().st_size
    assert as_json(*call, "--prune", 0.75, "--prune-by", "units")["validation"]["accuracy"] > 0.95
    assert Path("m.lamella").stat().st_size < 0.8 * whole
    assert "-5-3-3, " in lamella("inspect", "m.lamella").stdout
    assert as_json("evaluate", "m.lamella", PENGUINS)["accuracy"] > 0.95


def test_a_trace_follows_a_step_by_hand_and_reaches_the_report():
    """o = 2 * 0.5 x; for x = 1 and t = 3, one step moves the weights by 0.4 and 0.1."""
    write("rows.csv", "xy", [[1, 3.5], [1, 2.5]])
    net = "h = dense(input, weights=[[0.5]], activation=linear) output = dense(h, weights=[[2]])"
    step = ("--optimizer", "sgd", "--learning-rate", 0.1, "--batch", "full", "--epochs", 1)
    lamella("train", "rows.csv", "--target", "y", "--net", net, *step, "--trace", "t.csv", *PLAIN)
    before, after = read(Path("t.csv").read_text())
    names = ["epoch", "squared error: output_1", "row 1: h_1", "weight into h_1: x"]
    assert [float(before[name]) for name in names] == [0, 4.25, 0.5, 0.5]
    assert float(after["weight into h_1: x"]) == pytest.approx(0.9)
    assert float(after["weight into output_1: h_1"]) == pytest.approx(2.1)
    assert float(after["row 2: h_1"]) == pytest.approx(1.3)

    page = lamella("report", "m.lamella", "rows.csv", "-o", "-").stdout
    for part in ['class="diagram"', "data:image/png,%89", "Hidden activations for the first row"]:
        assert part in page


def test_a_layers_name_stays_text_in_the_report_and_the_csv():
    net = '"=<b>" = dense(input, units=2) output = dense("=<b>")'
    lamella("train", plane(), "--target", "y", "--net", net, "--trace", "t.csv", *PLAIN)
    assert "=<b>" not in lamella("report", "m.lamella", plane(), "-o", "-").stdout
    assert "'=<b>_1" in predict(plane(), "--activations", "last")[0]


def test_an_autoencoder_finds_the_one_number_behind_its_columns():
    line = [[t, 2 * t + 1, -t, 5 * t] for t in (random.Random(i).random() for i in range(300))]
    options = ("--autoencode", "--hidden", 1, "--activation", "linear", "--learning-rate", 0.03)
    lamella("train", write("line.csv", "abcd", line), *options, *PLAIN)
    facts = as_json("inspect", "m.lamella")["targets"][0]
    assert facts["reconstruction_error"] < 0.01
    cases = [[0.2, 1.4, -0.2, 1], [0.4, 1.8, -0.4, 2], [0.6, 2.2, -0.6, 3], [0.2, 2.6, -0.2, 1]]
    rows = predict(write("new.csv", "abcd", cases), "--activations", "narrowest")
    codes = [float(row["hidden1_1"]) for row in rows]
    assert codes[2] - codes[1] == pytest.approx(codes[1] - codes[0], rel=1e-3)
    assert abs(codes[1] - codes[0]) > 0.1
    assert rows[3]["prediction"] == "outlier"
    assert [row["prediction"] for row in predict("line.csv")].count("inlier") > 270


def spelled(count, seed):
    """Words and their sounds: c is S before e, and otherwise k, and é is silent."""
    draw = random.Random(seed)
    words = ["".join(draw.choices("aceés", k=draw.randint(1, 6))) for _ in range(count)]
    return [[w, w.replace("ce", "Se").replace("c", "k").replace("é", "-")] for w in words]


@pytest.mark.parametrize("header", [True, False])
def test_a_window_makes_a_row_of_each_letter(header):
    rows = [["word", "sounds"]] * header + spelled(150, 0)
    word, sounds = ("word", "sounds") if header else ("1", "2")
    data = (write("words.csv", rows[0], rows[1:]), "--header", "yes" if header else "no")
    window = ("--window", word, "--window-size", 3, "--target", sounds)
    trained = as_json("train", *data, *window, "--epochs", 60, *PLAIN)
    assert trained["rows"] == sum(len(row[0]) for row in rows[header:])
    assert trained["targets"][0]["classes"] == ["-", "S", "a", "e", "k", "s"]
    assert trained["notes"] == []
    assert as_json("evaluate", "m.lamella", *data)["accuracy"] == 1

    Path("new.csv").write_text("word\n" * header + "cace\u0301\nsce\n")
    letters = predict("new.csv", *data[1:], "--verbatim")
    assert "".join(row["prediction"] for row in letters) == "kak-sSe"
    assert [row[f"{word}[0]"] for row in letters] == list("cacésce")
    assert as_json("cv", *data, *window, "--learner", "logistic")["accuracy"] > 0.95


def test_sounds_that_do_not_line_up_are_named():
    write("words.csv", ["word", "sounds"], [*spelled(5, 0), ["case", "kas"]])
    done = lamella("train", "words.csv", "--window", "word", "--target", "sounds", status=1)
    assert "line 7: 'case' has 4 letters, but 'kas' in column 'sounds' has 3" in done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--net", ROOT / "examples/classics/xor.net", "--hidden", 3), "leave out --hidden"),
        (("--grow", 5, "--validation", 0), "--grow needs held-out rows"),
        (("--prune", 0.5, "--trace", "t.csv"), "take no --checkpoint, --resume or --trace"),
        (("--prune", 0.5, "--prune-by", "units", "--hidden", "none"), "needs a hidden dense layer"),
        (("--slopes", "b"), "--slopes takes items such as"),
        (("--slopes", "b=y"), "no input that holds numbers"),
        (("--slopes", "b=a", "--learner", "svm"), "--slopes is for a feed-forward net"),
        (("--slope-weight", 2), "goes with --slopes"),
        (("--autoencode",), "take no --target"),
        (("--window", "a", "--window-size", 4), "must be odd"),
    ],
)
def test_conflicting_options_are_a_usage_error(options, message):
    assert message in lamella("train", plane(), "--target", "y", *options, status=2).stderr
