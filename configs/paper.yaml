# The design of Dettki, Wu and Rehder, "Are LLMs Biased Like Humans?", on current models of three vendors.
# Needs OPENAI_API_KEY, ANTHROPIC_API_KEY and GEMINI_API_KEY, and spends real money: try --dry-run first.
#
# As in the paper, each reasoning effort is an agent of its own. The paper also set temperature 0. Most current
# reasoning models refuse or ignore a temperature, so it is set here only for a model that still takes one.
study: collider
conditions: {content: [story, abstract], load: [plain, overloaded], style: [direct, cot]}

# US dollars. The run stops before it passes this, and resumes when you raise it.
budget: 300

# Add `batch: true` to an agent to pay about half and wait up to a day.
agents:
  - provider: openai
    model: [gpt-6.2-sol, gpt-6-luna]
    effort: [low, medium, high]
    max_tokens: 8000

  - provider: anthropic
    model: [claude-sonnet-5-6, claude-haiku-5-5]
    effort: [low, high]
    max_tokens: 8000

  - provider: anthropic
    model: claude-haiku-4-5
    temperature: 0
    max_tokens: 2000

  - provider: gemini
    model: gemini-3.8-flash
    effort: [low, high]
    max_tokens: 8000
