# The mechanisms are invented, so that every polarity has one. They are not findings.
introduction: >-
  Agronomists compare vineyards to learn why grapes ripen differently from one to the next.
  Below are three of the things they measure, and what they have found about how these are connected.
case: vineyard
cases: vineyards
alphabet: digits-symbols

variables:
  leaf pruning:
    description: Leaf pruning is the cutting back of the vines' foliage in early summer.
    poles: [heavy, light]
  soil moisture:
    description: Soil moisture is the amount of water held in the ground around the roots.
    poles: [low, high]
  sugar levels:
    description: Sugar levels tell how sweet the grapes are at harvest.
    poles: [high, low]
    plural: true

links:
  - cause: leaf pruning
    effect: sugar levels
    mechanisms:
      heavy -> high: The grapes hang in full sun, and ripen further than they would in shade.
      heavy -> low: Too few leaves are left to make the sugar that the grapes would store.
      light -> high: The many leaves make plenty of sugar, which the vines store in their grapes.
      light -> low: The grapes hang in deep shade, and are still unripe when autumn comes.
  - cause: soil moisture
    effect: sugar levels
    mechanisms:
      low -> high: The grapes stay small, so their juice is concentrated.
      low -> low: The thirsty vines close the pores of their leaves, and stop making sugar.
      high -> high: The vines never go thirsty, and keep making sugar through the hottest weeks.
      high -> low: The grapes swell with water, which thins their juice.
