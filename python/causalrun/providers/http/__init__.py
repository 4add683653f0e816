"""What the APIs reached over HTTP have in common. A vendor's folder adds only its own words."""
