"""What the texts of networks and queries share: names, and the signs between them."""

import re

from causalrun.core.errors import InputError

MAX_LENGTH = 50_000

_SIGNS = r"_\{|->|<-|-\||[→←⊣∣¬|,;&()\[\]{}=~!\n]"
_TOKEN = re.compile(rf'"(?P<quoted>(?:[^"]|"")+)"|(?P<sign>{_SIGNS})|(?P<word>(?:(?!{_SIGNS})[^"])+)|"')
_SPELLINGS = {"→": "->", "←": "<-", "⊣": "-|", "∣": "|", "¬": "~", "!": "~", "_{": "[", "{": "[", "}": "]"}


def quoted(name: str) -> str:
    """A name as it is written in a network or a query: in double quotes if it holds a sign."""
    plain = not re.search(rf'{_SIGNS}|["<>]|--|^-|-$', name) and name == " ".join(name.split())
    return name if plain else '"' + name.replace('"', '""') + '"'


class Reader:
    """Steps through a text. `remedy` ends every error."""

    def __init__(self, kind: str, text: str, remedy: str) -> None:
        self.place, self.remedy = f'{kind} "{text.strip():.200}"', remedy
        if len(text) > MAX_LENGTH:
            raise InputError(f"{self.place}: longer than the limit of {MAX_LENGTH:,} characters. {remedy}")
        self._tokens: list[tuple[str, str]] = []
        for found in _TOKEN.finditer(text):
            if found["quoted"]:
                self._tokens.append(("name", found["quoted"].replace('""', '"')))
            elif not found["word"]:
                self._tokens.append((_SPELLINGS.get(found[0], found[0]), found[0]))
            elif word := " ".join(found["word"].split()):
                stray = re.search("[<>]|--|^-|-$", word)
                self._tokens.append(("stray" if stray else "name", word))
        self._tokens = [("end", ""), *reversed(self._tokens)]

    def sees(self, *kinds: str) -> bool:
        """Whether the next tokens are of these kinds: signs, "name" or "end"."""
        return [kind for kind, _ in self._tokens[: -len(kinds) - 1 : -1]] == list(kinds)

    def take(self, *choices: str) -> str | None:
        """Steps over the next sign, if it is one of these."""
        return self._tokens.pop()[0] if self._tokens[-1][0] in choices else None

    def expect(self, sign: str) -> None:
        if not self.take(sign):
            raise self.error("the end" if sign == "end" else f'"{sign}"')

    def name(self, what: str = "a variable", *among: str) -> str:
        kind, text = self._tokens[-1]
        if kind != "name" or (among and text.lower() not in among):
            raise self.error(what)
        return self._tokens.pop()[1]

    def error(self, expected: str) -> InputError:
        kind, text = self._tokens[-1]
        found = "the end" if kind == "end" else f'"{text:.60}"'
        return InputError(f"{self.place}: expected {expected}, but found {found}. {self.remedy}")
