"""One interface to transformers, vLLM and OpenAI-compatible servers."""
