"""Every sentence of an answer, once, and how figures are rounded in them. The site's scripts read the same table."""

import math
from collections import Counter

from inference_index.perf.inputs import Machine, OffloadPlan, Setup
from inference_index.perf.speed import SpeedRange
from inference_index.units import number, plural

MESSAGES = {
    # The question
    "setup": "{weights} on {machine}, with {context} of context{streams}{cache}.",
    "setup.streams": " for each of {streams} streams",
    "setup.cache": " and the KV cache in {cache}",
    "machine.ram": "{device} with {ram} GiB of RAM",
    "weights.own": "Your weights",
    # The verdict
    "verdict.offload": "no, not without offload",
    "verdict.as_split": "{verdict}, as split",
    "verdict.queue": "{verdict}, but some users wait",
    "verdict.run": "{verdict}, as a run on this device shows",
    "verdict.disagree": "{verdict}, as runs on this device disagree",
    "verdict.cache": "no with the KV cache in {cache}; {verdict} with {lighter}",
    "memory": "It needs {least} to {most} GiB of the {capacity} GiB that can be used{desktop}.",
    "memory.desktop": ", counting a light desktop",
    "memory.short": "It needs at least {least} GiB{desktop}, and {capacity} GiB can be used.",
    "memory.tight": "It should start if little else uses that memory.",
    "memory.context": "The largest context is {context}.",
    "memory.held": "The KV cache holds {held} at once, and users beyond that would wait.",
    "memory.queue": "The KV cache holds {held} at once, so {waiting} must wait their turn.",
    "memory.ram_short": "Offload would take {needed} GiB of RAM, and you have {ram}.",
    "memory.split_short": "That split takes {needed} GiB of RAM with the system's part, and you have {ram}.",
    "offload": "It runs with {what} in {ram} GiB of RAM, {bandwidth}.",
    "offload.near_miss": "It may just start with {what} in {ram} GiB of RAM, {bandwidth}.",
    "offload.bandwidth": "at {bandwidth} GB/s",
    "offload.usual_bandwidth": "taken to give {bandwidth} GB/s",
    "offload.layers": "{count} of {layers} layers",
    "offload.experts": "the experts of {count} of {layers} layers",
    "offload.all_experts": "all experts",
    "unknown.size": "The weights' size is unknown; give --precision or --weights-gb.",
    "unknown.cache": "The KV cache cannot be computed: {reason}. Try --config with the model's config.json.",
    # The speed
    "speed": "{basis} for {engine}: generation at {decode}{each}.",
    "speed.each": " for each stream",
    "speed.prefill": "Prompt processing at {prefill}, so a full prompt's first token comes after {wait}.",
    "speed.each_user": " for each user",
    "speed.served": "The first token comes after {wait}, and all users together get {total}.",
    "speed.lengths": "That is with a prompt of {prompt} tokens and a reply of {reply}.",
    "speed.closed_loop": "That is with prompts of {prompt} tokens and replies of {reply}, and each user asking again"
    " at once.",
    "cost": "At {rent} it costs {hour} an hour, or ≈ {million} for a million output tokens.",
    "cost.quoted": "the median on-demand rent of {date}",
    "cost.own": "your rent",
    "speed.diffusion": "No speed is predicted for a diffusion model, which makes many tokens in one pass.",
    "speed.no_bandwidth": "For a speed, give the device's memory bandwidth with --bandwidth.",
    "speed.no_shape": "For a speed, give the model's config.json with --config.",
    "support.device": "on {device}",
    "support.model": "of this model",
    "support.engine": "with {engine} on {backend}",
    "support.family": "on {family} devices",
    # What stops a server from starting
    "obstacle.context": "That is past the model's limit of {limit} tokens with {engine}.",
    "obstacle.architecture": "{engine}'s stock build does not run on {architecture} GPUs.",
    "obstacle.cpu": "{engine}'s stock build needs a GPU.",
    "obstacle.makers": "{engine} cannot use cards of two makers together.",
    "obstacle.lacks": "{engine} has no {what} kernels for {architecture} GPUs.",
    "obstacle.cache_type": "{engine} has no {cache} KV cache. Its types are {types}.",
    "obstacle.cache_pair": "{engine} takes one KV cache type for both keys and values.",
    "obstacle.latent_pair": "This model's latent attention needs one KV cache type for both keys and values.",
    "obstacle.head_size": "This model's head size of {size} does not divide into the blocks of a {cache} KV cache.",
    "obstacle.streams": "{engine} serves at most {most} streams at once.",
    "obstacle.heads": "Tensor parallelism cannot share the model's {heads} attention heads among {count} devices.",
    "obstacle.tensor": "{engine} cannot split this model by tensors.",
    # Why there is no command, for a setup that would run
    "command.engine": "No command is given for {engine}. Load {weights} with the context and KV cache above.",
    "command.machines": "These are separate machines, so no one command starts it. The speed leaves out their link.",
    "command.ollama": "Ollama has no known tag for these weights. It needs a GGUF file in one part.",
    # Notes
    "note.coarse": "{precision} is below four bits, which costs noticeable quality.",
    "note.coarse_chosen": "{precision} is below four bits, which costs noticeable quality; {usual} does not fit here.",
    "note.fills_ram": "This leaves next to no RAM for other programs. Close them, or it will read from the disk.",
    "note.gpu_share": "The GPU must be allowed most of the memory. On Linux, boot with amdgpu.gttsize={mib} or more.",
    "note.out_of_memory": "A like run ran out of memory at {context} tokens: {recipe}.",
    "note.heavier_out_of_memory": "A run whose KV cache may have been heavier ran out of memory at {context} tokens:"
    " {recipe}.",
    "note.outlier": "A run here reports {decode} tok/s. It is far from the prediction, and nobody has confirmed it.",
    "note.placeholder": "PATH/TO/ marks a placeholder, as no repository of these weights is known. Put yours there.",
    "note.unchecked": "The repository is unchecked: it may lack this file. --fetch reads its list.",
    "note.server_card": "This is a server card: it needs forced air, and current drivers drop the older ones.",
    "note.draft": "The speed leaves out speculative decoding, whose gain depends on the text.",
    "note.draft_flags": "The memory counts the draft model. Add {engine}'s flags for it to the command.",
    "note.vulkan": "Cards of two makers need a Vulkan build of {engine}.",
    "note.slow_cache": "Stock CUDA builds run a {cache} KV cache slowly. They are fast with f16, q8_0 or q4_0.",
    "note.even_split": "{engine} gives each card an equal part, so the smallest card sets the limit.",
    "note.pipeline": "The attention heads do not divide among {count} cards, so they take turns and add no speed.",
    "note.tensor": "llama.cpp's tensor split is experimental, and refuses some architectures.",
    "note.prompt_cache": "llama-server keeps up to 8 GiB of old prompts in RAM besides. With --ram-gb, it is limited.",
    "note.ollama": "Stop any Ollama that is running, start the first line, and run the second in another terminal.",
    "note.mlx_batching": "mlx_lm.server serves one request at a time when its KV cache is quantised.",
    "note.bitsandbytes": "vLLM needs its plugin vllm-bnb-plugin for this.",
    # Suggestions
    "change.cache": "Keep the KV cache in {cache}",
    "change.context": "Shorten the context to {context} tokens",
    "change.streams": "Serve one stream",
    "change.draft": "Drop the draft model",
    "change.ubatch": "Use the usual micro-batch",
    "change.desktop": "Keep the desktop off this card",
    "change.engine": "Run it with {engine}",
    "change.weights": "Take {precision} weights ({size} GB)",
    "change.weights_and_cache": "Take {precision} weights ({size} GB), and the KV cache in {cache}",
    "change.allows": "{change}, for {precision} weights",
    "change.second_card": "Add a second card",
    "change.devices": "Use {count} of these cards",
    "change.limit": "Raise the GPU's memory limit: sudo sysctl iogpu.wired_limit_mb={limit}",
    "change.plain": "Decode without speculation",
    # Faster
    "phase.decode": "generation",
    "phase.prefill": "prompt processing",
    "faster": "{change}: {phase} at {rate}, {gain} × as fast.",
    "change.speculation": "Speculate with {method}",
    "change.larger_ubatch": "Use a micro-batch of {ubatch}",
    "change.backend": "Use a {backend} build of llama.cpp",
    "change.tensor": "Split the cards by tensor",
    "change.offload": "Keep no more in RAM than must be",
    "cost.memory": "It takes {extra} GiB more.",
    "cost.tight": "It takes {extra} GiB more, which is tight.",
    "cost.offload": "It keeps {what} in RAM.",
    "cost.full": "That leaves next to nothing free on the card.",
    "cost.slower": "It slows {phase} by {loss}%.",
    "cost.weights": "{precision} weights cost a little quality.",
    "cost.cache": "A KV cache in {cache} costs a little quality.",
    "memory.context_untuned": "The largest context is {context}, without -ub.",
    "note.backend": "Use a {backend} build of llama.cpp. Runs on this device favour it over {usual}.",
    # Speculation
    "method.mtp": "MTP",
    "method.draft": "a draft model",
    "method.dflash": "DFlash",
    "speed.speculation": "Generation is with {method}, which gives ≈ {value} × ({low}–{high}) and takes {extra} GiB."
    " Code gains more than prose.",
    "speed.plain": "Without it, generation is at {decode}.",
    "note.unsupported_engine": "No way is known to use {method} with {engine}, so this is the plain speed.",
    "note.unsupported_model": "No way is known to use {method} for {model} with {engine}, so this is the plain speed.",
    "note.head_weights": "The weights must hold the MTP head, as those of {repository} do.",
    "note.head_inside": "The MTP head is in the maker's checkpoint, and a quantised copy may lack it.",
    "note.may_lose": "It may lose here: {reasons}.",
    "risk.experts in RAM": "each drafted token wakes more of the experts in RAM",
    "risk.moe": "each drafted token wakes more experts",
    "risk.metal": "Metal checks a few tokens slowly",
    "risk.small model": "a small model's step is short beside the drafting",
    "risk.streams": "several streams already keep the device busy",
    "risk.long context": "its drafts get worse in a long context",
    "risk.separate draft": "a separate draft model is often wrong on prose",
    # Diagnosis
    "diagnosis.predicted": "{phase} at {rate} tok/s{at} is {verdict}: ≈ {expected} is predicted, and {low}–{high} is"
    " normal.",
    "diagnosis.measured": "{phase} at {rate} tok/s{at} is {verdict}: others measured {expected}, and {low}–{high} is"
    " normal.",
    "diagnosis.at": " with {context} filled",
    "diagnosis.engine": "That is for a recent {engine} ({backend}).",
    "diagnosis.offload": "It counts {what} in RAM.",
    "diagnosis.needs_offload": "The model does not fit the GPU, so it counts {what} in RAM.",
    "diagnosis.command": "This command keeps on the card all that fits there:",
    "diagnosis.plain": "No speculation can be predicted here, so it counts none.",
    "diagnosis.precision": "If your weights are others, give --precision.",
    "diagnosis.context": "For a narrower range, give the tokens that were filled with --context.",
    "diagnosis.causes_slow": "Likely causes",
    "diagnosis.causes_normal": "It is at the low end. What may hold it back",
    "diagnosis.causes_fast": "What may explain it",
    "diagnosis.partly": "Nothing that we know of explains all of it.",
    "diagnosis.unexplained": "Nothing that we know of explains it. Check the device, the model and the precision.",
    "error.no_figure": "Give a log, or your speed with --decode or --prefill.",
    "error.no_expectation": "No speed is measured or predicted for this setup. `index fit` says what is missing.",
    "cause.offload.text": "Part of the model may have spilled into RAM.",
    "cause.offload.more.text": "The model does not fit the GPU, so it spills into RAM, perhaps more than it must.",
    "cause.offload.split.text": "Part of the model is in RAM, and perhaps more than the split says or needs.",
    "cause.offload.logged.text": "The log shows {what} in RAM.",
    "cause.offload.check": "Look for `offloaded N/M layers` in the log, and for a full card in nvidia-smi or its like."
    " On Windows, shared GPU memory should stay near zero.",
    "cause.offload.check.Ollama": "`ollama ps` shows the CPU's share, and the context that it makes room for.",
    "cause.offload.change": "Close what else uses the card, or shorten the context.",
    "cause.offload.change.Ollama": "Close what else uses the card, lower OLLAMA_CONTEXT_LENGTH and OLLAMA_NUM_PARALLEL,"
    " and set OLLAMA_FLASH_ATTENTION=1.",
    "cause.offload.less.text": "Less of the model may be in RAM than the estimate counts.",
    "cause.offload.less.change": "Give the split with --n-cpu-moe or --gpu-layers.",
    "cause.swap.text": "The model leaves too little memory, so part of it may be read from disk.",
    "cause.swap.check": "Watch the memory pressure and the disk while it generates.",
    "cause.swap.change": "Close other programs, shorten the context, or take smaller weights.",
    "cause.no-gpu.text": "The GPU may not be in use: this is about what a processor gives.",
    "cause.no-gpu.logged.text": "The log shows that no layer is on the GPU.",
    "cause.no-gpu.check": "The log should name the GPU as it starts, and the GPU should be busy while it generates.",
    "cause.no-gpu.check.Ollama": "`ollama ps` says `100% CPU`, and the server's log says why it found no GPU.",
    "cause.no-gpu.change": "Install a build for your GPU and its driver, and pass -ngl 99.",
    "cause.no-gpu.change.Ollama": "Update the driver and restart Ollama. A container needs the GPU passed in.",
    "cause.old-build.text": "The engine may be an old build.",
    "cause.old-build.logged.text": "Build {build} is old. The range is for build {newest}.",
    "cause.old-build.check": "`llama-server --version`, or your program's own, gives the build.",
    "cause.old-build.check.Ollama": "`ollama -v` gives the version.",
    "cause.old-build.change": "Update to the newest release.",
    "cause.backend.text": "It may run on a weaker backend than {backend}, or on a slow driver for it.",
    "cause.backend.logged.text": "{backend} may be the weaker backend for this model, or its driver a slow one.",
    "cause.backend.check": "The log names the backend and the driver as it starts.",
    "cause.backend.change": "Run llama-bench on a {backend} and on a {other} build, and keep the faster.",
    "cause.context.text": "The context may be filled far deeper than this answer takes.",
    "cause.context.check": "See whether a new, short chat is faster.",
    "cause.context.change": "Start a new chat or trim the old one. Give --context to judge the deep one.",
    "cause.prompt.text": "The prompt may have been too short to show its speed.",
    "cause.prompt.check": "A prompt under 200 tokens mostly times the start.",
    "cause.prompt.change": "Time a prompt of 2,000 tokens or more.",
    "cause.flash.text": "The log shows flash attention off, which costs more as the context fills.",
    "cause.flash.check": "Run it again with flash attention on.",
    "cause.flash.change": "Pass -fa on.",
    "cause.shallow.text": "The context may have been far from full.",
    "cause.shallow.check": "Count the tokens of the prompt and the chat so far.",
    "cause.shallow.change": "Give that count with --input-tokens.",
    "cause.ubatch.text": "The micro-batch may be too small.",
    "cause.ubatch.logged.text": "The micro-batch is only {ubatch}.",
    "cause.ubatch.large.text": "A micro-batch of {ubatch} may not suit this backend, or -b may cap it.",
    "cause.ubatch.large.change": "Compare them with `llama-bench -ub 512,1024,2048`, and keep the fastest.",
    "cause.ubatch.check": "Look for n_ubatch in the log. A smaller n_batch caps it.",
    "cause.ubatch.change": "Pass -ub 512 or more, and -b at least as large.",
    "cause.ubatch.change.Ollama": "Set num_batch to 512 or more.",
    "cause.power.text": "A power limit or heat may hold the clocks down.",
    "cause.power.logged.text": "The power limit is {watts} W, and the card is made for {stock} W.",
    "cause.power.check": "Watch the clocks, the power and the temperature under load, as with `nvidia-smi dmon`.",
    "cause.power.change": "Raise the limit, plug a laptop in, and choose the performance mode.",
    "cause.ram.text": "The RAM may be slower than this answer takes, or the threads too few or too many.",
    "cause.ram.check": "See that every channel has a module, and that they run at their rated speed.",
    "cause.ram.change": "Turn on XMP or EXPO, and use one thread for each physical core. --ram-bandwidth states yours.",
    "cause.fast-ram.text": "The RAM may be faster than this answer takes.",
    "cause.fast-ram.check": "Look up its kind and its channels.",
    "cause.fast-ram.change": "Give it with --ram-bandwidth.",
    "cause.cache-hit.text": "Was the prompt cached? Cached tokens are counted, but cost no time.",
    "cause.cache-hit.logged.text": "The log shows that the prompt was cached.",
    "cause.cache-hit.check": "Compare the prompt's length with the tokens that the log says were evaluated.",
    "cause.cache-hit.change": "Time a prompt that the server has not seen.",
    "cause.speculation.text": "Was speculative decoding on, or is this the total of several streams?",
    "cause.speculation.logged.text": "The log shows speculative decoding.",
    "cause.speculation.check": "Look for a draft model, MTP or an acceptance rate in the log.",
    "cause.speculation.change": "Give --speculation to judge it as such, or give one stream's speed.",
    # Evidence, the strongest first
    "evidence.filled": "Filled this context",
    "evidence.failed": "Failed",
    "evidence.reported": "Reported to run, with no speeds",
    "evidence.disputed": "Reached this context, but is disputed",
    "evidence.configured": "Only configured for it",
    "evidence.smaller": "A smaller or unstated context",
    # Recommendations
    "models": "{machine} runs {count} with {context} of context{streams}.",
    "devices": "{weights} runs on {count} with {context} of context{streams}.",
    "nothing": "Nothing meets that. Try a shorter --context, a lower --min-speed, or a larger --budget or --ram-gb.",
    "purchases": "${budget} buys {count} of {speed} tok/s or more with {context} of context{streams}.",
    "order.models": "The best comes first: by Epoch AI's Capabilities Index, less what its quant costs. A score with ≈"
    " is estimated from another source, and counts for a few points less. It is a general score, whatever the task.",
    "order.purchases": "The setups that run the best model come first, each from the fastest.",
    "order.speed": "Devices that hold the whole model come first, then those that need offload, each from the fastest.",
    "order.value": "Devices that hold the whole model come first, then those that need offload, each by speed for the"
    " price.",
    "group.on_device": "All on the device",
    "group.coarse": "Only below four bits, which costs quality",
    "group.experts_in_ram": "With experts in RAM",
    "group.layers_in_ram": "With whole layers in RAM, which is slow",
    "group.usable": "The best first",
    "group.slow": "Slower than reading",
    "group.unscored": "Not scored, from the largest",
    "group.no_gguf": "No GGUF file is known",
    "role.best": "Best",
    "role.faster": "Faster",
    "role.fastest": "Faster still",
    "role.slower": "Better, but slow",
    "role.stretch": "Stretch",
    "role.rig": "Best rig",
    "role.complete": "Best complete machine",
    "role.cheapest": "Cheapest",
    "role.over_budget": "Complete, over budget",
    "why.best": "The best score of all that run here at {speed} tok/s or more.",
    "why.best_held": "The best score at {speed} tok/s or more, but for models that need offload and are slower.",
    "why.all_slow": "No scored model reaches {speed} tok/s here, and this is the fastest.",
    "why.faster": "{times} × as fast as {best}, for {points} points less.",
    "why.slower": "{points} points more than {best}, if you can wait for it.",
    "why.stretch": "{points} points more than {best}, with {what} in {ram} GiB of RAM.",
    "why.rig": "The best score for desktop cards in a computer of your own, and the cheapest of the fastest.",
    "why.complete": "The best score with nothing to build, and the cheapest of the fastest.",
    "why.cheapest": "The least that runs as good a model at {speed} tok/s or more.",
    "why.over_budget": "No complete machine within the budget will do, and this is the cheapest that does.",
    "sizing": "To serve {model} with {engine} to {load}{limits}, the cheapest of {count} is {setup}{cost}.",
    "sizing.may_miss": "It may fall short, since its range starts at {low} tok/s.",
    "sizing.surely": "The first in the list whose whole range is fast enough is {setup}{cost}.",
    "sizing.cost": ", at {hour} an hour",
    "sizing.load": "{users}, with prompts of {prompt} tokens and replies of {reply}",
    "sizing.min_speed": ", at {limit} tok/s or more each",
    "sizing.max_ttft": ", with the first token within {limit} s",
    "sizing.setup": "{devices} in {precision}",
    "sizing.replicas": "{replicas} replicas of {devices} in {precision}",
    "sizing.missed": "Nothing serves {model} with {engine} to {load}{limits}.",
    "sizing.missed.min_speed": "The limit on speed (--min-speed) fails: the nearest setup gives {decode} to a user who"
    " has it alone.",
    "sizing.missed.max_ttft": "The limit on the first token (--max-ttft) fails: the nearest setup takes {wait} for a"
    " user who has it alone.",
    "sizing.no_room": "{engine} cannot run {model} with {context} of context on up to {most} of any device that has a"
    " rent. `index fit` says why for one of them, and --rent adds a device.",
    "sizing.over_budget": "Every setup that meets the limits costs more to buy than --budget, or has no price.",
    "order.cost": "The cheapest comes first. Each device and precision is listed once, with the fewest GPUs that meet"
    " the limits. The limits are held against the middle of each range, with every user asking again at once.",
    "order.nearest": "These come nearest to the limits, with a server for each user.",
    "price.own": "your price",
    # Questions that cannot be answered
    "error.one_device": "--memory-gb, --bandwidth and --devices go with one --hardware. Write a size in the name.",
    "error.all_cards": "Several --hardware must all be cards. For the RAM, give --ram-gb and --ram-bandwidth.",
    "error.shared_ram": "Processors share the system's RAM. Name one, with all the RAM in --ram-gb.",
    "error.backend": "{backend} does not run on {device}.",
    "error.engine": "{engine} does not run on {device}.",
    "error.precision": "There is no such --precision. Use one such as Q4_K_M, FP8 or 4-bit, or give --weights-gb.",
    "error.weights": "{weights} weights do not load on {device}.",
    "error.weights_engine": "{weights} weights do not load with {engine} on {device}.",
    "error.not_served": "Only these engines can be sized: {engines}.",
    "error.lengths": "--input-tokens and --output-tokens together must fit in --context.",
    "error.no_experts": "{model} has no experts, so --n-cpu-moe moves nothing. Use --gpu-layers.",
    "error.offload": "--n-cpu-moe and --gpu-layers are for llama.cpp on a card with its own memory.",
    "error.no_bandwidth": "The device's memory bandwidth is unknown. Give it in GB/s with --bandwidth.",
    "error.unsized": "The memory that {model} needs is unknown. `index fit` says why.",
    # Fine-tuning
    "finetune.setup": "{method} of {model} on {machine}: {batch} × {sequence} tokens{rank}, checkpointing"
    " {checkpointing}, in {library}.",
    "finetune.rank": ", rank {rank}",
    "finetune.memory": "It peaks at ≈ {value} GiB ({low}–{high}). The runtime and other programs take {outside} GiB"
    " more, of {capacity} GiB.",
    "finetune.longest": "The longest sequence that fits is {longest} tokens.",
    "finetune.longest_both": "The longest sequence that fits is {surely} tokens; up to {longest} is tight.",
    "finetune.longest_tight": "Any sequence is tight, and the longest is {longest} tokens.",
    "finetune.no_sequence": "It does not fit at any sequence length.",
    "finetune.part.weights": "Base weights",
    "finetune.part.trainable": "Adapters, gradients and optimiser",
    "finetune.part.activations": "Activations",
    "finetune.part.logits": "Logits and loss",
    "finetune.part.slack": "Allocator's slack",
    "finetune.change": "{steps}: ≈ {peak} GiB, {verdict}.",
    "finetune.change.no_checkpointing": "turn gradient checkpointing on",
    "finetune.change.batch": "accumulate gradients over smaller batches (--batch {value})",
    "finetune.change.fused_loss": "use a fused loss (--fused-loss)",
    "finetune.change.library": "quantise the experts too, with Axolotl's quantize_moe_experts (--library {value})",
    "finetune.change.finetune": "train with --finetune {value}",
    "finetune.change.context": "shorten the sequences (--context {value})",
    "finetune.larger": "No setting is enough. With every saving, QLoRA needs a device with about {needed} GiB.",
    "finetune.fused_loss": "A fused or chunked loss, such as Liger's or Cut Cross-Entropy, saves ≈ {saved} GiB.",
    "finetune.experts": "The experts count at 16 bits, since {library} does not quantise them.",
    "finetune.full": "This is AdamW wholly in 16 bits, at 8 bytes a parameter. With 32-bit master weights it is 16.",
    "finetune.past_limit": "The model's own limit is {limit} tokens.",
    "finetune.devices": "This takes the layers as split over the cards. Under DDP, each card must hold all of it.",
    "finetune.untested": "The estimate is for PyTorch on a GPU card, and is untested on this kind of device.",
    "finetune.unknown": "The size, width or vocabulary of {model} is not known. Give its config.json with --config.",
    "finetune.error.only_with": "Give --finetune with {options}.",
    "finetune.error.not_with": "--finetune does not take {options}.",
}


