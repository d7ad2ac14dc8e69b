"""Lamella as a guest in a process: threads, signals, forks, quotas and other libraries."""

import importlib.util
import io
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import blobs, quick, run_python

import lamella

FIT = """
import numpy as np, lamella
X = np.random.default_rng(0).normal(size=(3000, 20)); y = X[:, 0] * X[:, 1] > 0
def fit():
    estimators = [lamella.MLPClassifier(members=4, max_iter=2), lamella.SVC(probability=True)]
    return [each.set_params(n_jobs=2).fit(X, y).predict_proba(X).tolist() for each in estimators]
"""

# The threads that a fit adds, as seen from within it.
THREADS = """
import os, sys, numpy as np, lamella
count = lambda: len(os.listdir("/proc/self/task"))
class Watch:
    seen = []
    def isatty(self): return True
    def write(self, text): self.seen.append(count())
    def flush(self): pass
X = np.random.default_rng(0).normal(size=(3000, 20))
before, sys.stderr = count(), Watch()
lamella.MLPClassifier(members=4, max_iter=2, verbose=True).fit(X, X[:, 0] > 0)
print(1 + max(Watch.seen) - before)
"""

# On rows of noise, each of these would take hours.
ENDLESS = [
    lamella.MLPClassifier(max_iter=10**8, n_iter_no_change=0),
    lamella.SVC(C=1e9, max_iter=10**15),
    lamella.LMSRegressor(tol=0, max_iter=10**9),
    lamella.Perceptron(max_iter=10**9),
]


class Screen(io.StringIO):
    def __init__(self, on_write=lambda: None, terminal=True):
        super().__init__()
        self.on_write, self.terminal = on_write, terminal

    def isatty(self):
        return self.terminal

    def write(self, text):
        self.on_write()
        return super().write(text)


def noise(rows=2000):
    random = np.random.default_rng(0)
    return random.normal(size=(rows, 10)), random.integers(2, size=rows)


@pytest.mark.parametrize("estimator", ENDLESS)
def test_ctrl_c_from_another_thread_ends_a_fit(estimator):
    X, y = noise(100_000)
    timer = threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        estimator.fit(X, y)
    timer.join()


def test_ctrl_c_keeps_the_best_model_unless_a_whole_one_is_there(monkeypatch):
    def press():
        if "epoch" in screen.getvalue() and not pressed:
            pressed.append(True)
            signal.raise_signal(signal.SIGINT)

    X, y = noise()
    whole = quick(lamella.MLPClassifier).fit(X, y)
    before = whole.predict_proba(X)
    fresh = quick(lamella.MLPClassifier)
    for estimator in [whole, fresh]:
        pressed, screen = [], Screen(press)
        monkeypatch.setattr(sys, "stderr", screen)
        with pytest.raises(KeyboardInterrupt):
            estimator.set_params(max_iter=10**8, n_iter_no_change=0, verbose=True).fit(X, y)
    assert (whole.predict_proba(X) == before).all()
    assert fresh.stop_reason_ == "interrupted"
    assert len(fresh.predict(X)) == len(X)


@pytest.mark.parametrize("place", ["terminal", "notebook", "log"])
def test_progress_shows_only_on_request(place, monkeypatch):
    kind = type("Out", (Screen,), {"__module__": "ipykernel.iostream"})
    screen = (kind if place == "notebook" else Screen)(terminal=place == "terminal")
    monkeypatch.setattr(sys, "stderr", screen)
    quick(lamella.MLPClassifier).fit(*blobs())
    assert screen.getvalue() == ""
    quick(lamella.MLPClassifier, verbose=True).fit(*blobs())
    assert "epoch " in screen.getvalue()
    assert ("\r[" in screen.getvalue()) == (place != "log")
    assert "4 nets with layers" in screen.getvalue().splitlines()[-1]


def test_threads_share_a_model_and_their_number_changes_nothing():
    X, y = blobs(600)
    with ThreadPoolExecutor(3) as pool:
        fitted = list(pool.map(lambda n: lamella.SVC(n_jobs=n).fit(X, y), [1, 3, -2]))
        rows = pool.map(lambda i: fitted[i % 3].decision_function(X[i : i + 1]), range(600))
        assert (np.vstack(list(rows)) == fitted[0].decision_function(X)).all()


def test_a_forked_child_trains():
    code = """
import multiprocessing
first = fit()
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.apply(fit) == first == fit())
"""
    assert run_python(FIT + code) == "True\n"


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="`make check-wheel` has PyTorch")
@pytest.mark.parametrize("torch_first", [False, True])
def test_pytorch_may_come_before_or_after(torch_first):
    torch = (
        "import torch\nwork = lambda: (torch.ones(512, 512) @ torch.ones(512, 512)).sum().item()\n"
    )
    alone = run_python(FIT + "print(fit())")
    code = torch + "work()\n" + FIT if torch_first else FIT + "fit()\n" + torch
    assert run_python(code + "assert work() == 512**3\nprint(fit())\nwork()") == alone


def test_it_leaves_the_floating_point_mode_alone():
    quick(lamella.MLPClassifier).fit(*blobs()).predict(blobs()[0])
    assert np.float32(1e-40) * np.float32(2) > 0


def test_threads_follow_the_affinity_and_a_workers_share():
    assert run_python(THREADS, OMP_NUM_THREADS="3") == "3\n"
    assert run_python(THREADS, OMP_NUM_THREADS="1") == "1\n"
    assert run_python(THREADS, "taskset", "-c", str(min(os.sched_getaffinity(0)))) == "1\n"


@pytest.mark.parametrize("cpus", [1, 2])
def test_threads_follow_a_cpu_quota(cpus):
    """The quota is in a file that only the child sees, in the place where a container's is."""
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t tmpfs none /sys/fs/cgroup"
    if len(os.sched_getaffinity(0)) < 2 or subprocess.run([*private, mount]).returncode != 0:
        pytest.skip("it takes two CPUs and a mount namespace")
    group = "mkdir /sys/fs/cgroup/cpu && tee /sys/fs/cgroup/cpu.max /sys/fs/cgroup/cpu/cpu.max"
    script = f'{mount} && echo {cpus}00000 100000 | ({group}) >&2 && exec "$@"'
    assert run_python(THREADS, *private, script, "sh") == f"{cpus}\n"
