# The variables and poles are those of Rehder and Waldmann (2017). The sentences are our own.
# The mechanisms are invented, so that every polarity has one. They are not meteorology.
introduction: >-
  Meteorologists compare weather systems to learn why conditions differ from one to the next.
  Below are three of the things they measure, and what they have found about how these are connected.
case: weather system
cases: weather systems
alphabet: all

variables:
  ozone levels:
    description: Ozone levels tell how much of the gas ozone, a reactive form of oxygen, the air contains.
    poles: [high, low]
    plural: true
  air pressure:
    description: Air pressure is the weight with which the atmosphere bears down on the ground.
    poles: [low, high]
  humidity:
    description: Humidity is the amount of water vapor that the air carries.
    poles: [high, low]

links:
  - cause: ozone levels
    effect: humidity
    mechanisms:
      high -> high: Plentiful ozone traps heat near the ground, so more water evaporates from lakes and soil.
      high -> low: Plentiful ozone makes plants close the pores in their leaves, so they give off less moisture.
      low -> high: With little ozone about, plants keep the pores in their leaves wide open and give off more moisture.
      low -> low: With little ozone to trap heat, the ground stays cool and less water evaporates from lakes and soil.
  - cause: air pressure
    effect: humidity
    mechanisms:
      low -> high: Moist air from over the sea flows in to fill the area where the pressure has dropped.
      low -> low: The air rises and cools, so its moisture falls out as rain and what remains is dry.
      high -> high: The heavy air acts like a lid, holding evaporated water close to the ground.
      high -> low: Dry air sinks from great heights and pushes the moist air near the ground away.
