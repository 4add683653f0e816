"""Six small systems, each a module with its model and a `case(seed)` for `causalrun meta`."""

NAMES = ("stress", "follower", "locks", "tag", "medication", "judge")
