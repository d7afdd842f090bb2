"""`imgkit up`, `down`, and the other commands as they work on a stack."""
