# The mechanisms are invented, so that every polarity has one. They are not findings.
introduction: >-
  Software engineers compare online services to learn why some behave differently from others.
  Below are three of the things they measure, and what they have found about how these are connected.
case: service
cases: services
alphabet: letters-digits

variables:
  cache use:
    description: Cache use is how much a service relies on stored copies of earlier results.
    poles: [heavy, light]
  thread counts:
    description: Thread counts tell how many requests a service works on at the same time.
    poles: [high, low]
    plural: true
  response times:
    description: Response times measure how long users wait for an answer.
    poles: [short, long]
    plural: true

links:
  - cause: cache use
    effect: response times
    mechanisms:
      heavy -> short: Most answers are ready before they are asked for, and need only be sent out.
      heavy -> long: The stored copies crowd the memory, so the service keeps pausing to clear old ones away.
      light -> short: The service asks its database directly, and loses no time checking whether copies are out of date.
      light -> long: Nearly every answer has to be worked out again from the beginning.
  - cause: thread counts
    effect: response times
    mechanisms:
      high -> short: A new request is taken up at once and never waits in a queue.
      high -> long: The threads compete for the same data, and spend most of their time waiting for each other.
      low -> short: Each request has a processor to itself, and runs to its end without being interrupted.
      low -> long: Requests pile up in a queue until one of the few threads is free.
