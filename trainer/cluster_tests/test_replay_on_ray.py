import subprocess

import psutil
import pytest

from dumps import LIMIT, files_of, replay_command, write_dumps

STEPS = 8
# Ray is told of GPUs that are not there, so bf16 would be the default. The capacity makes every parcel thin.
FLAGS = ["--precision", "fp32", "--capacity", 300, *LIMIT]


@pytest.fixture(scope="module")
def dumps(tmp_path_factory):
    return write_dumps(tmp_path_factory.mktemp("dumps"), STEPS, prompts=6)


def run_until(command, line_start):
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    said = []
    for line in process.stderr:
        said.append(line)
        if line.startswith(line_start):
            return process
    pytest.fail("".join(said))


def scorers():
    """Ray's workers descend from this process, which started the cluster."""
    ours = psutil.Process().children(recursive=True)
    return [one for one in ours if one.status() != "zombie" and "ray::ScorerActor" in " ".join(one.cmdline())]


def test_two_workers_equal_one_process_even_when_one_of_them_is_killed(cluster, dumps, tmp_path):
    alone = run_until(replay_command(dumps, tmp_path / "alone", *FLAGS), "Step 3:")
    alone.kill()
    alone.communicate()
    again = subprocess.run(replay_command(dumps, tmp_path / "alone", *FLAGS), capture_output=True, text=True)
    assert (again.returncode, "going on after step" in again.stderr) == (0, True), again.stderr

    on_ray = run_until(replay_command(dumps, tmp_path / "on-ray", *FLAGS, "--ray", cluster), "Step 3:")
    victim, _survivor = scorers()
    victim.kill()
    said = on_ray.communicate(timeout=300)[1]
    assert (on_ray.returncode, "was lost, and its traces will be scored again" in said) == (0, True), said

    files = files_of(tmp_path / "on-ray")
    assert len(files) == STEPS + 2
    assert files == files_of(tmp_path / "alone")
