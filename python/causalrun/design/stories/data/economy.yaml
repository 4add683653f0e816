# The variables and poles are those of Rehder and Waldmann (2017). The sentences are our own.
introduction: >-
  Economists compare national economies to learn why some develop differently from others.
  Below are three of the things they measure, and what they have found about how these are connected.
case: economy
cases: economies
alphabet: letters-digits

variables:
  interest rates:
    description: Interest rates set the price of borrowing money.
    poles: [low, high]
    plural: true
  trade deficits:
    description: Trade deficits measure how much more a country buys from abroad than it sells there.
    poles: [small, large]
    plural: true
  retirement savings:
    description: Retirement savings are the funds that workers put aside for their old age.
    poles: [high, low]
    plural: true

links:
  - cause: interest rates
    effect: retirement savings
    mechanisms:
      low -> high: Cheap loans keep mortgage payments down, so households have more left to pay into their pensions.
      low -> low: Deposits earn so little that people see no point in setting money aside, and spend it instead.
      high -> high: Deposits earn so much that people are keen to set money aside, and their pension funds grow quickly.
      high -> low: Costly loans push mortgage payments up, so households have little left to pay into their pensions.
  - cause: trade deficits
    effect: retirement savings
    mechanisms:
      small -> high: Local firms keep their customers and pay steady wages, which lets their staff save year after year.
      small -> low: Few cheap goods come in from abroad, so daily life is expensive and little is left to save.
      large -> high: Cheap goods pour in from abroad, so daily life costs less and more is left to save.
      large -> low: Local firms lose customers to foreign rivals and lay off staff, who then have to live on their savings.
