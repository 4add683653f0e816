# Can a model reason about links that switch? The agents are simulated, so this needs no key.
# docs/studies/switching.md explains every setting.
study: switching
conditions: {content: [story, abstract], style: [direct, cot]}
instances: 8

agents:
  - {name: meta-causal, provider: simulated, model: meta-causal, parameters: {lapse: 0.1}}
  - {name: fixed-graph, provider: simulated, model: fixed-graph}
