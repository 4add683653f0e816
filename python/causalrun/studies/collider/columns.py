"""The columns that this study's judgments have besides the common ones."""

from collections.abc import Mapping

FACTS: Mapping[str, type] = {
    "condition": str,
    "content": str,
    "load": str,
    "style": str,
    "graph": str,
    "domain": str,
    "polarity": str,
    "task": str,
    "queried": int,
    "participant": str,
}
