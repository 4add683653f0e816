# Which causal graph do a model's answers add up to? The agents are simulated, so this needs no key.
# docs/studies/discovery.md explains every setting, and how to give a graph of your own.
study: discovery
graphs: [altitude, health, driving, recovery, cancer, earthquake]
wordings: [related, connection, causality, causes, influences]
synonyms: true

agents:
  - {name: literal, provider: simulated, model: literal, parameters: {slip: 0.05}}
  - {name: associative, provider: simulated, model: associative}
