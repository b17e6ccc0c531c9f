"""Saves that are killed, and saves that race."""

import itertools
import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import spark_fim
from spark_fim import local
from spark_fim.runners.filesystem import ArrowFileSystem
from tests.support import rows

VERSION_1 = Path(__file__).parent / "fixtures" / "version-1"
CHANGES = ("write", "make_folder", "move", "delete", "delete_if_empty")


class Killed(BaseException):
    pass


def save(path, name, fim=local):
    with fim.mine([[f"{name}1", f"{name}2"]], min_count=1) as result:
        result.save(path, result.rules(1), overwrite=True)


def whole_result(path, fim=local):
    """The name of the save that the folder holds, checking that all its tables are that save's."""
    loaded = fim.load(path)
    if loaded.group_by:
        assert (len(rows(loaded.itemsets)), len(rows(loaded.saved_rules))) == (8, 3)
        return "old"
    (name,) = {item[:-1] for row in rows(loaded.itemsets) for item in row.items}
    assert sorted(row.consequent for row in rows(loaded.saved_rules)) == [[f"{name}1"], [f"{name}2"]]
    assert len(rows(loaded.itemsets)) == 3
    return name


def check_other_programs_never_read_a_part(path):
    try:
        table = pq.read_table(path / "itemsets")
    except (pa.ArrowInvalid, OSError):
        return
    assert len(table) in (3, 8) or not table.column_names


def check_is_tidy(path):
    assert [entry.name for entry in path.parent.iterdir()] == [path.name]
    assert sorted(entry.name for entry in path.iterdir()) == ["itemsets", "report.json", "rules", "state"]
    assert (len(pq.read_table(path / "itemsets")), len(pq.read_table(path / "rules"))) == (3, 2)
    assert sorted(file.name for file in (path / "state").glob("*/*")) == [
        "commit.json",
        "groups.parquet",
        "items.parquet",
    ]


def before_each_change(monkeypatch, hook, *, object_store):
    """As an object store, a move is a copy and then a delete, and a folder goes file by file."""
    plain = {name: getattr(ArrowFileSystem, name) for name in CHANGES}

    def hooked(name):
        return lambda *arguments: (hook(), plain[name](*arguments))[1]

    def write(files, path, content):
        hook()
        plain["make_folder"](files, path.rpartition("/")[0])
        plain["write"](files, path, content)

    def move(files, source, target):
        hook()
        write(files, target, files.read(source))
        delete(files, source)

    def delete(files, path):
        for each in [*(f"{path}/{name}" for name in files.file_sizes(path)), path]:
            hook()
            plain["delete"](files, each)

    for name in CHANGES:
        special = {"write": write, "move": move, "delete": delete}.get(name) if object_store else None
        monkeypatch.setattr(ArrowFileSystem, name, special or hooked(name))


def start_from(path, start):
    if start == "version 1":
        shutil.copytree(VERSION_1, path)
    elif start == "version 2":
        save(path, "old")


@pytest.mark.parametrize("start", ["nothing", "version 1", "version 2"])
@pytest.mark.parametrize("object_store", [False, True])
def test_a_save_killed_at_each_step_leaves_a_whole_result(tmp_path, monkeypatch, object_store, start):
    outcomes = []
    for lives in itertools.count():
        path, steps = tmp_path / str(lives) / "out", itertools.count()
        start_from(path, start)

        def die_in_time(lives=lives, steps=steps):
            if next(steps) >= lives:
                raise Killed

        with monkeypatch.context() as patch:
            before_each_change(patch, die_in_time, object_store=object_store)
            try:
                save(path, "new")
                break
            except Killed:
                pass
        is_empty = start == "nothing" and not list(path.glob("state/*/commit.json"))
        outcomes.append("old" if is_empty else whole_result(path))
        check_other_programs_never_read_a_part(path)
        save(path, "next")
        assert whole_result(path) == "next"
        check_is_tidy(path)
    assert outcomes == sorted(outcomes, reverse=True)
    assert (outcomes[0], outcomes[-1], len(outcomes) > 15) == ("old", "new", True)


class Race:
    """Two writers that take turns at a seeded script of file operations. Either may be killed at any of them."""

    def __init__(self, seed, check):
        self.draw, self.check = random.Random(seed), check
        self.lives = {name: self.draw.choice([self.draw.randrange(60), 10**6]) for name in "AB"}
        self.stickiness = self.draw.choice([0.5, 0.9, 0.97])
        self.turn, self.running, self.changed = "A", {"A", "B"}, threading.Condition()
        self.outcomes = {}

    def step(self):
        if (name := threading.current_thread().name) in self.running:
            self.check()
            if self.draw.random() > self.stickiness:
                self.take_turns(name, self.draw.choice(sorted(self.running)))
            self.lives[name] -= 1
            if self.lives[name] < 0:
                raise Killed

    def take_turns(self, name, following):
        with self.changed:
            self.turn = following or self.turn
            self.changed.notify_all()
            assert self.changed.wait_for(lambda: self.turn == name, timeout=60)

    def write(self, path, name):
        self.take_turns(name, None)
        try:
            save(path, name)
            self.outcomes[name] = "saved"
        except BaseException as error:
            self.outcomes[name] = error
        with self.changed:
            self.running.remove(name)
            self.turn = min(self.running, default="")
            self.changed.notify_all()


@pytest.mark.parametrize("object_store", [False, True])
@pytest.mark.parametrize("seeds", [range(6), pytest.param(range(6, 200), marks=pytest.mark.slow)], ids=["few", "many"])
def test_two_writers_killed_or_not_always_leave_a_whole_result(tmp_path, monkeypatch, object_store, seeds):
    for seed in seeds:
        path = tmp_path / str(seed) / "out"
        start_from(path, ["version 1", "version 2"][seed % 2])
        race = Race(seed, check=lambda path=path: whole_result(path))
        with monkeypatch.context() as patch:
            before_each_change(patch, race.step, object_store=object_store)
            writers = [threading.Thread(target=race.write, args=[path, name], name=name) for name in "AB"]
            for action in (threading.Thread.start, threading.Thread.join):
                list(map(action, writers))
        errors = [each for each in race.outcomes.values() if each != "saved" and not isinstance(each, Killed)]
        assert all("A later run saved" in str(error) for error in errors), (seed, errors)
        assert whole_result(path) in ("AB" if "saved" in race.outcomes.values() else ("old", "A", "B")), seed
        if min(race.lives.values()) >= 0:
            assert race.outcomes[whole_result(path)] == "saved"
            check_is_tidy(path)
        save(path, "next")
        check_is_tidy(path)


@pytest.mark.core
def test_two_threads_overwrite_one_path(fim, tmp_path):
    def attempt(name):
        try:
            with fim.mine(fim.frame([[f"{name}1", f"{name}2"]]), min_count=1) as result:
                rules = result.rules(1)
                together.wait()
                result.save(tmp_path / "out", rules, overwrite=True)
            return name
        except spark_fim.FimError as error:
            return str(error)

    for _ in range(30 if fim.name == "local" else 2):
        together = threading.Barrier(2, timeout=60)
        with ThreadPoolExecutor(2) as pool:
            outcomes = list(pool.map(attempt, "AB"))
        assert whole_result(tmp_path / "out", fim) in outcomes
        assert all(len(each) == 1 or "A later run saved" in each for each in outcomes), outcomes


def test_a_result_that_a_killed_version_1_left_beside_its_folder_opens(tmp_path):
    shutil.copytree(VERSION_1, tmp_path / ".out.spark_fim" / "00000000000000000001-abcdef01-earlier")
    assert whole_result(tmp_path / "out") == "old"
