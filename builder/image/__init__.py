"""From a recipe to a BuildPlan: a Dockerfile, its context and a tag. No engine is involved."""
