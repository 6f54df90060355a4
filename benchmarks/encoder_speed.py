"""Our encoders beside stock ones, on the same clips and cores."""

import time

import torch
import transformers

import ser_zoo
from ser_zoo import audio
from ser_zoo.data import CremaD, EmoDB
from ser_zoo.frontends.encoder import REVISIONS, SpeechEncoder
from ser_zoo.frontends.words import ALIGNER

STOCK_WHISPER_CLIPS = 4  # it pads every clip to 30 s, so each costs the same


def seconds_for(work, items) -> float:
    work(items[:2])
    start = time.perf_counter()
    work(items)
    return time.perf_counter() - start


@torch.inference_mode()
def measure() -> list[dict]:
    """Ours goes from files to labels. The peers get decoded audio, or log-Mel, and only run forward."""
    model, name = ser_zoo.load(), "openai/whisper-small"
    wav2vec2 = transformers.AutoModel.from_pretrained(ALIGNER[0], revision=ALIGNER[1])
    whisper = transformers.WhisperModel.from_pretrained(name, revision=REVISIONS[name]).encoder
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(name, revision=REVISIONS[name])
    rows = []
    for corpus, step in ((EmoDB(), 11), (CremaD(), 155)):
        paths = [clip.path for clip in corpus.corpus.clips[::step]]
        waveforms = [audio.read(path).at(16_000) for path in paths]
        ours = {
            "work": f"The default model, {len(paths)} {corpus.title} clips",
            "seconds": seconds_for(model.predict_many, paths),
        }
        seconds = seconds_for(lambda clips: [wav2vec2(torch.tensor(clip)[None]) for clip in clips], waveforms)
        rows.append(ours | {"peer": "wav2vec2-base-960h", "peer_seconds": seconds})
    mels = extractor(
        waveforms[:STOCK_WHISPER_CLIPS], sampling_rate=16_000, return_tensors="pt"
    ).input_features
    seconds = (
        seconds_for(lambda clips: [whisper(clip[None]) for clip in clips], mels) * len(paths) / len(mels)
    )
    return [
        *rows,
        ours
        | {"peer": f"stock whisper-small encoder, scaled from {len(mels)} clips", "peer_seconds": seconds},
    ]


@torch.inference_mode()
def w2v_bert() -> list[dict]:
    """Both go from decoded audio through the same twelve layers, one clip at a time."""
    ours = SpeechEncoder(name := "facebook/w2v-bert-2.0", first_layer=5, last_layer=12)
    stock = transformers.AutoModel.from_pretrained(name, revision=ours.revision, num_hidden_layers=12)
    extractor = transformers.AutoFeatureExtractor.from_pretrained(name, revision=ours.revision)

    def through_ours(clips) -> None:
        for clip in clips:
            ours.extract(clip, audio.Framing())

    def through_stock(clips) -> None:
        for clip in clips:
            stock(**extractor(clip, sampling_rate=16_000, return_tensors="pt"))

    waveforms = [audio.read(clip.path).at(16_000) for clip in EmoDB().corpus.clips[::22]]
    row = {
        "work": f"w2v-BERT, {len(waveforms)} EMO-DB clips",
        "seconds": seconds_for(through_ours, waveforms),
    }
    return [row | {"peer": "transformers, in float32", "peer_seconds": seconds_for(through_stock, waveforms)}]
