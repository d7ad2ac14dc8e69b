import copy
import importlib.util

import numpy as np
import pandas as pd
import pytest
from conftest import command
from sklearn.model_selection import cross_val_score

import lamella


def drifts(count, seed=0):
    """Of any length, labelled by the way that they go."""
    random = np.random.default_rng(seed)
    y = np.array(["down", "up"])[np.arange(count) % 2]
    steps = [
        random.normal(0.5 if up else -0.5, 0.3, (random.integers(4, 12), 2)) for up in y == "up"
    ]
    return [own.cumsum(axis=0) + random.normal(0, 2) for own in steps], y


def as_frame(X, y):
    parts = [pd.DataFrame(own, columns=["a", "b"]).assign(id=i, y=y[i]) for i, own in enumerate(X)]
    return pd.concat(parts, ignore_index=True)


def small(kind=lamella.RecurrentClassifier, **parameters):
    return kind(hidden_layer_sizes=16, **parameters)


@pytest.mark.parametrize("cell", ["gru", "lstm", "elman", "jordan", "gamma"])
def test_a_list_of_sequences_gets_a_label_each(cell):
    model = small(cell=cell).fit(*drifts(200))
    X, y = drifts(50, seed=1)
    assert model.score(X, y) > 0.9
    assert model.predict_proba(X).shape == (50, 2)
    model.save("m")
    again = lamella.load("m")
    assert again.cell == cell
    np.testing.assert_equal(again.predict_proba(X), model.predict_proba(X))


def test_a_tuple_of_sizes_stacks_layers_with_dropout():
    model = lamella.RecurrentClassifier("lstm", (12, 7), dropout=0.2).fit(*drifts(200))
    X, y = drifts(50, seed=1)
    assert model.score(X, y) > 0.9
    np.testing.assert_equal(
        model.step_proba(X[0], lamella.State())[-1], model.predict_proba(X[:1])[0]
    )
    model.save("m")
    again = lamella.load("m")
    assert (again.cell, again.hidden_layer_sizes, again.dropout) == ("lstm", (12, 7), 0.2)
    np.testing.assert_equal(again.predict_proba(X), model.predict_proba(X))


def test_a_stacked_lstm_learns_from_the_start_of_a_long_sequence():
    random = np.random.default_rng(0)
    y = random.integers(2, size=300)
    X = random.normal(0, 0.3, (300, 80, 1))
    X[:, :10, 0] += 2 * y[:, None] - 1
    model = lamella.RecurrentClassifier("lstm", (16, 16), max_iter=30).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.95


def test_precision_is_a_parameter_and_a_wrong_one_is_named():
    model = lamella.RecurrentClassifier("lstm", 40, precision="bf16").fit(*drifts(200))
    assert model.score(*drifts(50, seed=1)) > 0.9
    model.save("m")
    assert lamella.load("m").precision == "bf16"
    with pytest.raises(ValueError, match="jordan has no option dropout") as refusal:
        lamella.RecurrentClassifier("jordan", dropout=0.2).fit(*drifts(50))
    assert refusal.value.option == "dropout"


def pytorch_weights(tensors, cell, layer, inputs):
    """Maps one layer's tensors to PyTorch's parameters, as docs/sequences.md describes."""
    prefix = f"cell.{layer}" if layer > 0 else "cell"
    if cell == "gru":
        names = ["input.weight", "state.weight", "input.bias", "state.bias"]
        values = [tensors[f"{prefix}.{name}"][0] for name in names]
    else:
        weight, bias = tensors[f"{prefix}.hidden.weight"][0], tensors[f"{prefix}.hidden.bias"][0]
        values = [weight[:, :inputs], weight[:, inputs:], bias, 0 * bias]
    names = ["weight_ih", "weight_hh", "bias_ih", "bias_hh"]
    return {f"{name}_l{layer}": value for name, value in zip(names, values, strict=True)}


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="`make check-wheel` has PyTorch")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("layers", [1, 2])
@pytest.mark.parametrize("cell", ["lstm", "gru", "elman"])
def test_pytorch_gives_the_same_outputs_from_the_same_weights(cell, layers):
    torch = pytest.importorskip("torch")
    X = np.random.default_rng(0).normal(size=(40, 12, 3)).astype(np.float32)
    model = lamella.RecurrentClassifier(cell, (20,) * layers, dropout=0.2, max_iter=5, scale=False)
    model.set_params(calibrate=False).fit(X, np.digitize(X[:, :, 0].cumsum(axis=1), [-1, 1]))
    tensors = model._model.weights()

    kind = {"lstm": torch.nn.LSTM, "gru": torch.nn.GRU, "elman": torch.nn.RNN}[cell]
    peer = kind(3, 20, layers, batch_first=True)
    weights = {}
    for layer in range(layers):
        weights |= pytorch_weights(tensors, cell, layer, 20 if layer > 0 else 3)
    peer.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    output = [torch.tensor(tensors[f"cell.output.{name}"][0]) for name in ("weight", "bias")]
    with torch.no_grad():
        expected = torch.nn.functional.linear(peer(torch.tensor(X))[0], *output).softmax(-1)
    np.testing.assert_allclose(model.predict_proba(X), expected.numpy(), atol=2e-6)


