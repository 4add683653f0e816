"""API keys, from the environment or a `.env` file."""

import os
from pathlib import Path

from dotenv import dotenv_values

from causalrun.core.errors import InputError


def read_variables(config_folder: Path) -> dict[str, str]:
    """The environment, over `.env` beside the config, over `.env` in the working directory."""
    variables: dict[str, str | None] = {}
    for path in (Path(".env"), config_folder / ".env"):
        try:
            variables |= dotenv_values(path, encoding="utf-8-sig", interpolate=False)
        except (UnicodeDecodeError, OSError):
            raise InputError(
                f"{path}: not readable as text. Check its permissions and save it as UTF-8."
            ) from None
    return {name: value.strip() for name, value in [*variables.items(), *os.environ.items()] if value}
