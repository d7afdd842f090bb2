"""A launch as files that work without imgkit. Each format writes the plan and decides nothing."""
