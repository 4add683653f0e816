"""The one step that every reply goes through before it is read."""


def clean(text: str) -> str:
    """A reply without its thinking."""
    return text.rpartition("</think>")[2].partition("<think>")[0].strip()
