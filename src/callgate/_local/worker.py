"""The process that holds the model: llama.cpp's server, for as long as stdin stays open.

It is run by path and imports nothing of callgate, so that it starts quickly. It reads its settings
as one line of JSON, which keeps the key out of the process list, and prints its address.
"""

import json
import os
import sys


def main() -> None:
    settings = json.loads(sys.stdin.readline())

    import xllamacpp  # type: ignore[import-untyped]

    params = xllamacpp.CommonParams()
    params.model.path = settings["model"]
    params.api_keys = [settings["key"]]
    params.slot_save_path = settings["prefixes"]
    params.n_ctx = settings["context_tokens"]
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = settings["threads"]
    params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE  # mmap doubles the memory
    if len(xllamacpp.get_device_info()) == 1:  # a CPU reads a prompt faster without it
        params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    # Keeps earlier conversations in memory, so that their next turn does not read them again.
    params.cache_ram_mib = 1024
    params.slot_prompt_similarity = 0
    params.n_batch = 128  # a request can be cancelled only between batches
    params.warmup = params.ui = False
    params.enable_reasoning = 0  # thinking aloud takes minutes on a CPU
    params.verbosity = 1  # errors only
    server = xllamacpp.Server(params)
    print(server.listening_address, flush=True)
    sys.stdin.read()  # only now: on Windows, a waiting read blocks the loading of libraries
    os._exit(0)


if __name__ == "__main__":
    try:
        main()
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
