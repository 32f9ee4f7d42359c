"""Machine files: their schema, their units and the presets."""
