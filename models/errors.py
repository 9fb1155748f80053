"""What can go wrong with a model, named for what the caller must put right."""


class TrainingError(ValueError):
    """These examples or options cannot give a model; the message says what to change."""


class WeightsUnavailable(TrainingError):
    """Pretrained weights could be had from neither the chosen folder nor the hub."""


class ModelFileError(ValueError):
    """A model file is missing, damaged, or written by a newer Pigeonhole."""
