# The mechanisms are invented, so that every polarity has one. They are not findings.
introduction: >-
  Engineers compare industrial pumps to learn why some age differently from others.
  Below are three of the things they measure, and what they have found about how these are connected.
case: pump
cases: pumps
alphabet: all

variables:
  oil viscosity:
    description: Oil viscosity is how thick the oil is that lubricates a pump.
    poles: [low, high]
  belt tension:
    description: Belt tension is how tightly the drive belt is stretched between motor and pump.
    poles: [high, low]
  bearing wear:
    description: Bearing wear is the amount of metal that the bearings lose in a year.
    poles: [heavy, slight]

links:
  - cause: oil viscosity
    effect: bearing wear
    mechanisms:
      low -> heavy: The thin oil is squeezed out from between the moving parts, so metal rubs on metal.
      low -> slight: The thin oil reaches every gap as soon as the pump starts, and flushes grit away.
      high -> heavy: The thick oil is slow to spread, so the bearings run dry each time the pump starts.
      high -> slight: The thick oil forms a cushion that keeps the moving parts from touching.
  - cause: belt tension
    effect: bearing wear
    mechanisms:
      high -> heavy: The belt pulls the shaft hard against one side of its bearings.
      high -> slight: The taut belt holds the shaft steady, so it never rattles in its bearings.
      low -> heavy: The slack belt slips and catches, and each jolt hammers the bearings.
      low -> slight: The slack belt puts almost no sideways load on the bearings.
