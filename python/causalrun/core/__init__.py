"""What every other folder shares: items, errors, settings, files and the registry of plugins."""
