"""The works that the built-in studies' methods cite."""

DETTKI = (
    "Dettki, H. M., Wu, C. M., & Rehder, B. (2026). Are LLMs biased like humans? Causal reasoning as a "
    "function of prior knowledge, irrelevant information, and reasoning budget. arXiv:2602.02983."
)
KESHMIRIAN = (
    "Keshmirian, Willig, Hemmatian, Hahn, Kersting, & Gerstenberg (2024). Chain versus common cause: "
    "Biased causal strength judgments in humans and large language models. CogSci."
)
META_CAUSAL = "Willig, M., et al. (2025). Systems with switching causal relations. ICLR."
PARROTS = (
    "Zečević, Willig, Dhami, & Kersting (2023). Causal parrots: Large language models may talk causality "
    "but are not causal. Transactions on Machine Learning Research."
)
PEARL = "Pearl, J. (2009). Causality: Models, reasoning, and inference (2nd ed.). Cambridge University Press."
PETERS = (
    "Peters, J., & Bühlmann, P. (2015). Structural intervention distance for evaluating causal graphs. "
    "Neural Computation, 27(3), 771–799."
)
REHDER = (
    "Rehder, B., & Waldmann, M. R. (2017). Failures of explaining away and screening off in described "
    "versus experienced causal learning scenarios. Memory & Cognition, 45(2), 245–260."
)
