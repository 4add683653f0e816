study: items
items: questions.csv     # Any table. {COLUMN} in the prompt stands for a row's cell.
prompt: "{background} {question} Reply with yes or no."
answer: yes-no           # Also: choice, rating, number, text.
gold: answer             # The column with the right answers, if there are any.
by: [kind]               # Columns that split the scores.
unit: story              # Rows that share this column are not independent.

# follow_up: ["Are you sure? Answer the question again."]

agents:
  # Simulated agents need no key and no network. They are not language models.
  - {name: careful, provider: simulated, model: oracle, parameters: {knowledge: 0.8}}
  - {name: guesser, provider: simulated, model: random}
