"""Check that the documentation refers only to pages, headings and files that exist."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])
CODE_BLOCK = re.compile(r"^```.*?^```", re.DOTALL | re.MULTILINE)
RELATIVE_LINK = re.compile(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)")
REPOSITORY_PATH = re.compile(
    r"(?<![\w./-])(?:\.ci|\.github|benchmarks|docs|installer|radiogui|resources|tests|training)"
    r"/[\w./-]*\w"
)
MODULE_COMMAND = re.compile(r"python -m ((?:benchmarks|training)[\w.]*)")


def read_prose(page):
    return CODE_BLOCK.sub("", page.read_text("utf-8"))


def list_anchors(page):
    """Return the anchors that GitHub generates for the headings of ``page``."""
    headings = re.findall(r"^#+ (.*)", read_prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def find_broken_links(page):
    for path, anchor in RELATIVE_LINK.findall(read_prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in list_anchors(target)):
            yield path, anchor


def find_missing_paths(page):
    text = RELATIVE_LINK.sub("", page.read_text("utf-8"))
    yield from (path for path in REPOSITORY_PATH.findall(text) if not (ROOT / path).exists())
    for module in MODULE_COMMAND.findall(text):
        path = ROOT / module.replace(".", "/")
        if not (path.with_suffix(".py").exists() or (path / "__main__.py").exists()):
            yield module


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_page_links_and_repository_paths_exist(page):
    assert [*find_broken_links(page), *find_missing_paths(page)] == []


def test_index_links_to_every_manual_page():
    index = ROOT / "docs" / "README.md"
    linked_pages = {index.parent / path for path, _ in RELATIVE_LINK.findall(read_prose(index))}
    assert set(index.parent.rglob("*.md")) - linked_pages == {index}


def test_checks_on_page_with_stale_references_report_each_one(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# 1. Title\n[valid](#1-title) [web](https://example.org) [a](absent.md) [b](#absent)\n"
        "`tests/conftest.py` `tests/absent.py`\n```sh\npython -m training.absent\n```\n"
    )
    assert list(find_broken_links(page)) == [("absent.md", ""), ("", "absent")]
    assert list(find_missing_paths(page)) == ["tests/absent.py", "training.absent"]
