"""Record models, their older spellings, and the registry that resolves references. No I/O."""
