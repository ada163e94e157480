"""Run once, before the workers are forked."""

import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence


def warm(folders):
    # oneDNN compiles a kernel for each shape, which takes far longer than these small inputs do.
    torch.backends.mkldnn.enabled = False
    # A first call imports and caches things that every worker would otherwise pay for.
    for _ in range(10):
        layers = nn.ModuleList(
            [nn.Embedding(1, 1), nn.LSTM(1, 1, bidirectional=True), nn.Linear(1, 1)]
        ).eval()
        layers[1](pack_padded_sequence(layers[0](torch.tensor([[0]])), [1], enforce_sorted=False))
