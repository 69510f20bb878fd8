"""Writes test/fixtures/formats with each tool's own writer, so that the importers are tested on the real thing.

pip install torch transformers trl pyarrow inspect-ai lm-eval
python scripts/make_format_fixtures.py [torch] [slime] [parquet] [trl] [inspect] [lm-eval]

slime, verl and open-r1 need a GPU, so their files are written here by torch and pyarrow, in those tools' layouts.
"""

import json
import os
import shutil
import sys
import tempfile
from argparse import Namespace
from collections import OrderedDict
from pathlib import Path
from typing import Any

FIXTURES = Path(__file__).resolve().parent.parent / "test" / "fixtures"
OUT = FIXTURES / "formats"
SUMS = {"What is 2 + 3?": "5", "What is 4 + 4?": "8"}


def asking(question: str) -> list[dict[str, str]]:
    return [{"role": "system", "content": "Be brief."}, {"role": "user", "content": question}]


def write_torch() -> None:
    import numpy
    import torch

    grid = torch.arange(12, dtype=torch.float32).reshape(3, 4)
    odd = torch.tensor([1.5, -0.25, 2.0**-20, float("inf")])
    layer = torch.nn.Linear(2, 1)
    layer.load_state_dict({"weight": torch.tensor([[1.0, 2.0]]), "bias": torch.tensor([3.0])})
    value = {
        "views": OrderedDict(whole=grid, turned=grid.t(), corner=grid[1:, 2:], spread=grid[0, :2].expand(2, 2)),
        "types": [odd.double(), odd.half(), odd.bfloat16(), torch.nn.Parameter(odd)],
        "ids": torch.tensor([2**24 + 1, -100, 2**40]),
        "plain": (None, True, -5, -(2**40), 2**70, 0.5, "é 🎉", b"\x00\xff", {7}, numpy.float32(0.25), numpy.int64(-3)),
        "__proto__": {"polluted": True},
        "state": layer.state_dict(),
        "module": layer,
        "args": Namespace(rate=0.1),
    }
    torch.save(value, OUT / "values.pt")
    torch.save(value, OUT / "values-protocol-5.pt", pickle_protocol=5)
    # The old layout would keep the module's source, and the path that it was installed at.
    del value["module"]
    torch.save(value, OUT / "values-legacy.pt", _use_new_zipfile_serialization=False)


def write_slime() -> None:
    import numpy
    import torch

    samples = [
        {
            "group_index": index // 2,
            "index": index,
            "prompt": "<|turn|>user\nWhat is 2 + 3?",
            "tokens": torch.tensor([2, 7, 9, 2**24 + 1]) if index else [2, 7, 9, 2**24 + 1],
            "response": f"It is {4 + index}",
            "response_length": 2,
            "label": "5",
            "reward": {"score": numpy.float64(1 if index == 1 else -1), "acc": index == 1, "pred": str(4 + index)},
            "loss_mask": [1, 0] if index == 0 else None,
            "status": "truncated" if index == 3 else "completed",
            "metadata": {},
        }
        for index in range(4)
    ]
    torch.save({"rollout_id": 7, "samples": samples}, OUT / "slime.pt")


def write_parquet() -> None:
    import pyarrow
    import pyarrow.parquet

    verl = [
        {"prompt": asking(question), "reward_model": {"ground_truth": answer}, "responses": [answer, "7"], "id": 2**60}
        for question, answer in SUMS.items()
    ]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(verl), OUT / "verl.parquet", row_group_size=1)
    open_r1 = [
        {
            "problem": question,
            "solution": "The reference.",
            "answer": answer,
            "generations": [f"<think>Add.</think>{answer}", "<think>Add and"],
            "finish_reasons": ["stop", "length"],
            "correctness_math_verify": [True, False],
            "messages": [{"role": "user", "content": question}, {"role": "assistant", "content": answer}],
        }
        for question, answer in SUMS.items()
    ]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(open_r1), OUT / "open-r1.parquet", compression="zstd")


