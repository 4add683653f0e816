"""The run folder: prompts, journal, manifest and locks. `docs/run-format.md` describes the files."""
