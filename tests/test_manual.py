"""The manual's links lead somewhere, its prose is wrapped, and its tutorial runs as printed."""

import os
import re
import shutil
import subprocess

import pytest
from conftest import BUILD, ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
EACH_PAGE = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@EACH_PAGE
def test_links_lead_to_a_file_and_a_heading(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", prose(page))
    targets = [(page.parent / path if path else page, anchor) for path, anchor in links]
    broken = [
        f"{target}#{anchor}"
        for target, anchor in targets
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


@EACH_PAGE
def test_prose_is_wrapped_at_100_columns(page):
    lines = [line for line in prose(page).splitlines() if not line.startswith(("|", "!["))]
    assert [line for line in lines if len(line) > 100] == []


def without_numbers(text):
    """The words of some output. Times and the last digits of scores vary with the CPU."""
    return re.sub(r"[-+]?\d[\d.,]*(e[-+]?\d+)?", "#", text).split()


def test_the_tutorial_prints_what_it_shows():
    shutil.copytree(ROOT / "examples", "examples")
    tutorial = (ROOT / "docs" / "tutorial.md").read_text()
    sessions = "".join(re.findall(r"```console\n(.*?)```", tutorial, re.DOTALL))
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", sessions, re.MULTILINE)
    assert len(steps) > 5
    for command, shown in steps:
        printed = subprocess.check_output(
            command,
            shell=True,
            text=True,
            stderr=subprocess.STDOUT,
            env=os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"},
        )
        assert without_numbers(printed) == without_numbers(shown), command
