"""Samples from a tiny Llama what `generate` would with the same seed, without its overhead for each token."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import silu


def _unit(columns: Tensor, epsilon: float) -> Tensor:
    return columns * columns.square().mean(dim=0).add_(epsilon).rsqrt_()


def _behind(norm: Any, *linears: Any) -> Tensor:
    """One matrix for the linear layers that read a norm's output, with the norm's own weights in it."""
    weights: Tensor = torch.cat([linear.weight for linear in linears]) * norm.weight
    return weights


@torch.inference_mode()
def continuations(model: Any, prompts: Tensor, most: int) -> Tensor:
    """From [answers, prompt tokens] to [answers, up to `most`]. What follows a stop token means nothing."""
    # The answers are the last axis of everything, so attention is a few long sums and not many tiny products.
    config, body, (answers, start) = model.config, model.model, prompts.shape
    heads, width, epsilon = config.num_attention_heads, config.head_dim, config.rms_norm_eps
    layers = [
        (
            _behind(layer.input_layernorm, layer.self_attn.q_proj, layer.self_attn.k_proj, layer.self_attn.v_proj),
            layer.self_attn.o_proj.weight,
            _behind(layer.post_attention_layernorm, layer.mlp.gate_proj, layer.mlp.up_proj),
            layer.mlp.down_proj.weight,
            *torch.empty(2, start + most, heads, width, answers),
        )
        for layer in body.layers
    ]
    to_logits = _behind(body.norm, model.lm_head)
    cos, sin = (one[0, :, :, None] for one in body.rotary_emb(to_logits, torch.arange(start + most)[None]))
    sin[:, : width // 2] *= -1
    tokens, has_ended = list(prompts.T), torch.zeros(answers, dtype=torch.bool)
    for at in range(start + most - 1):
        state = body.embed_tokens.weight[tokens[at]].T.contiguous()  # [hidden, answers]
        for attend, from_heads, widen, narrow, keys, values in layers:
            parts = (attend @ _unit(state, epsilon)).view(3, heads, width, answers)
            query, keys[at] = torch.addcmul(parts[:2] * cos[at], parts[:2].roll(width // 2, dims=2), sin[at])
            values[at] = parts[2]
            shares = (keys[: at + 1] * (query * width**-0.5)).sum(dim=2, keepdim=True).softmax(dim=0)
            state.addmm_(from_heads, (shares * values[: at + 1]).sum(dim=0).flatten(0, 1))
            gate, up = (widen @ _unit(state, epsilon)).chunk(2)
            state.addmm_(narrow, silu(gate) * up)
        if at >= start - 1:
            tokens.append(torch.multinomial((_unit(state, epsilon).T @ to_logits.T).softmax(dim=1), 1)[:, 0])
            has_ended |= tokens[-1] == config.eos_token_id
            if has_ended.all():
                break
    return torch.stack(tokens[start:], dim=1)
