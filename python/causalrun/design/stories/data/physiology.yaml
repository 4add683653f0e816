# The mechanisms are invented, so that every polarity has one. They are not findings.
introduction: >-
  Physiologists compare adults to learn why their bodies work differently from one to the next.
  Below are three of the things they measure, and what they have found about how these are connected.
case: person
cases: people
alphabet: letters-digits

variables:
  iron levels:
    description: Iron levels tell how much of this mineral the blood carries.
    poles: [low, high]
    plural: true
  thyroid activity:
    description: Thyroid activity is how much hormone the thyroid gland releases.
    poles: [high, low]
  sleep quality:
    description: Sleep quality is how deep and unbroken a night's sleep is.
    poles: [poor, good]

links:
  - cause: iron levels
    effect: sleep quality
    mechanisms:
      low -> poor: The muscles of the legs twitch at night, which breaks up sleep.
      low -> good: The muscles tire early in the day, so the body is ready for deep rest by evening.
      high -> poor: The surplus iron settles in the joints, which then ache at night.
      high -> good: The blood carries ample oxygen, so breathing stays slow and even all night.
  - cause: thyroid activity
    effect: sleep quality
    mechanisms:
      high -> poor: The heart keeps beating fast at night, and the body cannot settle.
      high -> good: The body burns through its energy by day, and sinks into deep sleep to restore it.
      low -> poor: The muscles of the throat go slack, and snoring interrupts sleep.
      low -> good: The body cools quickly in the evening, which brings on deep sleep.
