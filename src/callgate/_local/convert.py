"""Turns SmolLM's safetensors into a quantised GGUF file, without torch."""

import json
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from callgate import ModelError
from callgate._local import download

_DTYPES = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
_Q = gguf.GGMLQuantizationType
_PRE_TOKENIZERS = {("llama", 49152): "smollm", ("smollm3", 128256): "smaug-bpe"}


def pre_tokenizer(config: Mapping[str, Any]) -> str:
    """Another family splits words differently, and would give fluent nonsense."""
    if found := _PRE_TOKENIZERS.get((config.get("model_type", ""), config.get("vocab_size", 0))):
        return found
    raise ModelError(
        "Only SmolLM2 and SmolLM3 repositories can be converted. "
        "For any other model, name a GGUF file: local:OWNER/REPO/FILE.gguf."
    )


def convert(files: Mapping[str, Path], shards: Iterable[Path], target: Path) -> None:
    """Write `target` from a repository's files. A shard is converted while the next is fetched."""
    config = json.loads(files["config.json"].read_bytes())
    writer = gguf.GGUFWriter(target, config["model_type"])
    _add_shape(writer, config)
    _add_tokenizer(writer, files, config)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}

    def quantised(source: str, stored: NDArray[Any]) -> tuple[str, NDArray[Any], Any]:
        weights = _floats(stored)
        if count := heads.get(source.split(".")[-2]):
            weights = _interleave(weights, count)
        name = names.get_name(source, try_suffixes=(".weight",)) or source
        form = _Q.F32 if weights.ndim == 1 else _Q.Q4_0 if name.startswith("blk.") else _Q.Q8_0
        return name, gguf.quantize(weights, form), form

    pool = ThreadPoolExecutor(1)
    try:
        jobs = [pool.submit(quantised, *tensor) for shard in shards for tensor in _tensors(shard)]
        for job in download.progress(jobs, desc="Converting", unit="tensor"):
            name, weights, form = job.result()
            writer.add_tensor(name, weights, raw_dtype=form)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        pool.shutdown(cancel_futures=True)
        writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: Mapping[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _add_tokenizer(
    writer: gguf.GGUFWriter, files: Mapping[str, Path], config: Mapping[str, Any]
) -> None:
    tokenizer = json.loads(files["tokenizer.json"].read_bytes())
    tokens = {number: text for text, number in tokenizer["model"]["vocab"].items()}
    kinds = dict.fromkeys(tokens, gguf.TokenType.NORMAL)
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = added["content"]
        kinds[added["id"]] = (
            gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        )
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer(config))
    writer.add_token_list([tokens[number] for number in sorted(tokens)])
    writer.add_token_types([kinds[number] for number in sorted(tokens)])
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    if "chat_template.jinja" in files:
        writer.add_chat_template(files["chat_template.jinja"].read_text(encoding="utf-8"))
    elif template := json.loads(files["tokenizer_config.json"].read_bytes()).get("chat_template"):
        writer.add_chat_template(template)


def _tensors(path: Path) -> Iterator[tuple[str, NDArray[Any]]]:
    """Read the format by hand: the safetensors package has no bfloat16 for numpy."""
    data = np.memmap(path, mode="r")
    start = 8 + int(data[:8].view("<u8")[0])
    for name, entry in json.loads(data[8:start].tobytes()).items():
        if name != "__metadata__":
            first, last = entry["data_offsets"]
            stored = data[start + first : start + last].view(_DTYPES[entry["dtype"]])
            yield name, stored.reshape(entry["shape"])


def _floats(stored: NDArray[Any]) -> NDArray[np.float32]:
    if stored.dtype == np.uint16:  # a bfloat16 is the upper half of a float32
        return (np.asarray(stored, dtype=np.uint32) << 16).view(np.float32)
    return np.asarray(stored, dtype=np.float32)


def _interleave(weights: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """RoPE pairs a head's two halves in transformers, and neighbouring rows in llama.cpp."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
