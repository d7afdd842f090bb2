from types import SimpleNamespace

NeuronConfig = ContinuousBatchingConfig = SimpleNamespace
