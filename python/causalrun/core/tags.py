"""The column that holds an item's answers in a Qualtrics export."""

import re
from hashlib import blake2b


def export_tag(item: str) -> str:
    """The start of an item's id and a hash of all of it. Surveys in the field depend on it: never change it.

    It has at most 30 letters, digits and underscores, so that it is a variable's name in SPSS and Stata even
    with the `_1` that Qualtrics adds for a slider.

    >>> export_tag("species/chain")
    'q_species_chain_19225094f56a'
    """
    start = "_".join(re.findall("[a-z0-9]+", item.lower()))[:15]
    return f"q_{start}_{blake2b(item.encode(), digest_size=6).hexdigest()}"
