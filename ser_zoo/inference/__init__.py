"""From a recording to the windows that a model scores, and from their scores to a result."""
