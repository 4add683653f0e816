# Invented, numbers included. The story's plain name gives it without its numbers.
introduction: Surveyors compare old houses to learn why the beams decay in some of them.
case: house
cases: houses

variables:
  roof: {poles: a leaking, absent: a sound, base_rate: 0.4}
  woodworm: {poles: active, absent: "no", base_rate: 0.15}
  beams: {poles: weak, absent: solid, plural: true, base_rate: 0.1}

links:
  - cause: roof
    effect: woodworm
    mechanism: The beetles lay their eggs in timber that rain has softened.
    strength: 0.7
  - cause: roof
    effect: beams
    mechanism: Rainwater rots the timber, whether or not there is woodworm in it.
    strength: 0.5
  - cause: woodworm
    effect: beams
    mechanism: The larvae bore tunnels through the timber.
    strength: 0.6
