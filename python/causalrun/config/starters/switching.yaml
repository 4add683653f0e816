study: switching
conditions: {content: story, style: [direct, cot]}
instances: 8             # For each kind of system and question. A multiple of 4.

agents:
  # Simulated agents need no key and no network. They are not language models.
  - {name: meta-causal, provider: simulated, model: meta-causal}
  - {name: fixed-graph, provider: simulated, model: fixed-graph}
