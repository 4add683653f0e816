"""The earlier readers as answer types."""

from causalrun.answers.base import AnswerType


class Old(AnswerType):
    def __init__(self, columns, read, cut=lambda text, facts: None):
        self.columns, self.read, self.read_truncated = columns, read, cut

    def extract(self, text, facts):
        return self.read(text, facts)


def one(value):
    return None if value is None else (value,)


def Rating(confidence=False, whole=False, strict=False, truncated=False):
    from causalrun.studies.collider.reading import read_reply
    from causalrun.studies.strength.reading import read_cut_rating, read_rating

    if confidence:
        return Old({"judgment": float, "confidence": float}, lambda text, facts: read_reply(text))
    return Old(
        {"judgment": int},
        lambda text, facts: one(read_rating(text, strict=strict)),
        lambda text, facts: None if strict else one(read_cut_rating(text)),
    )


def YesNo():
    from causalrun.studies.verdicts import read_cut_verdict, read_verdict

    return Old({"judgment": bool}, lambda t, f: one(read_verdict(t)), lambda t, f: one(read_cut_verdict(t)))


def Verdict():
    from causalrun.studies.switching.reading import read_choice
    from causalrun.studies.verdicts import read_verdict

    def read(t, f):
        choice = f["question"] in ("decider", "policy")
        return one(read_choice(t, f["option_a"], f["option_b"]) if choice else read_verdict(t))

    return Old({"judgment": bool}, read)


def Link(strict):
    from causalrun.studies.chains.reading import read_claim
    from causalrun.studies.verdicts import stated_verdicts

    def read(text, facts):
        if verdicts := stated_verdicts(text):
            return (verdicts.pop(), False) if len(verdicts) == 1 else None
        claim = read_claim(text, str(facts["cause"]), str(facts["effect"]))
        return None if claim and claim.hedged and strict else claim

    return Old({"judgment": bool, "hedged": bool}, read)
