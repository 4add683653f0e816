# A cover story: variables and the causal links between them. Every word here ends up in the prompts.
# See them with: causalrun prompts config.yaml
name: gardening
graph: collider          # A -> B <- C. Also: fork (A <- B -> C) and chain (A -> B -> C).
                         # For any other graph, remove this line and use `study: network`.
introduction: >-
  Gardeners compare vegetable plots to learn why some give a better harvest than others.
case: plot               # "You know that this plot has ..."
cases: plots             # "Some plots have ..."

variables:
  soil nitrogen:
    description: Soil nitrogen is a nutrient that plants take up through their roots.
    poles: [high]        # Present is "high soil nitrogen". A second pole adds reversed versions of the story.
    absent: normal       # Absent is "normal soil nitrogen".
    # base_rate: 0.3     # States how common it is.
  bee visits:
    description: Bee visits are counted on the plot's flowers each morning.
    poles: [frequent]
    absent: occasional
    plural: true         # "Frequent bee visits cause ...", not "causes".
  yields:
    description: Yields are the weight of vegetables picked over one season.
    poles: [large]
    absent: ordinary

links:
  - cause: soil nitrogen
    effect: yields
    mechanism: Well-fed plants grow more leaves, which supply the sugar for bigger vegetables.
    # strength: 0.8      # States how often the link takes effect.
  - cause: bee visits
    effect: yields
    mechanism: More of the flowers are pollinated, so more of them turn into vegetables.

# Your own versions of the standard sentences:
# wording:
#   observation: You walk past a {case} that has {observed}.
#   question: From 0 to 100, how likely is it to have {asked}?
