# Invented, numbers included. The story's plain name gives it without its numbers.
introduction: Growers compare greenhouses to learn why some lose their tomatoes and others do not.
case: greenhouse
cases: greenhouses

variables:
  air: {poles: damp, absent: dry, base_rate: 0.6}
  fungicide: {poles: a coat of, absent: "no", base_rate: 0.4}
  mould: {poles: leaf, absent: no leaf, base_rate: 0.2}
  harvest: {poles: a poor, absent: a normal, base_rate: 0.1}

links:
  - cause: air
    effect: mould
    mechanism: Spores sprout on leaves that stay wet.
    strength: 0.8
  - cause: fungicide
    effect: mould
    kind: prevents
    mechanism: It kills the spores as they sprout.
    strength: 0.7
  - cause: mould
    effect: harvest
    mechanism: Mouldy leaves make too little sugar to fill the fruit.
    strength: 0.75
