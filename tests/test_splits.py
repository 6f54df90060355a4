from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ser_zoo import UserError
from ser_zoo.data.clip import Clip
from ser_zoo.data.splits import make_splits

BY_SPEAKER = ["speaker-kfold", "loso", "speaker-holdout", "no-test"]


def corpus(sizes):
    return [
        Clip(
            f"{speaker}/{take}", Path(), "abc"[take % 3], f"{speaker:02}", sex=("female", "male")[speaker % 2]
        )
        for speaker, size in enumerate(sizes)
        for take in range(size)
    ]


def speakers(clips):
    return {clip.speaker for clip in clips}


corpora = st.lists(st.integers(1, 9), min_size=3, max_size=30).map(corpus)
seeds = st.integers(0, 2**32 - 1)


@given(corpora, st.sampled_from(BY_SPEAKER), seeds, st.floats(0.01, 0.99))
def test_no_speaker_is_on_two_sides(clips, protocol, seed, val_share):
    for split in make_splits(clips, protocol, seed, val_share=val_share):
        sides = [speakers(part) for part in split.parts().values()]
        assert sum(map(len, sides)) == len(speakers(clips))
        assert Counter(split.train + split.val + split.test) == Counter(clips)
        assert split.train and split.val and bool(split.test) == (protocol != "no-test")


@given(corpora, st.sampled_from(["speaker-kfold", "loso", "random-kfold"]), seeds)
def test_each_clip_is_tested_once(clips, protocol, seed):
    splits = make_splits(clips, protocol, seed)
    assert Counter(clip for split in splits for clip in split.test) == Counter(clips)
    assert all(Counter(split.train + split.val + split.test) == Counter(clips) for split in splits)


@given(corpora, st.sampled_from(BY_SPEAKER), seeds, st.randoms())
def test_labels_order_and_clip_counts_do_not_shape_a_split_by_speaker(clips, protocol, seed, random):
    others = [replace(clip, label="other") for clip in clips if clip.id.endswith("/0")]
    random.shuffle(others)
    for one, other in zip(
        make_splits(clips, protocol, seed), make_splits(others, protocol, seed), strict=True
    ):
        assert list(map(speakers, one.parts().values())) == list(map(speakers, other.parts().values()))


@pytest.mark.parametrize("protocol", ["speaker-holdout", "random-holdout"])
def test_a_holdout_is_a_balanced_fifth_that_moves_with_the_seed(protocol):
    tests = [make_splits(corpus([15] * 20), protocol, seed)[0].test for seed in range(5)]
    assert len(set(map(tuple, tests))) == 5
    for test in tests:
        assert Counter(clip.label for clip in test) == {"a": 20, "b": 20, "c": 20}
        assert protocol == "random-holdout" or Counter(clip.sex for clip in test) == {
            "female": 30,
            "male": 30,
        }


def test_given_speakers_may_be_numbers():
    splits = make_splits(corpus([2] * 12), "given", test_speakers=[[1, "11"], ["03"]])
    assert [speakers(split.test) for split in splits] == [{"01", "11"}, {"03"}]


def test_a_corpus_of_four_speakers_gets_four_folds_by_default():
    assert len(make_splits(corpus([3] * 4))) == 4


@pytest.mark.parametrize(
    ("count", "options", "message"),
    [
        (2, {}, "at least 3 speakers"),
        (4, {"folds": 5}, "from 2 to 4"),
        (4, {"protocol": "given"}, "test_speakers"),
        (4, {"test_speakers": [[1]]}, "protocol=given"),
        (4, {"protocol": "given", "test_speakers": [[9]]}, "no speaker 9"),
        (4, {"protocol": "given", "test_speakers": [[1], [1]]}, "twice"),
        (4, {"protocol": "given", "test_speakers": [[1, 2, 3]]}, "fewer than 2"),
    ],
)
def test_impossible_splits_are_refused(count, options, message):
    with pytest.raises(UserError, match=message):
        make_splits(corpus([3] * count), **options)