def test_the_tools_of_scikit_learn_split_a_list():
    assert cross_val_score(small(), *drifts(200), cv=2).mean() > 0.9


def test_each_step_of_an_array_gets_a_regression_target():
    X = np.random.default_rng(0).normal(size=(200, 8, 1))
    y = X[:, :, 0].cumsum(axis=1)
    model = small(lamella.RecurrentRegressor).fit(X, y)
    assert model.predict(X).shape == y.shape
    assert model.score(X, y) > 0.98
    assert [len(own) for own in model.predict([X[0, :3], X[1]])] == [3, 8]


def test_a_table_is_the_same_as_its_list_and_as_its_file():
    X, y = drifts(100)
    frame = as_frame(X, y)
    model = small(sequence="id").fit(frame.drop(columns="y"), frame["y"])
    of_rows = model.predict_proba(frame)[~frame["id"].duplicated(), 1]
    np.testing.assert_equal(of_rows, small().fit(X, y).predict_proba(X)[:, 1])
    frame.to_csv("a.csv", index=False)
    model.save("m")
    command("predict", "m", "a.csv", "-o", "answers.csv")
    np.testing.assert_allclose(pd.read_csv("answers.csv")["p_up"], of_rows, rtol=1e-6)
    assert lamella.load("m").sequence == "id"


def test_stepping_ends_where_predicting_does_and_a_copy_goes_its_own_way():
    X, y = drifts(100)
    model = small().fit(X, y)
    state = lamella.State()
    for row in X[0][:-1]:
        model.step(row, state)
    other = copy.copy(state)
    np.testing.assert_equal(model.step_proba(X[0][-1], state), model.predict_proba(X[:1]))
    assert model.step(X[0][-1:], other) == model.predict(X[:1])


def test_sequences_that_do_not_match_their_labels_are_refused():
    X, y = drifts(10)
    with pytest.raises(ValueError, match="X has 10 sequences, but there are 9"):
        small().fit(X, y[1:])
    with pytest.raises(ValueError, match="sequence 9 of X has no steps"):
        small().fit([*X[1:], np.empty((0, 2))], y)
    with pytest.raises(ValueError, match="cell must be one of"):
        small(cell="transformer").fit(X, y)


def test_a_list_of_frames_goes_by_names_and_has_insights():
    X, y = drifts(100)
    frames = [
        pd.DataFrame(own, columns=["a", "b"]).assign(sign=np.where(own[:, 0] > 0, "+", "-"))
        for own in X
    ]
    model = small().fit(frames, y)
    assert model.n_features_in_ == 3
    expected = model.predict_proba(frames)
    np.testing.assert_equal(model.predict_proba([f[["sign", "b", "a"]] for f in frames]), expected)
    np.testing.assert_equal(model.step_proba(frames[0], lamella.State())[-1], expected[0])
    assert model.explain(frames, 2).columns.shape == (100, 2)
    assert model.importance(frames, y).columns[0] in ("a", "b")


def test_long_numbers_that_name_sequences_stay_apart():
    frame = as_frame(*drifts(60))
    X, y = frame.drop(columns="y"), frame["y"]
    long = X.assign(id=X["id"] + 10**18)
    answers = [small(sequence="id").fit(own, y).predict_proba(own) for own in (X, long)]
    np.testing.assert_equal(*answers)
