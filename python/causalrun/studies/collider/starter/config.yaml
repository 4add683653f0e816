# Run with:            causalrun batch config.yaml
# See the prompts with: causalrun prompts config.yaml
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

agents:
  # Simulated agents need no key and no network. They are not language models.
  - {name: normative, provider: simulated, model: normative, parameters: {b: 0.2, m: 0.6, p: 0.5}}
  - {name: biased, provider: simulated, model: biased}
  - {name: distracted, provider: simulated, model: distracted}

  # Real models: put a model's name for MODEL. `api_key_env` names the environment variable that holds the key.
  # - {provider: openai, model: MODEL, effort: [low, high], api_key_env: OPENAI_API_KEY}
  # - {provider: anthropic, model: MODEL, max_tokens: 2000, api_key_env: ANTHROPIC_API_KEY}
  # - {provider: gemini, model: MODEL, temperature: 0, api_key_env: GEMINI_API_KEY}
  # - {name: local, provider: openai-compatible, base_url: "http://127.0.0.1:8000/v1", model: MODEL}

# budget: 10             # US dollars. See the likely cost first: causalrun batch config.yaml --dry-run

# analysis:
#   humans: participants.csv   # Your own participants as the baseline: task, judgment, participant.
