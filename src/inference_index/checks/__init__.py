"""The rules. Each is one small function that yields findings; `run` lists them."""
