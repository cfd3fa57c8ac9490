"""Converts a SmolLM2 model to GGUF. llama.cpp's own converter takes any model, and needs torch."""

import json
from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np


def tensors(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the weights as float32. The safetensors package cannot hand bfloat16 to numpy."""
    data = np.memmap(path, mode="r")
    start = 8 + int(data[:8].view("<u8")[0])
    header = json.loads(data[8:start].tobytes())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            raise ValueError(f"{name} is {entry['dtype']}, and only BF16 is converted")
        first, last = entry["data_offsets"]
        halves = data[start + first : start + last].view("<u2")
        yield name, (halves.astype("<u4") << 16).view("<f4").reshape(entry["shape"])


def add_tokenizer(out: gguf.GGUFWriter, tokenizer: dict, config: dict) -> None:
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    out.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in tokenizer["model"]["merges"]])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)
    # The model's own template drops the tools.
    out.add_chat_template(Path(__file__).with_name("chatml-tools.jinja").read_text(encoding="utf-8"))


def convert(config_file: Path, tokenizer_file: Path, weights: Path, target: Path) -> None:
    config = json.loads(config_file.read_bytes())
    if config["model_type"] != "llama":
        raise ValueError(f"it is a {config['model_type']} model, and only llama is converted; name a GGUF repository")
    heads = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}
    out = gguf.GGUFWriter(target, "llama")
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(heads["attn_q"])
    out.add_head_count_kv(heads["attn_k"])
    out.add_rope_freq_base(config["rope_theta"])
    out.add_rope_dimension_count(config["hidden_size"] // heads["attn_q"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    add_tokenizer(out, json.loads(tokenizer_file.read_bytes()), config)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    quantized = gguf.GGMLQuantizationType.Q8_0
    for source, values in tensors(weights):
        name = names.get_name(source, try_suffixes=(".weight",))
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring rows of a head, where transformers pairs its two halves.
            values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        if values.ndim == 1:
            out.add_tensor(name, values)
        else:
            out.add_tensor(name, gguf.quantize(values, quantized), raw_dtype=quantized)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()
