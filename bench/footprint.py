"""The memory that training takes, and the time that a small prediction takes."""

from functools import partial
from itertools import islice
from statistics import median

from common import Setup, Word, fashion, peak_megabytes, print_table, run
from reading import seconds_of, write_numbers


def memory_row(setup: Setup, name: str, cells: int, data: list[Word]) -> list[str]:
    peak = peak_megabytes(setup, *setup.command("train", *data, "-o", setup.model, "--epochs", 1))
    floats = 4 * cells / 1e6
    return [name, f"{floats:.0f}", f"{peak:.0f}", f"{3 * floats + 100:.0f}"]


def measure(setup: Setup) -> None:
    path = setup.scratch / "numbers.csv"
    lines = [memory_row(setup, "Fashion-MNIST", 60_000 * 785, fashion("train"))]
    for rows, columns in [(50_000, 1000), (5_000_000, 5), (1_000_000, 50)]:
        write_numbers(path, rows, columns, 4)
        data: list[Word] = [path, "--target", "y"]
        lines.append(memory_row(setup, f"{rows} x {columns}", rows * columns, data))
    print_table(
        "Peak resident memory of `lamella train`, in MB.",
        ["table", "as floats", "peak", "3 x floats + 100"],
        lines,
    )

    few = setup.scratch / "few.csv"
    with path.open() as file:
        few.write_text("".join(islice(file, 1 + 5)))
    predict = partial(run, *setup.command("predict", setup.model, few))
    milliseconds = [1000 * seconds_of(predict) for _ in range(100)]
    print_table(
        "Milliseconds for `lamella predict` on 5 rows with the last model, as a whole process.",
        ["best of 100", "median"],
        [[f"{min(milliseconds):.1f}", f"{median(milliseconds):.1f}"]],
    )
