"""Measure again, and rewrite the figures in the README and the manual.

python benchmarks/reproduce.py            # rarerank and every peer: about half an hour on two cores
python benchmarks/reproduce.py --ours     # rarerank and its nearest rivals in speed: about five minutes
"""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from publish import publish
from records import OURS, parser

# Each script, and the models that `--ours` measures again.
SCRIPTS = {
    "tables.py": [OURS, "LightGBM"],
    "speed.py": ["RareClassifier", "RankTrees", "RankSVM", "RankNet", "RankBoost", "LightGBM, undersampled"],
    "logs.py": [OURS, f"{OURS} with History"],
    "cruz2016.py": ["default"],
    "kubat1997.py": [],
}


def run(script: str, *options: str) -> None:
    subprocess.run([sys.executable, Path(__file__).with_name(script), *options], check=True)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--ours", action="store_true", help="keep the peers' recorded results")
    ours_only = arguments.parse_args().ours
    jobs = [[script, "--models", *models] if ours_only and models else [script] for script, models in SCRIPTS.items()]
    # These count the CPU time of one thread, so two can run at once. The rest are timed by the clock, and run alone.
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda job: run(*job), jobs))
    run("commands.py")
    run("history.py", "--rows", "0")
    publish()
