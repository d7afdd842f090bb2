"""Stacks: the servers of one host behind one address. This plans them, and asks no engine."""
