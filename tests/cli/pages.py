"""Models, rows and pages for the tests of the report, which make them in the current folder."""

import html
import json
import random
import re
from pathlib import Path

from conftest import lamella

HOSTILE = "<script>alert(1)</script>"
HOSTILE_COLUMN = "</script><img src=x onerror=alert(2)>"
TARGETS = {"two": "late", "many": "kind", "quantity": "hours"}


def write_rows(name, count, seed, heavier=0):
    draw = random.Random(seed)
    lines = [f"kilos,{HOSTILE_COLUMN},carrier,sent,late,kind,hours"]
    for _ in range(count):
        kilos, miles = draw.gauss(10, 3), draw.uniform(0, 100)
        carrier = draw.choice(["post", "van", HOSTILE])
        hours = 2 * kilos + miles / 5 + 8 * (carrier == "van") + draw.gauss(0, 3)
        late = HOSTILE if hours > 38 else "no"
        kind = "abcde"[min(max(int(hours / 7 - 2), 0), 4)]
        sent = f"2024-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}"
        lines.append(
            f"{kilos + heavier:.3f},{miles:.2f},{carrier},{sent},{late},{kind},{hours:.2f}"
        )
    Path(name).write_text("\n".join(lines) + "\n")


def train(target, *options):
    write_rows("old.csv", 600, seed=0)
    others = ",".join(name for name in TARGETS.values() if name != target)
    lamella("train", "old.csv", "--target", target, "--ignore", others, *options, "-o", "m.lamella")


def report(data="new.csv", *options):
    """The verdict, the page's text, and its charts by their titles."""
    verdict = lamella("report", "m.lamella", Path(data).resolve(), "-o", "r.html", *options).stdout
    page = Path("r.html").read_text()
    assert str(Path.cwd()) not in page
    body, _, rest = page.partition('<script type="application/json" id="charts">')
    titles = map(html.unescape, re.findall(r'<canvas .*?aria-label="(.*?)"', body))
    charts = dict(zip(titles, json.loads(rest.partition("</script>")[0]), strict=True))
    return verdict, html.unescape(re.sub(r"<.*?>", " ", body)), charts
