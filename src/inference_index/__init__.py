"""A registry of LLM inference results that lives in git and publishes as a static site."""
