"""What SMOTE before the split adds to VGG16-optiVMD on EMO-DB. The leak is deliberate, and only here.

python benchmarks/smote_leak.py
"""

import numpy as np
import torch
from common import hardware, save
from imblearn.over_sampling import SMOTE
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from ser_zoo.data import EmoDB
from ser_zoo.data.cache import FeatureCache
from ser_zoo.models import VggOptiVmd

EPOCHS = 15


def accuracy(model: VggOptiVmd, train_x, test_x, train_y, test_y) -> float:
    torch.manual_seed(0)
    scaler = StandardScaler().fit(train_x)
    train_x, test_x = (torch.tensor(scaler.transform(x)) for x in (train_x, test_x))
    network = model.build_network(train_y.max() + 1)
    optimizer = torch.optim.Adam(network.parameters(), 1e-4, fused=True)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(train_x)).split(64):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(
                network(train_x[batch]), torch.tensor(train_y)[batch]
            ).backward()
            optimizer.step()
    return float(np.mean(network(test_x).argmax(1).numpy() == test_y))


def split(x: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    return train_test_split(x, y, test_size=0.2, stratify=y, random_state=0)


if __name__ == "__main__":
    model, clips, smote = VggOptiVmd(), EmoDB().corpus.clips, SMOTE(random_state=0)
    cache = FeatureCache(model.framing, model.front_ends)
    x = np.stack([cache[clip][0][0] for clip in clips])  # each clip's first window
    y = np.unique([clip.label for clip in clips], return_inverse=True)[1]
    train_x, test_x, train_y, test_y = split(x, y)
    train_x, train_y = smote.fit_resample(train_x, train_y)
    orders = {
        "after the split": [train_x, test_x, train_y, test_y],
        "before the split, as in the paper": split(*smote.fit_resample(x, y)),
    }
    method = {
        "protocol": "random-holdout (speakers overlap)",
        "command": "python benchmarks/smote_leak.py",
        "hardware": hardware(),
    }
    rows = [
        {"smote": name, "test_items": len(parts[3]), "accuracy": accuracy(model, *parts)} | method
        for name, parts in orders.items()
    ]
    save("smote-leak", rows)
