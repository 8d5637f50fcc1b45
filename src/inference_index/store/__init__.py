"""A folder or a git ref in; whole, canonical files out."""
