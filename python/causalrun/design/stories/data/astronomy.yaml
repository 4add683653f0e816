# The mechanisms are invented, so that every polarity has one. They are not findings.
introduction: >-
  Astronomers compare young stars to learn why some develop differently from others.
  Below are three of the things they measure, and what they have found about how these are connected.
case: star
cases: stars
alphabet: all

variables:
  magnetic activity:
    description: Magnetic activity is how often a star's magnetic field produces spots and flares.
    poles: [high, low]
  dust density:
    description: Dust density is how thickly fine grains fill the space around a star.
    poles: [high, low]
  rotation speed:
    description: Rotation speed is how quickly a star turns on its axis.
    poles: [low, high]

links:
  - cause: magnetic activity
    effect: rotation speed
    mechanisms:
      high -> low: Flares fling gas far into space, and the gas carries the star's spin away with it.
      high -> high: The restless field pulls orbiting gas down onto the star, which the gas then spins up.
      low -> low: A quiet field draws in little of the fast gas that would keep the star turning.
      low -> high: A quiet field throws off little gas, so the star keeps the spin that it was born with.
  - cause: dust density
    effect: rotation speed
    mechanisms:
      high -> low: The thick dust drags on the star's outer layers like a brake.
      high -> high: Grains rain down on the star from their orbits, and each adds a little to its spin.
      low -> low: With little dust to shade them, the outer layers heat up and swell, which slows the star.
      low -> high: There is almost nothing around the star to drag on it, so it keeps turning freely.
