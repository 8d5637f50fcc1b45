"""Model shapes with the cache sizes that engines printed for them."""

LLAMA = {"num_hidden_layers": 32, "num_attention_heads": 32, "num_key_value_heads": 8, "hidden_size": 4096}
QWEN = {
    "text_config": {
        "num_hidden_layers": 64,
        "full_attention_interval": 4,
        "num_attention_heads": 24,
        "num_key_value_heads": 4,
        "head_dim": 256,
        "linear_num_key_heads": 16,
        "linear_num_value_heads": 48,
        "linear_key_head_dim": 128,
        "linear_value_head_dim": 128,
        "linear_conv_kernel_dim": 4,
    }
}
DEEPSEEK = {"num_hidden_layers": 61, "num_key_value_heads": 128, "kv_lora_rank": 512, "qk_rope_head_dim": 64}
GPT_OSS = {"layer_types": ["sliding_attention", "full_attention"] * 12, "sliding_window": 128}
GPT_OSS |= {"num_key_value_heads": 8, "head_dim": 64}
GEMMA = {"layer_types": (["sliding_attention"] * 5 + ["full_attention"]) * 10, "sliding_window": 1024}
GEMMA |= {"num_key_value_heads": 16, "head_dim": 256, "num_global_key_value_heads": 4, "global_head_dim": 512}

CHECKS = [
    (LLAMA, "--context 8192", "kv_cache_mib", "1024.00"),
    (QWEN, "--context 262144", "kv_cache_mib", "16384.00"),
    (QWEN, "--context 65536 --concurrency 4", "recurrent_state_mib", "598.50"),
    (QWEN, "--context 262144 --kv-dtype q4_0", "kv_cache_mib", "4608.00"),
    (DEEPSEEK, "--context 32768 --kv-dtype q8_0 --engine ik_llama.cpp", "kv_cache_mib", "1166.62"),
    (GPT_OSS, "--context 131072 --engine llama.cpp --ubatch 512", "kv_cache_mib", "3090.00"),  # 3072.00 + 18.00
    (GEMMA, "--context 16384 --kv-dtype q8_0 --engine llama.cpp", "kv_cache_mib", "1317.50"),  # 680.00 + 637.50
]
