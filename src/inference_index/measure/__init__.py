"""The benchmark client behind `index measure`: one protocol against an OpenAI-compatible server."""
