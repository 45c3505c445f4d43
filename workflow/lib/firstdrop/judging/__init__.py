"""Whether each reply is right."""
