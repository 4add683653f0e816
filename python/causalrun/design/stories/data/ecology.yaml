# The mechanisms are invented, so that every polarity has one. They are not findings.
introduction: >-
  Ecologists compare lakes to learn why life thrives differently from one to the next.
  Below are three of the things they measure, and what they have found about how these are connected.
case: lake
cases: lakes
alphabet: digits-symbols

variables:
  reed cover:
    description: Reed cover is the share of the shore on which reeds grow.
    poles: [dense, sparse]
  water inflow:
    description: Water inflow is the amount that streams bring into a lake each day.
    poles: [strong, weak]
  fish stocks:
    description: Fish stocks are the total weight of the fish that live in a lake.
    poles: [large, small]
    plural: true

links:
  - cause: reed cover
    effect: fish stocks
    mechanisms:
      dense -> large: Young fish hide among the stems, so more of them live to breed.
      dense -> small: Dead reeds rot in the shallows and use up the oxygen that fish need.
      sparse -> large: Sunlight reaches the shallows, where it feeds the small creatures that fish eat.
      sparse -> small: Young fish have nowhere to hide, and herons take most of them.
  - cause: water inflow
    effect: fish stocks
    mechanisms:
      strong -> large: The streams bring in fresh oxygen and wash insects into the lake.
      strong -> small: The current stirs up mud, which settles on fish eggs and smothers them.
      weak -> large: The calm water warms early in spring, so fish have a long season in which to grow.
      weak -> small: The water grows stale in summer, and many fish do not survive it.
