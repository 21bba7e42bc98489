"""On a real cluster: a scheduler and two worker processes, on loopback."""

import json
import os
import socket
import sys
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from big_tables import N_ROWS, assert_same_model, payments, quick
from distributed import Client, LocalCluster

import rarerank
from rarerank import RareRankError
from rarerank.cli.process import run
from rarerank.data.sources.lazy import lazy_source
from rarerank.training.census import Census

TABLE = payments()
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
# On a loaded machine, Dask's own limits would give up on a connection, or on a worker that is starting again.
PATIENT = {
    f"distributed.{name}": "10 minutes"
    for name in ("comm.timeouts.connect", "comm.timeouts.tcp", "deploy.lost-worker-timeout", "scheduler.worker-ttl")
}


@pytest.fixture(scope="module", autouse=True)
def patience():
    with dask.config.set(PATIENT):
        yield


@pytest.fixture(scope="module")
def cluster(patience):
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, memory_limit=0, **LOOPBACK) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        client.wait_for_workers(2)
        yield client


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("payments")
    for index, part in enumerate(TABLE.iter_slices(22_000)):
        part.write_parquet(folder / f"part-{index}.parquet")
    return folder


@pytest.fixture(scope="module")
def in_memory():
    return quick().fit(TABLE.drop("fraud"), TABLE["fraud"])


@pytest.mark.parametrize("named", [True, False])
def test_a_dask_frame_gives_the_same_model(client, folder, in_memory, named):
    frame = dd.read_parquet(folder)
    model = quick().fit(frame, "fraud") if named else quick().fit(frame.drop(columns="fraud"), frame["fraud"])
    assert_same_model(model, in_memory)


def test_passes_run_on_the_workers_and_the_first_reads_only_labels(client, folder):
    source, _ = lazy_source(dd.read_parquet(folder), "fraud", None, None, None)
    assert source.label_pieces[0].compute().shape == (22_000, 1)
    assert Census.take(source, None, False).n_rows == N_ROWS
    first_rows, processes = zip(*source.map(lambda first_row, _: (first_row, os.getpid())), strict=True)
    assert list(first_rows) == list(range(0, N_ROWS, 22_000))
    assert set(processes) <= set(client.run(os.getpid).values())


def test_a_worker_that_ends_in_mid_fit_changes_nothing(client, folder, in_memory, tmp_path):
    before, log = set(client.run(os.getpid).values()), tmp_path / "reads"

    def read(path):
        if path.endswith("part-4.parquet") and os.getpid() in before:
            with Path(log).open("a") as reads:
                reads.write("x")
            if Path(log).read_text() == "xxx":  # the pass that gathers the pool
                os._exit(1)
        return pd.read_parquet(path)

    paths = sorted(map(str, folder.iterdir()))
    frame = dd.from_map(read, paths, meta=TABLE.clear().to_pandas())
    assert_same_model(quick().fit(frame, "fraud"), in_memory)
    client.wait_for_workers(2)
    assert len(before & set(client.run(os.getpid).values())) == 1


def test_answers_are_lazy_and_keep_the_index(client, in_memory):
    rows = TABLE.head(3000).to_pandas().set_index(np.arange(3000) * 2)
    frame = dd.from_pandas(rows, npartitions=3)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("an answer was computed")):
        answers = [getattr(in_memory, name)(frame) for name in ("predict", "predict_proba", "explain")]
    _, probabilities, shares = dask.compute(*answers)
    np.testing.assert_array_equal(frame.assign(flag=answers[0]).compute()["flag"], in_memory.predict(rows))
    np.testing.assert_array_equal(probabilities[1], in_memory.predict_proba(rows)[:, 1])
    pd.testing.assert_frame_equal(shares, in_memory.explain(rows))


def test_without_a_client_and_with_empty_partitions_and_unknown_categories(folder):
    table = TABLE.filter((pl.col("amount") > 1.5) & (pl.int_range(pl.len()) >= 22_000))
    frame = dd.read_parquet(folder).map_partitions(lambda part: part.astype({"shop": "category"}))
    first = TABLE["noise"][0]
    frame = frame.map_partitions(lambda part: part[(part.amount > 1.5) & (part.noise[:1].sum() != first)])
    expected = quick().fit(table.drop("fraud"), table["fraud"], table["noise"])
    assert_same_model(quick().fit(frame, "fraud", sample_weight=frame["noise"]), expected)


def test_labels_from_other_files_are_matched_by_position(folder, in_memory):
    """Each file's index starts at zero, so a join on the index would mix up the labels."""
    paths = sorted(map(str, folder.iterdir()))
    table = dd.from_map(lambda path: pd.read_parquet(path).drop(columns="fraud"), paths)
    labels = dd.from_map(lambda path: pd.read_parquet(path)["fraud"], paths)
    assert_same_model(quick().fit(table, labels), in_memory)
    with pytest.raises(RareRankError, match="differ in their index"):
        quick().fit(table, labels.map_partitions(lambda part: part[::-1]))


