study: causal-selection
agents:
  - {provider: simulated, model: delta-p}
  - {provider: simulated, model: effect-size}
  - {provider: simulated, model: necessity-sufficiency}
