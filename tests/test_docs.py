"""The docs' examples run in a real kernel, and their tables and links hold."""

import re
from pathlib import Path

import pytest

from nbcrawl.settings import SETTINGS

from .helpers import needs
from .notebook.kernel import Kernel

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(p, id=p.stem, marks=[needs("chromium")] * (p.stem == "rendering"))
        for p in PAGES
        if examples(p)
    ],
)
def test_the_examples_run(page, tmp_path):
    kernel = Kernel(cwd=tmp_path)
    try:
        if page.name != "README.md":
            kernel.run(examples(ROOT / "docs/extracting.md")[0])
        for example in examples(page):
            assert "CrawlWarning" not in kernel.run(example).text
    finally:
        kernel.close()


def test_the_reference_has_every_setting_with_its_default():
    table = re.findall(
        r"^\| `(\w+)` \| `(.+?)` \|",
        (ROOT / "docs/reference.md").read_text().partition("## Settings")[2],
        re.MULTILINE,
    )
    assert {name: eval(default) for name, default in table} == {
        n: s.default for n, s in SETTINGS.items()
    }


@pytest.mark.parametrize("page", [*PAGES, ROOT / "notebooks/README.md"], ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+)(?:#([\w-]+))?\)", page.read_text())
    headings = {
        file: re.findall(r"^#+ (.+)", (page.parent / file).read_text().lower(), re.MULTILINE)
        for file, _ in targets
    }
    assert [
        (file, a) for file, a in targets if a and a.replace("-", " ") not in headings[file]
    ] == []
