"""Attention logits and masses on the sweep's own prompts."""
