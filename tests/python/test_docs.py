"""The code of the docs runs as a reader would run it, and prints what the page says."""

import re
import shutil

import pytest
from conftest import ROOT, run_python


@pytest.mark.parametrize("page", ["python", "dask", "series", "sequences", "export"])
def test_the_examples_run(page):
    shutil.copy(ROOT / "examples" / "penguins.csv", ".")
    code = "".join(
        re.findall(r"```python\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL)
    )
    promised = re.findall(r"print\(.*\)  # (.*)", code)
    assert promised
    printed = run_python(code, PYTHONWARNINGS="error::UserWarning").splitlines()
    assert printed == promised
