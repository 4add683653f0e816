study: network

# Built-in stories, story files of your own, or a bare graph such as "A -> C, B -| C".
stories: [diamond-numbers, preventer-numbers]

# How many questions to ask about seeing a variable, setting it, and imagining it otherwise.
# A list also works, such as ["P(buses | do(roads=0))"].
queries: {see: 20, do: 10, imagine: 10}
repeats: 3

agents:
  # Simulated agents need no key and no network. They are not language models.
  - {name: normative, provider: simulated, model: normative}
  - {name: confused, provider: simulated, model: do-as-see, parameters: {do_as_see: 0.6}}