def message(key: str, **values: object) -> str:
    return MESSAGES[key].format(**values)


def rough(value: float) -> str:
    """To two digits, which is all that a prediction is good for."""
    step = 10 ** (math.floor(math.log10(value)) - 1)
    return number(math.floor(value / step + 0.5) * step, 3)


def rate_words(rate: SpeedRange, basis: str | None) -> str:
    """`≈ 85 tok/s (70–100)` for a prediction, and `84.6 tok/s` for a measurement."""
    if basis == "predicted":
        return f"≈ {rough(rate.value)} tok/s ({rough(rate.low)}–{rough(rate.high)})"
    if rate.low == rate.high:
        return f"{number(rate.value)} tok/s"
    return f"{number(rate.value)} tok/s ({number(rate.low)}–{number(rate.high)})"


def duration_words(seconds: float) -> str:
    if seconds < 100:
        return f"{rough(seconds)} s"
    if seconds < 6000:
        return f"{rough(seconds / 60)} min"
    return f"{rough(seconds / 3600)} h"


def wait_words(seconds: float, basis: str | None) -> str:
    return duration_words(seconds) if basis == "measured" else f"≈ {duration_words(seconds)}"


def dollars(usd: float) -> str:
    """In cents, but for sums so large that they do not count, or so small that they would read as nothing."""
    if usd < 0.1:
        return f"${rough(usd)}"
    cents = math.floor(usd * 100 + 0.5)
    return f"${number(usd, 0)}" if usd >= 100 else f"${cents // 100}.{cents % 100:02}"


