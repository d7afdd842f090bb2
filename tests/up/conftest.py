from tests.up.talkers import stack  # noqa: F401
