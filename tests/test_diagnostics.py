"""Rules for the source that keep every mention of an option visible to the front ends."""

import re

from conftest import ROOT

# A comment, a raw string, adjacent string literals, a character, or a parenthesis with its callee.
TOKEN = re.compile(
    r'//.*|R"\((?s:.*?)\)"|(?:"(?:[^"\\\n]|\\.)*"\s*)+|\'(?:[^\'\\]|\\.)\'|[\w:]*\(|\)'
)


def library_sources():
    for path in sorted((ROOT / "src").rglob("*")):
        if path.suffix in (".cc", ".h") and not path.is_relative_to(ROOT / "src/cli"):
            yield path.relative_to(ROOT), path.read_text()


def formatted_mentions(source):
    """The literals that name an option within a call of fmt::format, which loses the mention."""
    calls = []
    for token in TOKEN.findall(source):
        if token == ")":
            calls.pop()
        elif token.startswith('"'):
            if "fmt::format(" in calls and re.search(r"(?<![\w-])--[a-z{]", token):
                yield token.strip()
        elif token.endswith("(") and not token.startswith("//"):
            calls.append(token)


def test_the_search_for_lost_mentions_finds_them():
    source = """Fail("{} --a", fmt::format("give " "--{}", ')')); // fmt::format("--b"("""
    assert list(formatted_mentions(source)) == ['"give " "--{}"']


def test_no_message_names_an_option_through_fmt_format():
    lost = [
        (str(path), literal)
        for path, source in library_sources()
        if not path.is_relative_to("src/report/text")  # the summaries are the command line's
        for literal in formatted_mentions(source)
    ]
    assert not lost, "use MakeMessage, Note or Warning"


def test_only_add_diagnostic_writes_the_plain_notes_of_a_result():
    users = [
        str(path)
        for path, source in library_sources()
        if re.search(r"(\.|->)(notes|doubts)\b", source)
    ]
    assert users == ["src/base/diagnostics.h", "src/c/interface.cc"]  # the second only reads them
