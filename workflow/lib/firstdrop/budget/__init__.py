"""Budget mode: the same curves from fewer prompts, chosen as the answers come in."""
