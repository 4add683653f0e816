"""The docs' examples run, and their links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from causalrun.config.plan import load_plan
from causalrun.core import plugins

ROOT = Path(__file__).parent.parent
PAGES = sorted([ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md")])
TYPED = ("README.md", "tutorial.md")
"""The pages whose commands are run word for word."""
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(page):
    """The blocks that can be run, in order. A YAML or CSV block is one if it opens with a file's name."""
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return [
        (language, block)
        for language, block in found
        if language == "python"
        or (language in ("yaml", "csv") and re.match(rf"# \S+\.{language}\n", block))
        or (language == "sh" and page.name in TYPED)
    ]


def test_there_are_examples_to_run():
    languages = {page.name: {language for language, _ in examples(page)} for page in PAGES}
    assert languages["README.md"] == {"sh"} and languages["tutorial.md"] == {"yaml", "sh", "python"}
    assert sum(map(bool, languages.values())) >= 20


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plugins, "_registered", {kind: {} for kind in plugins._registered})
    namespace, configs = {}, []
    for language, block in examples(page):
        if language in ("yaml", "csv"):
            name, _, text = block.removeprefix("# ").partition("\n")
            Path(name).write_text(text, encoding="utf-8")
            configs += [Path(name)] if language == "yaml" and "study" in yaml.safe_load(text) else []
    for language, block in examples(page):
        if language == "python":
            exec(compile(block, page.name, "exec"), namespace)
        for line in block.splitlines() if language == "sh" else ():
            subprocess.run([sys.executable, "-m", *shlex.split(line)], check=True, capture_output=True)
    for config in configs:
        assert load_plan(config, need_keys=False).count


def test_the_reference_is_up_to_date(tmp_path):
    """In a process of its own, which has none of the plugins that other tests register."""
    subprocess.run([sys.executable, shutil.copy(ROOT / "docs" / "reference.py", tmp_path)], check=True)
    fresh, kept = (folder / "reference.md" for folder in (tmp_path, ROOT / "docs"))
    assert fresh.read_bytes() == kept.read_bytes(), "run python docs/reference.py"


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
