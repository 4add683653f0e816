import pytest

from causalrun.core.errors import InputError
from causalrun.core.settings import check
from causalrun.studies.strength.design import Design

OWN = {"name": "own", "setting": "Farmers keep notes.", "a": "frost", "b": "blight", "c": "hunger"}


def test_conditions_differ_only_in_the_surrounding_link():
    chain, common, control = (item.prompt for item in Design(scenarios=OWN).items(0))
    assert chain.replace("that frost can lead to blight, and ", "") == control != chain
    assert common.replace("that blight can lead to frost, and ", "") == control != common
    assert "How likely is it that blight will lead to hunger?" in control


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scenarios": "econmy"}, 'Did you mean "economy"'),
        ({"scenarios": OWN | {"name": "all"}}, "own name"),
        ({"scenarios": ["policy", OWN | {"name": "policy"}]}, "own name"),
        ({"scenarios": OWN | {"a": "hunger"}}, "three different"),
        ({"conditions": ["control", "common-cause"]}, "nothing to compare"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(InputError, match=message):
        check(Design, settings, "config")
