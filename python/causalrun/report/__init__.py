"""The page, its tables and figures. Knows nothing of any study."""