def write_trl() -> None:
    from datasets import Dataset
    from transformers import PreTrainedTokenizerFast
    from trl import GRPOConfig, GRPOTrainer

    def length_reward(completions: list[Any], **_: Any) -> list[float]:
        return [len(str(completion)) % 7 / 7 for completion in completions]

    def parity(completion_ids: list[list[int]], log_extra: Any, **_: Any) -> list[float | None]:
        log_extra("first_id", [float(ids[0]) for ids in completion_ids])
        log_extra("note", ["no reward"] * len(completion_ids))
        return [None if ids[0] % 3 == 0 else float(ids[-1] % 2) for ids in completion_ids]

    # One run on conversations, and one on plain prompts with weights.
    for name, weights in {"trl": None, "trl-weighted": [2.0, 0.25]}.items():
        config = GRPOConfig(
            output_dir=name,
            max_steps=2,
            per_device_train_batch_size=8,
            num_generations=4,
            max_completion_length=8,
            reward_weights=weights,
            log_completions=True,
            logging_steps=1,
            save_strategy="no",
            report_to="none",
            use_cpu=True,
            bf16=False,
        )
        prompts = Dataset.from_list([{"prompt": question if weights else asking(question)} for question in SUMS])
        model = str(FIXTURES / "checkpoints" / "qwen2")
        tokenizer = PreTrainedTokenizerFast.from_pretrained(model, pad_token="<|end|>", padding_side="left")
        GRPOTrainer(model, [length_reward, parity], config, prompts, processing_class=tokenizer).train()
        shutil.copytree(f"{name}/completions", OUT / name / "completions", dirs_exist_ok=True)


def write_inspect() -> None:
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.log import write_eval_log
    from inspect_ai.model import ContentReasoning, ContentText, ModelOutput, ModelUsage, get_model
    from inspect_ai.scorer import match
    from inspect_ai.solver import generate, system_message

    def output(index: int) -> Any:
        content = [ContentReasoning(reasoning="I add them. " * 12), ContentText(text="It is 5")]
        result = ModelOutput.from_content("mockllm", content, stop_reason="max_tokens" if index == 3 else "stop")
        # Without this, the mock downloads a tokenizer to count with.
        result.usage = ModelUsage()
        return result

    samples = [Sample(input=question, target=answer, id=f"sum-{answer}") for question, answer in SUMS.items()]
    task = Task(samples, solver=[system_message("Be brief."), generate()], scorer=match(), epochs=2, name="sums")
    model = get_model("mockllm/model", custom_outputs=map(output, range(4)))
    [log] = eval(task, model=model, log_dir="logs", max_samples=1, display="none")
    # Nothing of this machine goes into the fixture.
    log.eval.task_file, log.eval.revision, log.eval.model_args = None, None, {}
    for name in ["inspect.eval", "inspect.json"]:
        write_eval_log(log, name)
        shutil.copy(name, OUT)


def write_lm_eval() -> None:
    import lm_eval
    from lm_eval.api.model import LM
    from lm_eval.loggers import EvaluationTracker

    class Five(LM):  # type: ignore[misc]
        loglikelihood = loglikelihood_rolling = None

        def generate_until(self, requests: list[Any]) -> list[str]:
            return ["Not 8. The answer is 5"] * len(requests)

    def taking(name: str, pattern: str) -> dict[str, Any]:
        return {"name": name, "filter": [{"function": "regex", "regex_pattern": pattern}, {"function": "take_first"}]}

    Path("sums.jsonl").write_text("".join(json.dumps({"question": q, "answer": a}) + "\n" for q, a in SUMS.items()))
    task = {
        "task": "sums",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": "sums.jsonl"}},
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": "Question: {{question}}\nAnswer:",
        "doc_to_target": "{{answer}}",
        "filter_list": [taking("strict-match", r"answer is (\d+)"), taking("first-number", r"(\d+)")],
        "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
    }
    tracker = EvaluationTracker(output_path="results.json")
    results = lm_eval.simple_evaluate(Five(), tasks=[task], evaluation_tracker=tracker, bootstrap_iters=0)
    samples = results.pop("samples")
    tracker.save_results_aggregated(results, samples)
    tracker.save_results_samples("sums", samples["sums"])
    shutil.copy(next(Path().glob("samples_sums_*.jsonl")), OUT / "samples_sums.jsonl")


WRITERS = {
    "torch": write_torch,
    "slime": write_slime,
    "parquet": write_parquet,
    "trl": write_trl,
    "inspect": write_inspect,
    "lm-eval": write_lm_eval,
}

if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in sys.argv[1:] or WRITERS:
            WRITERS[name]()
