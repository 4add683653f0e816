study: discovery

# Built-in graphs, and your own. Every ordered pair of variables is asked about.
graphs:
  - health
  - {name: garden, edges: [rain -> wet grass, watering -> wet grass, wet grass -> mud]}

agents:
  # Simulated agents need no key and no network. They are not language models.
  - {name: literal, provider: simulated, model: literal}
  - {name: associative, provider: simulated, model: associative}
