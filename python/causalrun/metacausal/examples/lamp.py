"""The smallest switching system, for the examples in docstrings: power lights a lamp only while it is on."""

from causalrun.metacausal import Model

MODEL = Model(
    {"on": lambda press: press, "power": 1, "light": lambda on, power: on * power},
    noise={"press": lambda rng, size: rng.random(size) < 0.25},
    levels={"on": [0, 1]},
    switches=["on"],
    label=lambda state: "lit" if state["power", "light"] else "dark",
)
