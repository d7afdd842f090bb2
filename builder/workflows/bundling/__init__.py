"""Writing a bundle, and loading one."""
