"""The built-in studies. Each puts together a design, an answer type and analyses, as `base.py` describes."""

BUILT_IN = {
    name: f"{__name__}.{name}:STUDY"
    for name in ("collider", "network", "chains", "discovery", "strength", "switching", "items")
}
