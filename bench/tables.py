"""Public tables, each as training rows and test rows with a target named `y`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd


class Table(NamedTuple):
    name: str
    regression: bool
    train: pd.DataFrame
    test: pd.DataFrame

    def write(self, folder: Path) -> tuple[Path, Path]:
        train, test = (folder / f"{self.name}-{part}.csv" for part in ("train", "test"))
        self.train.to_csv(train, index=False)
        self.test.to_csv(test, index=False)
        return train, test


def uci_splits(folder: Path, name: str) -> Iterator[Table]:
    """Gal's 20 splits of one of the UCI regression tables."""
    rows = pd.read_csv(next(folder.glob(f"{name}.csv*")))
    for index, line in enumerate((folder / f"{name}.test-rows.txt").read_text().splitlines()):
        is_test = rows.index.isin([int(row) for row in line.split()])
        yield Table(f"{name}-{index}", True, rows[~is_test], rows[is_test])


def load_all(folder: Path) -> Iterator[Table]:
    """The nine tables on which the defaults are measured, with their cells as text."""

    def read(file: str, target: str | int, **options: Any) -> pd.DataFrame:
        frame = pd.read_csv(folder / file, dtype=str, keep_default_na=False, **options)
        frame = frame.apply(lambda column: column.str.strip())
        return frame.rename(columns=lambda name: "y" if name == target else f"x{name}")

    def quartered(name: str, frame: pd.DataFrame, regression: bool = False) -> Table:
        is_test = frame.index % 4 == 3
        return Table(name, regression, frame[~is_test], frame[is_test])

    adult_test = read("adult/adult.test.gz", 14, header=None, skiprows=1)
    adult_test["y"] = adult_test["y"].str.removesuffix(".")
    yield Table("adult", False, read("adult/adult.data.gz", 14, header=None), adult_test)
    ames = read("ames/AmesHousing.txt", "SalePrice", sep="\t")
    yield quartered("ames", ames.drop(columns=["xOrder", "xPID"]), regression=True)
    yield quartered("bank", read("bank-marketing/bank-full.csv.gz", "y", sep=";"))
    california = read("california-housing/housing.csv.gz", "median_house_value")
    yield quartered("california", california, regression=True)
    yield quartered("covertype", read("covertype/covertype_testing.csv.gz", "Cover_Type"))
    yield quartered("magic", read("magic/magic04.data.gz", 10, header=None))
    yield quartered("phoneme", read("phoneme/phoneme.csv", 5, header=None))
    telco = read("telco-churn/Telco-Customer-Churn.csv", "Churn")
    yield quartered("telco", telco.drop(columns="xcustomerID"))
    wine = read("wine-quality/winequality-white.csv", "quality", sep=";")
    yield quartered("wine", wine, regression=True)
