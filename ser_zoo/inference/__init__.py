"""From a recording to a result, and the pretrained models. None of it imports torch."""
