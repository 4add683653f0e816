"""The starters, and the schema that editors check them by."""

from pathlib import Path

import jsonschema
import pytest

import causalrun
from causalrun.config.schema import schema
from causalrun.core.yaml import read_yaml
from causalrun.studies import BUILT_IN

CONFIGS = sorted(Path(__file__).parents[2].glob("configs/*.yaml"))
AGENT = {"provider": "simulated", "model": "parrot"}


@pytest.fixture(scope="module")
def validator():
    jsonschema.Draft202012Validator.check_schema(found := schema())
    return jsonschema.Draft202012Validator(found)


@pytest.mark.parametrize("study", BUILT_IN)
def test_each_starter_fits_the_schema_and_gives_a_report(study, tmp_path, validator):
    config = causalrun.init(tmp_path, study=study)[0]
    assert (tmp_path / config.read_text(encoding="utf-8").partition("$schema=")[2].split()[0]).exists()
    validator.validate(read_yaml(config))
    results = causalrun.batch(config, quiet=True)
    assert results.complete and results.findings and results.report.exists()
    with pytest.raises(causalrun.InputError, match="already exists"):
        causalrun.init(tmp_path, study=study)


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.name)
def test_the_shipped_configs_fit_the_schema(config, validator):
    validator.validate(read_yaml(config))


@pytest.mark.parametrize(
    ("keys", "fits"),
    [
        ({"lengths": 3, "shots": [0, 2], "instructions": "{a}", "factors": {"a": ["x", 1]}}, True),
        ({"follow_up": "Sure?", "analysis": {"agents": ["parrot"], "reading": "strict"}}, True),
        ({"lenghts": 3}, False),
        ({"lengths": "three"}, False),
        ({"stories": "all"}, False),
        ({"analysis": {"reading": "loose"}}, False),
        ({"agents": [AGENT | {"temprature": 1}]}, False),
    ],
)
def test_the_schema_takes_shorthands_and_marks_mistakes(keys, fits, validator):
    assert validator.is_valid({"study": "chains", "agents": [AGENT]} | keys) == fits
