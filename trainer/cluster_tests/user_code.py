"""The tool and the reward function of the test's training."""

from verl.tools.function_tool import function_tool

from stand_ins import TOOL_OUTPUT


def compute_score(solution_str, ground_truth, **_):
    right = solution_str.endswith(f" {ground_truth}.")
    return {"score": 1.0 if right else -1.0, "acc": right}


@function_tool
def look_up(what: str) -> str:
    """Looks something up.

    Args:
        what: The thing.
    """
    return TOOL_OUTPUT
