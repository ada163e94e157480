"""Run once, before the workers are forked."""

import torch
from torch.nn.utils.rnn import pack_padded_sequence


def warm(folders):
    # oneDNN compiles a kernel for each shape, which takes far longer than these small inputs do.
    torch.backends.mkldnn.enabled = False
    # A first call imports and caches things that every worker would otherwise pay for.
    torch.nn.LSTM(1, 1)(pack_padded_sequence(torch.nn.Embedding(1, 1)(torch.tensor([[0]])), [1]))
