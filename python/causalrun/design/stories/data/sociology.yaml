# The variables and poles are those of Rehder and Waldmann (2017). The sentences are our own.
introduction: >-
  Sociologists compare societies to learn why life unfolds differently from one to the next.
  Below are three of the things they measure, and what they have found about how these are connected.
case: society
cases: societies
alphabet: digits-symbols

variables:
  urbanization:
    description: Urbanization is the share of people whose home is in a town or city.
    poles: [high, low]
  interest in religion:
    description: Interest in religion is how much time and attention people give to matters of faith.
    poles: [low, high]
  socio-economic mobility:
    description: Socio-economic mobility is how easily people can rise above the income and standing of their parents.
    poles: [high, low]

links:
  - cause: urbanization
    effect: socio-economic mobility
    mechanisms:
      high -> high: With many schools and employers close at hand, a talented person can keep moving on to something better.
      high -> low: City rents swallow the earnings of poorer families, who then cannot pay for training or start a business.
      low -> high: Country land is cheap, so even people who start with little can set up a farm or a workshop and prosper.
      low -> low: With few schools and employers within reach, most children end up in the same work as their parents.
  - cause: interest in religion
    effect: socio-economic mobility
    mechanisms:
      low -> high: People feel less bound by traditional roles, and so pursue careers that nobody in their family has had.
      low -> low: Without congregations, rich and poor seldom meet, so the poor lack the contacts that lead to good jobs.
      high -> high: Congregations bring rich and poor together, which gives the poor the contacts that lead to good jobs.
      high -> low: People feel bound by traditional roles, and so stay in the position into which they were born.
