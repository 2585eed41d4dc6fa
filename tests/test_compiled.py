import os
import subprocess
import sys


def test_each_model_of_processor_has_its_own_cache(tmp_path):
    (tmp_path / "kernel.py").write_text("from hypertaxa.compiled import compiled\n@compiled\ndef f(): return 1\nf()")
    for processor in {}, {"NUMBA_CPU_NAME": "generic"}:
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | processor
        subprocess.run([sys.executable, tmp_path / "kernel.py"], env=environment, check=True)
    assert [len(list(folder.rglob("*.nbc"))) for folder in (tmp_path / "cache").iterdir()] == [1, 1]
