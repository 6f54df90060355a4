"""The bundled models."""

SMALL = "It downloads `openai/whisper-small` (967 MB, Apache 2.0) once."
VGG = "It downloads `timm/vgg16.tv_in1k` (553 MB, BSD 3-Clause) once."
# Per model: what it is, the study that scores its recipe, and the corpora that it is tried on.
# A general model has no study: it is scored on corpora that it has not met.
MODELS = {
    "student.general": (
        "The default model, for any speech: a small encoder that was taught by `w2v-bert.general`, over six "
        "labels. It started as four layers of `openai/whisper-base` (Apache 2.0), and needs no download.",
        None,
        "Ravdess Casia",
    ),
    "w2v-bert.general": (
        "The most accurate model for any speech: ridge on a frozen w2v-BERT 2.0, over six labels. "
        "It downloads `facebook/w2v-bert-2.0` (2.3 GB, MIT) once.",
        None,
        "",
    ),
    "whisper-small.general": (
        f"For any speech: ridge on a frozen Whisper encoder, over six labels. {SMALL}",
        None,
        "",
    ),
    "whisper-small.emodb": (
        f"Ridge on a frozen Whisper encoder. {SMALL}",
        "emodb-whisper-small",
        "Ravdess Casia",
    ),
    "whisper-small.ravdess": (
        f"Ridge on a frozen Whisper encoder. {SMALL}",
        "ravdess-whisper-small",
        "EmoDB Casia",
    ),
    "whisper-small.cremad": (
        f"Ridge on a frozen Whisper encoder, with its feed-forward activations. {SMALL}",
        "cremad-whisper-small-neurons",
        "EmoDB Ravdess Casia",
    ),
    "cnn.emodb": ("The log-Mel CNN. It needs no download.", "emodb-cnn-speaker", "Ravdess CremaD Casia"),
    "cnn.cremad": ("The log-Mel CNN. It needs no download.", "cremad-cnn-speaker", "EmoDB Ravdess Casia"),
    "hybrid.emodb": (
        "An SVM on the log-Mel CNN's embedding and MFCC statistics. It needs no download.",
        "emodb-hybrid-speaker",
        "Ravdess CremaD",
    ),
    "dde.emodb": (
        "DDE with its gates and both trunks trained. They started as `timm/vgg16.tv_in1k` (BSD 3-Clause). "
        "Its weights are stored in 8 bits, and it needs no download.",
        "emodb-dde",
        "Ravdess",
    ),
    "vgg-optivmd.emodb": (
        f"VGG16-optiVMD at K = 6 and alpha = 2000, with a head of 256 units where the paper has 4,096. {VGG}",
        "emodb-vgg-narrow-speaker",
        "Ravdess",
    ),
    "soft-tree.emodb": (
        "The LSTM and soft decision tree, with 64 units where the paper has 512. "
        "It needs the `opensmile` extra.",
        "emodb-soft-tree-narrow-speaker",
        "Casia",
    ),
    "acoustic.emodb": (
        "The three-layer MLP on 41 acoustic features, with a true F0. "
        "It needs the `praat` extra, which is GPL.",
        "emodb-acoustic-deep-mlp",
        "Casia",
    ),
}
DOWNLOADS = {"w2v-bert.general": "2.3 GB", "whisper-small.general": "967 MB"}
EIGHT_BIT = ("dde.emodb",)
# The models that held speakers out: the run that each comes from, its split, and what its card says of it.
HELD_OUT = {
    "cnn.cremad": (
        "cremad-cnn-speaker/folds/seed0-fold0",
        "--data.protocol speaker-holdout",
        "This file is the first of those models.",
    ),
    "dde.emodb": (
        "dde-fold-gated",
        "--data.fold 9",
        "This file is one of those folds, trained again in float32; "
        "[the results](../docs/results.md#dde) have its own score.",
    ),
}
