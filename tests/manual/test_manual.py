"""Runs the examples in the README and docs/, each page from top to bottom in a folder of its own.

docs/building.md says how a block is marked. CMake sets TENET_BUILD and TENET_CXX.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["TENET_BUILD"])
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks_of(page):
    found = re.findall(r"^```(.*)\n((?:.*\n)*?)```$", page.read_text(), re.MULTILINE)
    return [(info.split(), text) for info, text in found if "untested" not in info.split()]


def shell(command):
    """Gives both streams. The status must be 0, unless the command's comment names another."""
    ended = subprocess.run(
        ["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    expected = re.search(r"#.*status (\d+)", command)
    assert ended.returncode == (int(expected[1]) if expected else 0), f"{command}\n{ended.stdout}"
    return ended.stdout


def matches(shown, printed):
    """`...` stands for any text, and on a line of its own for any lines."""
    pattern = "".join(
        r"(?:.*\n)*?" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in shown.splitlines()
    )
    return re.fullmatch(pattern, printed) is not None


def run_commands(text):
    for command in text.replace("\\\n", "").splitlines():
        shell(command)


def run_session(text):
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
        printed = shell(command)
        assert matches(shown, printed), f"{command} printed\n{printed}"


def read_program(text):
    Path("block.tenet").write_text(text)
    shell("tenet compile block.tenet --validate")


def run_statements(text):
    preamble = "#include <tenet/tenet.h>\n#include <iostream>\nusing namespace tenet;\n"
    Path("block.cpp").write_text(f"{preamble}int main() {{\n{text}}}\n")
    libraries = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-ltenet"]
    subprocess.run(
        [os.environ["TENET_CXX"], "-std=c++20", f"-I{ROOT}/api", "block.cpp", *libraries], check=True
    )
    shell("./a.out")


RUNNERS = {"sh": run_commands, "console": run_session, "tenet": read_program, "cpp": run_statements}
WITH_EXAMPLES = [
    page for page in PAGES if any(words[:1] and words[0] in RUNNERS for words, _ in blocks_of(page))
]


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=name_of)
def test_examples(page, tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{BUILD}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    Path("examples").symlink_to(ROOT / "examples")
    # A task page must make what it needs.
    if page.parent.name != "tasks":
        shell("python examples/sample_model.py")
    for words, text in blocks_of(page):
        if words[1:] and words[1].startswith("file="):
            path = Path(words[1].removeprefix("file="))
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
        elif words and words[0] in RUNNERS:
            RUNNERS[words[0]](text)


def test_output_that_differs_is_noticed():
    assert matches("a ... c\n...\ne", "a b c\nd\nd\ne\n")
    assert not matches("a ... c\ne", "a b c\nd\ne\n")
    assert not matches("a", "a\nb\n")


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{name_of(page)}: {file}#{anchor}")
    assert not broken
