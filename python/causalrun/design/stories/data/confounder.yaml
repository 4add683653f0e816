# Invented, numbers included. The story's plain name gives it without its numbers.
introduction: Vets compare dairy herds to learn why some give more milk than others.
case: herd
cases: herds

variables:
  pasture: {poles: rich, absent: ordinary, base_rate: 0.5}
  calves: {poles: heavy, absent: average, plural: true, base_rate: 0.1}
  milk yield: {poles: a high, absent: a normal, base_rate: 0.15}

links:
  - cause: pasture
    effect: calves
    mechanism: The calves graze well from their first weeks.
    strength: 0.8
  - cause: pasture
    effect: milk yield
    mechanism: Well-fed cows have more energy to put into milk.
    strength: 0.7
  - cause: calves
    effect: milk yield
    mechanism: Heavy calves suckle more, which prompts their mothers to make more milk.
    strength: 0.3
