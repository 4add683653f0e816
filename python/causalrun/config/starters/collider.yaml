study: collider
seed: 0                  # Fixes abstract names, filler text and resampling.
repeats: 1               # How often each prompt is sent.

# Built-in stories, for which people's judgments are known, and your own. `all` gives twelve built-in ones.
stories: [economy, sociology, weather, story.yaml]

# Every combination is run. Adding one later buys only the new replies.
conditions:
  content: [story, abstract]
  load: [plain, overloaded]
  style: [direct, cot]   # Also: confidence.

# Factors of your own are crossed with those. {world} stands for each level's text in turn.
# factors:
#   world: {closed: Nothing else can cause it., open: Other things may cause it too.}
# system: "{world}"

# analysis:
#   humans: participants.csv   # Your own participants as the baseline: task, judgment, participant.

agents:
  # Simulated agents need no key and no network. They are not language models.
  - {name: normative, provider: simulated, model: normative, parameters: {b: 0.2, m: 0.6, p: 0.5}}
  - {name: biased, provider: simulated, model: biased}
  - {name: distracted, provider: simulated, model: distracted}
