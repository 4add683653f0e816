study: strength
conditions: [chain, common-cause, control]
repeats: 30              # The effect is a difference of means, so it needs many ratings.

agents:
  # Simulated agents need no key and no network. They are not language models.
  - {name: biased, provider: simulated, model: chain-biased}
  - {name: unbiased, provider: simulated, model: unbiased}
