# The mechanisms are invented, so that every polarity has one. They are not findings.
introduction: >-
  Market researchers compare shops to learn why some trade differently from others.
  Below are three of the things they measure, and what they have found about how these are connected.
case: shop
cases: shops
alphabet: all

variables:
  product ranges:
    description: Product ranges are the numbers of different goods on offer in each department.
    poles: [wide, narrow]
    plural: true
  staff turnover:
    description: Staff turnover is how often employees leave and are replaced.
    poles: [low, high]
  customer loyalty:
    description: Customer loyalty is how regularly the same people come back to buy.
    poles: [strong, weak]

links:
  - cause: product ranges
    effect: customer loyalty
    mechanisms:
      wide -> strong: Customers find all that they need in one place, and have no reason to go elsewhere.
      wide -> weak: Customers tire of searching the crowded shelves, and try simpler shops.
      narrow -> strong: The shop becomes known as a specialist, and its customers trust what it selects.
      narrow -> weak: Customers must go elsewhere for part of their list, and many then stay there.
  - cause: staff turnover
    effect: customer loyalty
    mechanisms:
      low -> strong: The staff get to know their customers by name, and remember what they like.
      low -> weak: The staff settle into a routine, and stop making an effort to please.
      high -> strong: New employees are eager to prove themselves, and go out of their way to help.
      high -> weak: The staff are always new and cannot answer questions, so customers give up on them.
