"""Pretraining at a small scale, from word groups to the model file."""

from numbagpt.pretrained import model as pretrained
from tools.pretrain.__main__ import serialize_pretrained
from tools.pretrain.training import SETTINGS, pretrain_model


def test_words_of_each_group_select_its_style(tmp_path, monkeypatch):
    groups = [["abab", "aba", "bab"] * 40, ["xyxy", "xyx", "yxy"] * 40]
    settings = SETTINGS._replace(width=16, layers=1, batch=32, steps=300, warmup_steps=10)
    contents = [
        serialize_pretrained(pretrain_model(groups, thread_count, settings), groups)
        for thread_count in (1, 2)
    ]
    assert contents[0] == contents[1]
    monkeypatch.setattr(pretrained, "PRETRAINED_FILE", tmp_path / "base")
    pretrained.PRETRAINED_FILE.write_bytes(contents[0])
    loaded = pretrained.load_pretrained.__wrapped__()
    for group, other_group in (groups, groups[::-1]):
        model = loaded.apply_style_mixture(group[:3])
        score, other_score = model.score_words([group[0], other_group[0]])
        assert score > other_score + 2