def test_labels_cut_in_other_places_are_matched(in_memory):
    rows = TABLE.to_pandas()
    table, labels = dd.from_pandas(rows.drop(columns="fraud"), npartitions=3), dd.from_pandas(rows.fraud, npartitions=2)
    assert_same_model(quick().fit(table, labels), in_memory)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function", "score_samples"])
def test_a_lazy_answer_outlives_another_fit(method):
    rows = TABLE.head(5000).to_pandas()
    model = quick().fit(rows[["amount"]], rows.fraud)
    expected, answer = (getattr(model, method)(table) for table in (rows, dd.from_pandas(rows, npartitions=2)))
    model.fit(rows[["noise"]], rows.noise < 0.7)
    np.testing.assert_array_equal(answer.compute(), expected)


def test_refusals(client, in_memory):
    rows = TABLE.head(3000).to_pandas()
    frame = dd.from_pandas(rows.assign(fraud=rows.fraud.mask(rows.index.isin([1500, 2999]))), npartitions=3)
    with pytest.raises(RareRankError, match=r"^2 of the labels .* rows 1501, 3000 "):
        quick().fit(frame, "fraud")
    with pytest.raises(RareRankError, match="name or a Dask series"):
        quick().fit(frame, rows.fraud)
    with pytest.raises(RareRankError, match="3 partitions and y has 2"):
        quick().fit(frame.clear_divisions(), dd.from_pandas(rows.fraud, npartitions=2))
    with pytest.raises(RareRankError, match="lacks columns"):
        in_memory.predict(frame[["amount"]])


def run_on(cluster, *arguments):
    """The command's status, and how many tasks the workers ran for it."""

    async def finished():  # on the scheduler's own thread, where nothing changes meanwhile
        return sum(prefix.state_counts["memory"] for prefix in cluster.scheduler.task_prefixes.values())

    before = cluster.sync(finished)
    return run([*map(str, arguments), "--scheduler", cluster.scheduler_address]), cluster.sync(finished) - before


def test_the_command_line_fits_and_predicts_as_it_does_alone(cluster, folder, tmp_path):
    fit = ["fit", str(folder), "-t", "fraud", "--ranker", "shrink", "--jobs", "1", "-o"]
    assert run([*fit, str(tmp_path / "alone.model")]) == 0
    status, n_tasks = run_on(cluster, *fit, tmp_path / "spread.model")
    assert status == 0 and n_tasks >= 3 * 6
    assert_same_model(rarerank.load(tmp_path / "spread.model"), rarerank.load(tmp_path / "alone.model"))

    predict = ["predict", str(tmp_path / "alone.model"), str(folder), "-o"]
    assert run([*predict, str(tmp_path / "alone.parquet")]) == 0
    status, n_tasks = run_on(cluster, *predict, tmp_path / "spread.parquet")
    assert status == 0 and n_tasks >= 6
    assert pl.read_parquet(tmp_path / "spread.parquet").equals(pl.read_parquet(tmp_path / "alone.parquet"))


def test_the_command_line_counts_blank_labels_in_all_files(cluster, tmp_path, capsys):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("x,y\n1,0\n2,1\n3,\n")
    assert run_on(cluster, "fit", tmp_path, "-t", "y")[0] == 1
    assert "blank in 2 rows" in capsys.readouterr().err


def test_compare_is_spread(cluster, tmp_path, capsys):
    TABLE.filter(pl.col("amount") > 2.4).write_csv(path := tmp_path / "few.csv")
    options = ["--methods", "weights+svm,smote+svm", "--folds", 2, "--repeats", 1, "--json"]
    status, n_tasks = run_on(cluster, "compare", path, "-t", "fraud", *options)
    assert status == 0 and n_tasks >= 4 and len(json.loads(capsys.readouterr().out)["methods"]) == 2


def test_a_cluster_that_is_absent_or_empty(folder, capsys, monkeypatch):
    fit = ["fit", str(folder), "-t", "fraud", "--scheduler"]
    wait = Client.wait_for_workers  # only the waits that are bound to fail are cut short
    with LocalCluster(n_workers=0, **LOOPBACK) as empty, monkeypatch.context() as patch:
        patch.setattr(Client, "wait_for_workers", lambda client, count, _: wait(client, count, 0.1))
        assert run([*fit, empty.scheduler_address]) == 1 and "has no workers" in capsys.readouterr().err
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "0.5s"}):
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert run([*fit, address]) == 1 and "Cannot reach" in capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert run([*fit, address]) == 1 and ".[dask]" in capsys.readouterr().err


def test_a_cluster_whose_workers_have_gone_is_not_waited_for(folder):
    with (
        LocalCluster(n_workers=0, **LOOPBACK) as empty,
        Client(empty),
        dask.config.set({"distributed.comm.timeouts.connect": "1s"}),
        pytest.raises(RareRankError, match="no workers left"),
    ):
        quick().fit(dd.read_parquet(folder), "fraud")
