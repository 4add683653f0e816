# Invented, numbers included. The story's plain name gives it without its numbers.
introduction: Transport planners compare towns on a winter morning to learn why buses run late in some of them.
case: town
cases: towns

variables:
  snowfall: {poles: heavy, absent: light, base_rate: 0.4}
  roads: {poles: slippery, absent: safe, plural: true, base_rate: 0.1}
  bus stops: {poles: crowded, absent: quiet, plural: true, base_rate: 0.2}
  buses: {poles: late, absent: punctual, plural: true, base_rate: 0.1}

links:
  - cause: snowfall
    effect: roads
    mechanism: Traffic presses the snow into ice.
    strength: 0.8
  - cause: snowfall
    effect: bus stops
    mechanism: People leave their bicycles at home.
    strength: 0.7
  - cause: roads
    effect: buses
    mechanism: Drivers have to go slowly.
    strength: 0.75
  - cause: bus stops
    effect: buses
    mechanism: Boarding takes longer at every stop.
    strength: 0.6
