"""Model weights: fetched from a store, verified, and recorded in a manifest."""
