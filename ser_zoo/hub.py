"""Pretrained weights from the Hugging Face hub."""

from pathlib import Path

from ser_zoo.errors import UserError


def weights_file(repository: str, revision: str) -> Path:
    """Downloaded once, with a progress bar. There is no fallback: a score needs the real weights."""
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, "model.safetensors", revision=revision))
    except Exception as error:  # the hub client raises its own errors and those of its HTTP library
        raise UserError(
            f"could not get the pretrained weights {repository} from the hub ({type(error).__name__}).\n"
            "Check the connection to huggingface.co, or set HF_HOME to a cache that has them."
        ) from error