def machine_words(machine: Machine) -> str:
    first = machine.devices[0]
    if first.takes_system_ram and not first.name.endswith("GB"):
        return message("machine.ram", device=first.name, ram=number(first.memory_gib))
    counts = Counter(device.name for device in machine.devices)
    return " + ".join(f"{count} × {name}" if count > 1 else name for name, count in counts.items())


def weights_words(setup: Setup) -> str:
    weights = setup.weights
    words = " ".join(filter(None, (setup.model.name, weights.precision)))
    if not weights.size_gb:
        return words
    size = number(weights.size_gb, 2 if weights.size_gb < 1 else 1)
    return f"{words} (≈ {size} GB)" if weights.size_estimated else f"{words} ({size} GB)"


def streams_words(streams: int) -> str:
    return message("setup.streams", streams=streams) if streams > 1 else ""


def tokens_words(count: int) -> str:
    return plural(count, "token")


def offload_words(layers: int, plan: OffloadPlan) -> str:
    """What is kept in RAM, of a model with this many layers."""
    parts = []
    if plan.gpu_layers is not None and plan.gpu_layers < layers:
        parts.append(message("offload.layers", count=layers - plan.gpu_layers, layers=layers))
    if plan.n_cpu_moe >= layers:
        parts.append(message("offload.all_experts"))
    elif plan.n_cpu_moe:
        parts.append(message("offload.experts", count=plan.n_cpu_moe, layers=layers))
    return " and ".join(parts)
