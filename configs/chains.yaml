# Does a model follow causal links along a chain? The agents are simulated, so this needs no key.
# docs/studies/chains.md explains every setting.
study: chains
layout: [generated, published]
lengths: [2, 3, 4, 5, 6, 7, 8, 9, 10]
items_per_length: 40
shots: [0, 1, 4, 8]

agents:
  - {name: tracer, provider: simulated, model: tracer, parameters: {slip: 0.08}}
  - {name: parrot, provider: simulated, model: parrot}
