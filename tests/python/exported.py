"""Runs exports as their users do: in onnxruntime, and through a C compiler."""

import csv
import ctypes
import io
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from conftest import command

STRICT = ("-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror")


def run(*words):
    done = subprocess.run([*map(str, words)], capture_output=True, text=True, check=False)
    assert done.returncode == 0, (done.stdout + done.stderr)[:3000]
    return done.stdout


class Onnx:
    def __init__(self, path):
        onnx.checker.check_model(path, full_check=True)
        nodes = onnx.load(path).graph.node
        assert {node.op_type for node in nodes if node.domain} <= {"LabelEncoder"}
        self.session = onnxruntime.InferenceSession(path)
        self.names = [output.name for output in self.session.get_outputs()]

    def predict(self, feeds):
        """A model with a state takes the rows as the steps of one sequence."""
        if "next_state" not in self.names:
            return dict(zip(self.names, self.session.run(None, feeds), strict=True))
        declared = next(each for each in self.session.get_inputs() if each.name == "state")
        state = np.zeros((1, declared.shape[1]), "d" if "double" in declared.type else "f")
        steps = []
        for row in range(len(next(iter(feeds.values())))):
            given = {name: cells[row : row + 1] for name, cells in feeds.items()}
            answers = self.session.run(None, given | {"state": state})
            steps.append(dict(zip(self.names, answers, strict=True)))
            state = steps[-1].pop("next_state")
        return {name: np.concatenate([step[name] for step in steps]) for name in steps[0]}


class Tokens(ctypes.Structure):
    _fields_ = (("ids", ctypes.POINTER(ctypes.c_int32)), ("count", ctypes.c_size_t))


def struct_of(types):
    fields = [(f"f{i}", kind) for i, kind in enumerate(types)]
    return type("Struct", (ctypes.Structure,), {"_fields_": fields})


def c_value(cells):
    if cells.dtype == object:
        return ctypes.c_char_p(cells[0].encode())
    if cells.dtype == np.float64:
        return ctypes.c_double(cells[0])
    if cells.dtype == np.float32:
        return cells.ctypes.data_as(ctypes.POINTER(ctypes.c_float))
    ids = cells[cells >= 0].tolist()
    return Tokens((ctypes.c_int32 * len(ids))(*ids), len(ids))


def predict_in_c(source, compiler, feeds, like):
    """The outputs have the names and shapes of those of the ONNX export, `like`."""
    prefix, built = Path(source).stem, Path(f"{source}.{compiler}.so").resolve()
    run(compiler, *STRICT, "-O1", "-shared", "-fPIC", source, "-lm", "-o", built)
    library = ctypes.CDLL(built)
    assert library[f"{prefix}_self_test"]() == 0
    has_state = f"{prefix}_state" in Path(f"{prefix}.h").read_text()
    state = [(ctypes.c_double * 100_000)()] if has_state else []
    single = {"O": ctypes.c_int, "f": ctypes.c_double}
    Output = struct_of(
        ctypes.c_float * cells.shape[1] if cells.ndim == 2 else single[cells.dtype.kind]
        for cells in like.values()
    )
    outputs = (Output * len(next(iter(feeds.values()))))()
    for row, output in enumerate(outputs):
        values = [c_value(cells[row]) for cells in feeds.values()]
        given = struct_of(map(type, values))(*values)
        library[f"{prefix}_predict"](ctypes.byref(given), *state, ctypes.byref(output))
    found = {}
    for i, (name, cells) in enumerate(like.items()):
        found[name] = np.array([getattr(output, f"f{i}") for output in outputs])
        if cells.dtype == object:
            symbol = f"{prefix}_classes{name.removeprefix('prediction')}"
            classes = (ctypes.c_char_p * (int(found[name].max()) + 1)).in_dll(library, symbol)
            found[name] = np.array([classes[k].decode() for k in found[name]], dtype=object)
    return found


def predicted(model, data):
    """What the program prints, but for its header."""
    printed = command("predict", model, data, "--verbatim")
    return np.array(list(csv.reader(io.StringIO(printed)))[1:], dtype=object)


def assert_matches(outputs, expected):
    """To 1e-4, of the column's typical size where that is over 1."""
    in_order = sorted(outputs.values(), key=np.ndim)  # the program gives all predictions first
    columns = [column for cells in in_order for column in cells.reshape(len(cells), -1).T]
    assert len(columns) == expected.shape[1]
    for column, printed in zip(columns, expected.T, strict=True):
        if column.dtype == object:
            assert column.tolist() == printed.tolist()
        else:
            numbers = printed.astype(float)
            unit = max(1, np.abs(numbers).mean())
            np.testing.assert_allclose(column, numbers, rtol=0, atol=1e-4 * unit, equal_nan=False)


def assert_exports_match(model, feeds, expected, *options, compilers=("gcc", "clang")):
    command("export", model, *options, "-o", "net.onnx")
    outputs = Onnx("net.onnx").predict(feeds)
    assert_matches(outputs, expected)
    command("export", model, *options, "-o", "net.c")
    for compiler in compilers:
        assert_matches(predict_in_c("net.c", compiler, feeds, outputs), expected)
