"""Times reading replies of each kind and length, in microseconds of CPU time."""

import time

from measure import print_table

from causalrun.answers import Choice, Rating, YesNo

REASONING = "The effect is present and the other cause is not, so this one gains on its prior of 50. "
ANSWERS = {"75": Rating(confidence=True), "Yes": YesNo(), "B": Choice(options=["rain", "hail", "snow"])}
REPLIES = {
    "bare": "{}",
    "after 1 kB of thinking": f"<think>{REASONING * 10}</think>{{}}",
    "tags, 1 kB": f"<response><explanation>{REASONING * 10}</explanation>"
    "<likelihood>{}</likelihood><confidence>80</confidence></response>",
    "prose, 1 kB": REASONING * 10 + "I'd say {}.",
    "answer, then 1 kB": "{}\n\n" + REASONING * 10,
    "prose, 30 kB": REASONING * 340 + "I'd say {}.",
    "prose, 9 MB": REASONING * 100_000 + "I'd say {}.",
}


def microseconds(answer, text):
    assert answer.read(text, {})
    times = 1 + 10**6 // (len(text) + 99)
    start = time.process_time()
    for _ in range(times):
        answer.read(text, {})
    return f"{(time.process_time() - start) / times * 1e6:,.1f}"


if __name__ == "__main__":
    rows = (
        [name, *(microseconds(answer, reply.format(word)) for word, answer in ANSWERS.items())]
        for name, reply in REPLIES.items()
    )
    print_table(["Reply", "rating", "yes-no", "choice"], rows)
