"""The Docker Engine, through its SDK. Failures that the SDK reports as success stop here."""
