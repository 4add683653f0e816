# Invented, numbers included. The story's plain name gives it without its numbers.
introduction: Mechanics compare delivery vans to learn why some burn more fuel than others.
case: van
cases: vans

variables:
  tyres: {poles: soft, absent: firm, plural: true, base_rate: 0.3}
  air filter: {poles: a clogged, absent: a clean, base_rate: 0.4}
  brakes: {poles: sticking, absent: normal, plural: true, base_rate: 0.2}
  fuel use: {poles: high, absent: normal, base_rate: 0.1}

links:
  - cause: tyres
    effect: fuel use
    mechanism: They flex as they roll, which wastes energy.
    strength: 0.6
  - cause: air filter
    effect: fuel use
    mechanism: The engine gets too little air to burn its fuel completely.
    strength: 0.7
  - cause: brakes
    effect: fuel use
    mechanism: The engine has to work against them all the time.
    strength: 0.9
