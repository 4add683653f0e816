# Three simulated agents in all 8 conditions of the collider study. Needs no key and no network.
study: collider
conditions: {content: [story, abstract], load: [plain, overloaded], style: [direct, cot]}
agents:
  # The fits should give these parameters back.
  - {name: normative, provider: simulated, model: normative, parameters: {b: 0.2, m: 0.6, p: 0.5}}
  - {name: biased, provider: simulated, model: biased}
  - {name: distracted, provider: simulated, model: distracted}
