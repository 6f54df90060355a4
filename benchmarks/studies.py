"""The options of `ser-zoo crossval` for each recorded study."""

import paper_studies

STUDIES = dict(paper_studies.STUDIES)
COMPARISONS = dict(paper_studies.COMPARISONS)  # runs that share their splits
STARTS: dict[str, str] = {}  # for a study, the options of the `fit` that it starts from

for split, protocol in (("speaker", "speaker-holdout"), ("random", "random-holdout")):
    options = f"--data.protocol {protocol} --seeds 5"
    STUDIES[f"cremad-cnn-{split}"] = f"--config cnn {options}"
    STUDIES[f"cremad-mfcc-svm-{split}"] = f"--config mfcc-svm {options}"
    STUDIES[f"cremad-hybrid-{split}"] = f"--config hybrid {options} --model.cnn runs/cremad-cnn-{split}"
    COMPARISONS[f"cremad-{split}"] = [f"cremad-{model}-{split}" for model in ("mfcc-svm", "cnn", "hybrid")]

for corpus in ("EmoDB", "Ravdess", "Casia"):
    STUDIES[f"{corpus.lower()}-cnn-speaker"] = f"--config cnn --data {corpus}"

STUDIES["emodb-dde"] = "--config dde"
STUDIES["ravdess-dde"] = "--config dde-ravdess --data.protocol speaker-kfold"

ABLATIONS = {
    "gated": "",
    "concatenated": " --model.fusion concatenated",
    "vmd": " --model.branches vmd",
    "hpss": " --model.branches hpss",
}
for corpus, suffix in (("emodb", ""), ("ravdess", "-ravdess")):
    for ablation, option in ABLATIONS.items():
        STUDIES[f"{corpus}-dde-frozen-{ablation}"] = f"--config dde-frozen{suffix}{option}"
    COMPARISONS[f"{corpus}-dde-frozen"] = [f"{corpus}-dde-frozen-{ablation}" for ablation in ABLATIONS]

EMOBOX = "[[1,11,20,21],[4,10,12,14],[8,9,19,23],[3,5,7,24],[2,15,16,18],[6,13,17,22]]"
ANCHOR_FOLDS = {
    "emodb": "--data EmoDB --data.protocol loso",
    "ravdess": f"--data Ravdess --data.protocol given --data.test_speakers '{EMOBOX}'",
    "cremad": "--data CremaD",
    "casia": "--data Casia --data.protocol loso",
}
# A third of CREMA-D's actors, so that it does not outweigh the other corpora.
OTHERS = {name.lower(): name for name in ("EmoDB", "Ravdess", "Emovo", "Aesdd", "BanglaSer")} | {
    "cremad": f"{{class_path: CremaD, init_args: {{speakers: {list(range(1002, 1092, 3))}}}}}"
}
FINETUNE = "--config finetune-w2v-bert"
for corpus, anchor_folds in ANCHOR_FOLDS.items():
    STUDIES[f"{corpus}-whisper-small"] = f"--config whisper-small {anchor_folds}"
    if corpus != "cremad":
        STUDIES[f"{corpus}-w2v-bert"] = f"--config w2v-bert {anchor_folds}"
    others = ", ".join(text for name, text in OTHERS.items() if name != corpus)
    recipes = {f"{corpus}-two-encoders": "--config two-encoders"}
    recipes |= {"casia-w2v-bert-others": "--config w2v-bert --model.penalty 1"} if corpus == "casia" else {}
    recipes |= {"ravdess-finetune-others": FINETUNE} if corpus == "ravdess" else {}
    for study, recipe in recipes.items():
        STARTS[study] = f"{recipe} --data Pooled --data.corpora '[{others}]'"
        STUDIES[study] = f"{recipe} --init runs/{study}-start {anchor_folds}"
    if corpus in ("emodb", "cremad"):
        trained_head = "--model.head mlp --grid null"
        STUDIES[f"{corpus}-whisper-small-mlp"] = f"--config whisper-small {anchor_folds} {trained_head}"
    if corpus in ("ravdess", "casia"):
        STUDIES[f"{corpus}-whisper-large"] = f"--config whisper-large {anchor_folds}"
# Only ridge is refitted on its validation speakers, so these runs hold just one out.
STUDIES["ravdess-finetune"] = f"{FINETUNE} {ANCHOR_FOLDS['ravdess']} --data.val_share 0.05"
STUDIES["ravdess-finetune-others"] += " --data.val_share 0.05"
STARTS["ravdess-finetune-others"] += " --data.val_share 0.05 --data.batch_size 48 --trainer.max_epochs 4"
UNTRIMMED = f"{ANCHOR_FOLDS['ravdess']} --model.framing.trim false --model.penalty 1"
STUDIES["ravdess-whisper-small-untrimmed"] = f"--config whisper-small {UNTRIMMED}"
STUDIES["ravdess-whisper-both"] = f"--config whisper-both {ANCHOR_FOLDS['ravdess']}"
STUDIES["cremad-whisper-small-neurons"] = (
    "--config whisper-small --data CremaD --model.encoder.neurons true --model.penalty 1.5"
)
STUDIES["cremad-w2v-bert"] = "--config w2v-bert --data CremaD --model.penalty 1"
STUDIES["cremad-intensity"] = (
    "--config whisper-small --data CremaD --data.targets intensity --model.penalty 1"
)
for corpus in ("Emovo", "Aesdd", "Nemo"):
    for recipe in ("whisper-small",) if corpus == "Nemo" else ("whisper-small", "w2v-bert"):
        STUDIES[f"{corpus.lower()}-{recipe}"] = f"--config {recipe} --data {corpus} --data.protocol loso"

# The pretrained models whose configs are not among the studies above.
STUDIES["emodb-hybrid-speaker"] = "--config hybrid.emodb --model.cnn runs/emodb-cnn-speaker"
STUDIES["emodb-vgg-narrow-speaker"] = "--config vgg-optivmd.emodb"
STUDIES["emodb-soft-tree-narrow-speaker"] = "--config soft-tree.emodb --data.protocol loso"
STUDIES["emodb-acoustic-deep-mlp"] = "--config acoustic.emodb"
