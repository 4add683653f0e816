# The mechanisms are invented, so that every polarity has one. They are not findings.
introduction: >-
  Education researchers compare schools to learn why pupils fare differently from one to the next.
  Below are three of the things they measure, and what they have found about how these are connected.
case: school
cases: schools
alphabet: letters-digits

variables:
  class sizes:
    description: Class sizes are the numbers of pupils who share one teacher.
    poles: [small, large]
    plural: true
  homework loads:
    description: Homework loads are the hours of work that pupils take home each week.
    poles: [heavy, light]
    plural: true
  reading scores:
    description: Reading scores come from a test that all pupils take at the end of the year.
    poles: [high, low]
    plural: true

links:
  - cause: class sizes
    effect: reading scores
    mechanisms:
      small -> high: Teachers have time to hear each pupil read, and they catch mistakes early.
      small -> low: Teachers step in so quickly that pupils never learn to work through a hard text alone.
      large -> high: Pupils must often find things out from books by themselves, and get plenty of practice.
      large -> low: Pupils who struggle go unnoticed, and fall further behind each term.
  - cause: homework loads
    effect: reading scores
    mechanisms:
      heavy -> high: Pupils read every evening, and their vocabulary grows steadily.
      heavy -> low: Pupils come to see books as a chore, and skim them as quickly as they can.
      light -> high: Pupils have free evenings, and spend many of them on books of their own choosing.
      light -> low: Pupils seldom open a book outside lessons, and forget what they have learned.
