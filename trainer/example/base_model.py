"""Makes the starting model: a small Llama that imitates worked answers with slips in them.

python trainer/example/base_model.py media/comparison/tiny-adder
"""

import random
import sys
from pathlib import Path

import torch
from datasets import Dataset
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast, Trainer, TrainingArguments, set_seed

from padding import sometimes_padded
from task import PRETRAINING, prompt_of, worked_answer

END = "<|end|>"
STEPS, BATCH = 1200, 32


def make_base_model(folder: Path, pads: bool = False) -> None:
    set_seed(0)
    chance = random.Random(0)
    texts = []
    for problem in chance.choices(PRETRAINING, k=STEPS * BATCH):
        answer = worked_answer(problem, chance)
        texts.append(prompt_of(problem) + (sometimes_padded(answer, chance) if pads else answer))

    words = Tokenizer(models.BPE())
    words.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    words.decoder = decoders.ByteLevel()
    words.train_from_iterator(texts, trainers.BpeTrainer(special_tokens=[END], show_progress=False))
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, eos_token=END, pad_token=END)

    encoded = [encoding.ids for encoding in words.encode_batch([text + END for text in texts])]
    width = max(map(len, encoded))
    dataset = Dataset.from_dict(
        {
            "input_ids": [ids + [tokenizer.eos_token_id] * (width - len(ids)) for ids in encoded],
            "labels": [ids + [-100] * (width - len(ids)) for ids in encoded],
        }
    )
    config = AutoConfig.for_model(
        "llama",
        vocab_size=words.get_vocab_size(),
        hidden_size=64,
        intermediate_size=192,
        num_hidden_layers=3,
        num_attention_heads=4,
        max_position_embeddings=128,
        initializer_range=0.06,
        bos_token_id=None,
        eos_token_id=tokenizer.eos_token_id,
    )
    arguments = TrainingArguments(
        str(folder),
        max_steps=STEPS,
        per_device_train_batch_size=BATCH,
        learning_rate=5e-3,
        warmup_steps=100,
        weight_decay=0.05,
        logging_steps=250,
        save_strategy="no",
        disable_tqdm=True,
        use_cpu=True,
    )
    trainer = Trainer(AutoModelForCausalLM.from_config(config), arguments, train_dataset=dataset)
    trainer.train()
    trainer.save_model()
    tokenizer.save_pretrained(folder)


if __name__ == "__main__":
    torch.set_num_threads(1)
    make_base_model(Path(sys.argv[1]))
