study: chains
lengths: [3, 6, 9]       # How many variables a chain has.
items_per_length: 24
shots: [0, 4]            # How many worked examples come first.

agents:
  # Simulated agents need no key and no network. They are not language models.
  - {name: tracer, provider: simulated, model: tracer, parameters: {slip: 0.1}}
  - {name: parrot, provider: simulated, model: parrot}
