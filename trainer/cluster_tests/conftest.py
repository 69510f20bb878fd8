import os
import tempfile
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def cluster():
    """The address of a real Ray on this machine, which is told that it has two GPUs."""
    if Path("/proc/net/route").read_text().splitlines()[1:]:
        pytest.exit("Start these tests with cluster_tests/run.sh, which cuts Ray off from the network.", 1)
    with tempfile.TemporaryDirectory(prefix="ray") as scratch, pytest.MonkeyPatch.context() as patch:
        environment = {
            "HOME": scratch,
            "PYTHONPATH": os.pathsep.join([str(HERE), str(HERE.parent)]),
            "OMP_NUM_THREADS": "1",
            "HF_HUB_OFFLINE": "1",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_enable_worker_prestart": "0",
            "RAY_DEDUP_LOGS": "0",
            "RAY_worker_niceness": "0",
            "VERL_USE_EXTERNAL_MODULES": "stand_ins",
        }
        for name, value in environment.items():
            patch.setenv(name, value)
        import ray
        import ray._private.node

        # Ray starts its dashboard's process even when told not to, and that asks cloud metadata addresses.
        patch.setattr(ray._private.node.Node, "start_api_server", lambda *_, **__: None)
        started = ray.init(
            num_cpus=32, num_gpus=2, include_dashboard=False, object_store_memory=2**28, _temp_dir=scratch
        )
        yield started.address_info["address"]
        ray.shutdown()
