# Is a link rated as stronger inside a chain? The agents are simulated, so this needs no key.
# docs/studies/strength.md explains every setting.
study: strength
scenarios: [species, economy, policy]
conditions: [chain, common-cause, control]
repeats: 50

agents:
  - {name: biased, provider: simulated, model: chain-biased, temperature: [0, 0.5, 1, 1.5, 2]}
  - {name: unbiased, provider: simulated, model: unbiased, temperature: [0, 0.5, 1, 1.5, 2]}
