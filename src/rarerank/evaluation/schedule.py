"""Run every method on every split, in parallel, keeping what is finished."""

import warnings
from collections.abc import Callable, Collection
from concurrent.futures.process import BrokenProcessPool

from sklearn.utils.parallel import Parallel, delayed  # as joblib's, but workers get the user's `set_config`
from threadpoolctl import threadpool_limits

from rarerank.decision.goals import Goal
from rarerank.errors import warn
from rarerank.evaluation.catalogue import Method
from rarerank.evaluation.checkpoint import Checkpoint
from rarerank.evaluation.sample import Sample
from rarerank.evaluation.splits import NestedSplit
from rarerank.evaluation.trials import Trial, run_trial

Progress = Callable[[int, int], object]
Task = tuple[str, int]  # a method's name and a split's number


def run_all(
    methods: dict[str, Method],
    sample: Sample,
    splits: list[NestedSplit],
    goal: Goal,
    n_jobs: int | None,
    store: Checkpoint | None,
    progress: Progress | None,
) -> tuple[dict[str, list[Trial]], dict[str, str]]:
    """The trials of each method that finished all its splits, and the message of each that did not."""
    keys = {name: store.key(method) if store else None for name, method in methods.items()}
    if store and (unkept := [name for name, key in keys.items() if key is None]):
        warn(f"The checkpoint leaves out {', '.join(unkept)}: code outside an installed package could change unseen.")
    tasks = [(name, split) for split in range(len(splits)) for name in methods]
    done: dict[Task, Trial] = {}
    for name, split in tasks:
        if store and (key := keys[name]) and (trial := store.load(key, split)):
            done[name, split] = trial
    failures: dict[str, str] = {}

    def report() -> None:
        if progress is not None:
            progress(sum(task in done or task[0] in failures for task in tasks), len(tasks))

    def survives(names: Collection[str]) -> bool:
        """Run what is left of these methods. False if a worker process died."""
        jobs = (
            delayed(_run)((name, split), methods[name], sample, splits[split], goal)
            for name, split in tasks
            if name in names and (name, split) not in done and name not in failures
        )
        try:
            for (name, split), outcome in Parallel(n_jobs, return_as="generator_unordered", batch_size=1)(jobs):
                if isinstance(outcome, str):
                    failures.setdefault(name, outcome)
                else:
                    done[name, split] = outcome
                    if store and (key := keys[name]):
                        store.save(key, split, outcome)
                report()
        except BrokenProcessPool:
            return False
        return True

    report()
    # Trials change both of these process-wide settings, and under a threaded backend restore them in any order.
    with warnings.catch_warnings(), threadpool_limits(1):
        if not survives(methods):
            for name in methods:  # one at a time, to find the culprit
                if not survives([name]):
                    failures[name] = "Its worker process died, perhaps for lack of memory."
                    report()
    trials = {name: [done[name, split] for split in range(len(splits))] for name in methods if name not in failures}
    return trials, {name: failures[name] for name in methods if name in failures}


def _run(task: Task, method: Method, sample: Sample, split: NestedSplit, goal: Goal) -> tuple[Task, Trial | str]:
    return task, run_trial(method, sample, split, goal)
