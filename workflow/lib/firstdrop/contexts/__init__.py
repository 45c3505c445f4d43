"""Paired, nested prompts of an exact length, for one tokenizer."""
