"""Synthetic GGUF files: real headers over tensors of zeros."""

import numpy as np
from gguf import GGUFWriter, LlamaFileType, TokenType

DENSE = {"block_count": 2, "embedding_length": 64, "attention.head_count": 4, "attention.head_count_kv": 2}


def write_gguf(path, architecture="llama", keys=DENSE, tensors=None, tokens=20_000, name="Tiny Model"):
    writer = GGUFWriter(path, architecture)
    writer.add_name(name)
    writer.add_file_type(7)  # Q8_0
    writer.add_token_list([f"t{number}" for number in range(tokens)])
    writer.add_token_types([1] * tokens)
    for key, value in keys.items():
        add = writer.add_array if isinstance(value, list) else writer.add_uint32
        add(f"{architecture}.{key}", value)
    for tensor, elements in (tensors or {"token_embd.weight": 1_000_000}).items():
        writer.add_tensor(tensor, np.zeros(elements, dtype=np.int8))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def write_runnable_gguf(path):
    """A synthetic one-layer model that llama.cpp loads. Its weights are all alike, so it says nothing."""
    width, tokens = 64, ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    writer = GGUFWriter(path, "llama")
    writer.add_file_type(LlamaFileType.MOSTLY_F16)
    writer.add_block_count(1)
    writer.add_context_length(4096)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(width)
    writer.add_head_count(1)
    writer.add_head_count_kv(1)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_types([TokenType.UNKNOWN, *[TokenType.CONTROL] * 2, *[TokenType.BYTE] * 256])
    writer.add_tensor("token_embd.weight", np.full((len(tokens), width), 0.01, np.float16))
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        writer.add_tensor(f"{name}.weight", np.ones(width, np.float32))
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        writer.add_tensor(f"blk.0.{name}.weight", np.full((width, width), 0.01, np.float16))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
