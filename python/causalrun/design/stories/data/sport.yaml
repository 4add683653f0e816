# The mechanisms are invented, so that every polarity has one. They are not findings.
introduction: >-
  Sports scientists compare football teams to learn why their seasons go differently.
  Below are three of the things they measure, and what they have found about how these are connected.
case: team
cases: teams
alphabet: digits-symbols

variables:
  training loads:
    description: Training loads are the hours of hard exercise that players do each week.
    poles: [heavy, light]
    plural: true
  squad rotation:
    description: Squad rotation is how often the coach changes which players start a match.
    poles: [rare, frequent]
  injury rates:
    description: Injury rates tell how many matches the players miss through being hurt.
    poles: [high, low]
    plural: true

links:
  - cause: training loads
    effect: injury rates
    mechanisms:
      heavy -> high: Muscles have no time to recover, and small strains grow into tears.
      heavy -> low: Muscles and tendons grow strong enough to withstand the strain of a match.
      light -> high: The players are unprepared for the pace of a match, and overstretch themselves.
      light -> low: The players come to each match rested, and keep their balance in tackles.
  - cause: squad rotation
    effect: injury rates
    mechanisms:
      rare -> high: The same players start every match, until their tired legs give way.
      rare -> low: The players know each other's movements so well that they seldom collide.
      frequent -> high: The players are unused to each other, and often run into one another.
      frequent -> low: Every player gets regular weeks off, in which minor knocks can heal.
