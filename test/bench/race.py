#!/usr/bin/env python3
"""Measures a coding-agent harness's own overhead against fakemodel.py. Linux, root (unshare -n).

    PEERS=DIR EMEND=BINARY race.py emend claude [-w ABCDES] [-n 5] [--out runs.jsonl] [--dump DIR]
    race.py --report runs.jsonl

Workloads: A one text reply, B 50 reads, C 20 edits, D 20 `true`, E 10 searches in a big tree,
S (untimed) is the shell tool sandboxed? Each run, with its fake, gets a new network namespace
that has only loopback, and an environment built from nothing. To add a harness, add to harnesses.py.
"""
import argparse
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from fakemodel import FakeModel, offers_tools
from harnesses import EMEND, HARNESSES, PEERS
from meter import machine_cpu, meter
from report import report
from workloads import GOROOT, PATH, make_repo, steps

SCRATCH = "/var/tmp"  # not /tmp: Codex wants its home elsewhere, and its sandbox leaves /tmp writable
DONE = "All finished."


def one(name, workload, root, dump):
    """One run. Called inside the namespace."""
    devices = [row.split(":")[0].strip() for row in Path("/proc/self/net/dev").read_text().splitlines()[2:]]
    assert devices == ["lo"], f"not a loopback-only namespace: {devices}"
    h, root = HARNESSES[name], Path(root)
    repo, home, log = make_repo(workload, root), root / "home", root / "log"
    home.mkdir(exist_ok=True)
    plan = steps(h, workload, repo)
    with FakeModel([[call] for call, _ in plan] + [DONE], h.get("is_main", offers_tools)) as fake:
        def fill(text):
            return text.replace("$URL", fake.url)
        for path, content in h.get("files", {}).items():
            (home / path).parent.mkdir(parents=True, exist_ok=True)
            (home / path).write_text(fill(content if isinstance(content, str) else json.dumps(content)))
        env = {"PATH": PATH, "HOME": str(home), **{k: fill(v) for k, v in h["env"].items()}}
        argv = [fill(a) for a in h["argv"] + h.get("more_argv", {}).get(workload, [])]
        busy = machine_cpu()
        run = call_self("meter", argv, env, str(repo), str(log))
        run["other_cpu_s"] = machine_cpu() - busy - run["cpu_s"]  # the rig, and other people's work

    main = [r for r in fake.requests if r.scripted]
    output, start = log.read_text(errors="replace"), run.pop("start")
    results = [(r.results() or ["no tool result"])[-1] for r in main[1:]]
    errors = [f"step {n}: {got[:400]}" for n, ((_, want), got) in enumerate(zip(plan, results))
              if want not in got or '"is_error": true' in got or '{"error":' in got]
    if run["rc"] or len(main) != len(plan) + 1 or DONE not in output:
        errors.insert(0, f"exit {run['rc']}, {len(main)}/{len(plan) + 1} turns: {output[-800:]}")
    if workload == "C" and (repo / "f00.txt").read_text().count("edited") != 20:
        errors.append("the edits are not all on disk")
    gaps = [(b.arrived - a.answered) * 1e3 for a, b in itertools.pairwise(main)][workload == "C":]
    posts = [r for r in fake.requests if r.body]
    run.update(harness=name, workload=workload, errors=errors[:3], requests=len(posts),
               side=[r.path for r in fake.requests if not r.scripted], sent_kb=sum(r.size for r in posts) / 1e3)
    if main:
        run.update(first_s=main[0].arrived - start, first_kb=main[0].size / 1e3,
                   fake_ms=median(r.answered - r.arrived for r in main) * 1e3)
    if gaps:
        run.update(gap_ms=median(gaps), gaps_ms=[round(g, 1) for g in gaps])
    if workload == "S" and results:
        run.update(result=results[0], sandboxed=os.readlink("/proc/self/ns/mnt") not in results[0])
    if dump:
        folder = Path(dump, f"{name}-{workload}")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        shutil.copy(log, folder)
        for n, r in enumerate(fake.requests):
            (folder / f"{n:03}-{'main' if r.scripted else 'side'}.json").write_bytes(r.body)
    return run


def call_self(function, *args, prefix=()):
    argv = [*prefix, sys.executable, "-B", os.path.abspath(__file__), "--call", json.dumps([function, *args])]
    env = {"PATH": PATH, "PEERS": PEERS, "EMEND": EMEND, "GOROOT": GOROOT}
    return json.loads(subprocess.run(argv, env=env, stdout=subprocess.PIPE, check=True).stdout)


def main():
    p = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    p.add_argument("harness", nargs="*", help=", ".join(HARNESSES))
    p.add_argument("-w", default="ABCDES", help="workloads")
    p.add_argument("-n", type=int, default=5, help="runs of each")
    p.add_argument("--out", default=os.devnull, help="append each run here, as a JSON line")
    p.add_argument("--dump", help="keep the last run's request bodies and output here")
    p.add_argument("--report", help="only print the table for this file of runs")
    p.add_argument("--call", help=argparse.SUPPRESS)
    a = p.parse_args()
    if a.call:
        function, *args = json.loads(a.call)
        return print(json.dumps({"one": one, "meter": meter}[function](*args)))
    if a.report:
        return report([json.loads(row) for row in open(a.report)])
    isolate = ["unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    # "A-cold" is the first start in an empty HOME; the later runs reuse that HOME.
    # Harnesses take turns, so that a noisy minute does not land on just one.
    order = ["A-cold"] + [w for n in range(a.n) for w in a.w if w != "S" or n == 0]
    runs = []
    with tempfile.TemporaryDirectory(prefix="race-", dir=SCRATCH) as tmp, open(a.out, "a") as out:
        for workload in order:
            for name in a.harness:
                root = Path(tmp, name)
                root.mkdir(exist_ok=True)
                run = call_self("one", name, workload, str(root), a.dump, prefix=isolate)
                runs.append(run)
                print(json.dumps(run), file=out, flush=True)
                print(name, workload, f"wall {run['wall_s']:.2f} cpu {run['cpu_s']:.2f} gap {run.get('gap_ms', 0):.1f}",
                      run.get("result", ""), run["errors"] or "ok", file=sys.stderr)
    report(runs)


if __name__ == "__main__":
    main()
