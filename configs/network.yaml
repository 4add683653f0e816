# Seeing, doing and imagining, on five networks with and without stated numbers.
# These agents are simulated, so this needs no key. Each of the last three has a known confusion.
study: network
queries: {see: 20, do: 10, imagine: 10}
repeats: 3
agents:
  - {name: normative, provider: simulated, model: normative}
  - {name: biased, provider: simulated, model: biased}
  - {name: observer, provider: simulated, model: do-as-see, parameters: {do_as_see: 0.7}}
  - {name: forgetter, provider: simulated, model: imagine-as-do, parameters: {imagine_as_do: 0.6}}
  - {name: backtracker, provider: simulated, model: backtracking, parameters: {backtracking: 0.5}}
