"""Whole models: a pretrained one, one on two ranks, and the sample."""

import subprocess
import sys
from pathlib import Path

import torch
from torch.testing import assert_close

import opdock.torch


def run_script(path, *args):
    result = subprocess.run(
        [sys.executable, path, *args], capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


class RmsNorm(torch.nn.Module):
    def __init__(self, original):
        super().__init__()
        self.weight, self.eps = original.weight, original.variance_epsilon
        self.norm = opdock.torch.op("RmsNorm")

    def forward(self, x):
        return self.norm(x, self.weight, eps=self.eps)


def test_t5_with_its_norms_replaced():
    from transformers import AutoTokenizer, T5ForConditionalGeneration
    from transformers.models.t5.modeling_t5 import T5LayerNorm

    model = T5ForConditionalGeneration.from_pretrained("google-t5/t5-small").eval()
    tokenizer = AutoTokenizer.from_pretrained("google-t5/t5-small")
    batch = tokenizer(
        "translate English to German: The harbour is quiet.",
        text_target="Der Hafen ist ruhig.",
        return_tensors="pt",
    )

    def logits_and_gradients():
        result = model(**batch)
        return [result.logits, *torch.autograd.grad(result.loss, list(model.parameters()))]

    expected = logits_and_gradients()
    norms = [name for name, module in model.named_modules() if isinstance(module, T5LayerNorm)]
    for name in norms:
        model.set_submodule(name, RmsNorm(model.get_submodule(name)))
    assert len(norms) == 32
    for ours, theirs in zip(logits_and_gradients(), expected, strict=True):
        assert_close(ours, theirs, rtol=0, atol=1e-4 * theirs.abs().max().item())


def test_ddp_and_dtensor_on_two_ranks(plugin_path, tmp_path):
    script = Path(__file__).with_name("torch_ranks.py")
    assert run_script(script, plugin_path("test_elements"), tmp_path / "meeting").count("done") == 2


def test_the_sample_learns(source_dir):
    lines = run_script(source_dir / "samples/torch/train.py").splitlines()
    first, last = (float(line.split()[-1]) for line in (lines[0], lines[-1]))
    assert last < first / 10
