"""Free text as features: tokens, a bag of hashed terms, and a linear ranker on it."""
