"""The docs' examples run, and their links lead somewhere."""

import re
from pathlib import Path

import pytest
import yaml

from causalrun.config.plan import load_plan

ROOT = Path(__file__).parent.parent
PAGES = sorted([ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md")])
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


@every_page
def test_examples(page, tmp_path, monkeypatch):
    """A YAML or CSV block that opens with a file's name is saved under it, for the blocks that follow."""
    monkeypatch.chdir(tmp_path)
    configs = []
    for block in blocks(page, "csv"):
        if named := re.match(r"# (\S+\.csv)\n", block):
            Path(named[1]).write_text(block[named.end() :], encoding="utf-8")
    for block in blocks(page, "yaml"):
        data = yaml.safe_load(block)
        if named := re.match(r"# (\S+\.yaml)", block):
            Path(named[1]).write_text(block, encoding="utf-8")
            configs += [Path(named[1])] if "study" in data else []
    for config in configs:
        assert load_plan(config, need_keys=False).providers
    namespace = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), namespace)


@every_page
def test_links(page):
    for link, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / link if link else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


@pytest.mark.parametrize("config", sorted(ROOT.glob("configs/*.yaml")), ids=lambda path: path.name)
def test_shipped_configs_load(config):
    assert load_plan(config, need_keys=False).providers
