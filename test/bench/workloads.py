"""The scripted work that every harness does, and the repositories that it does it in."""
import os
import shutil
import subprocess
from pathlib import Path

from harnesses import PEERS

GOROOT = os.environ.get("GOROOT") or subprocess.check_output(["go", "env", "GOROOT"], text=True).strip()
BIG_SOURCE = Path(GOROOT, "src")
BIG = Path(PEERS, "work/big")  # made on first use
PATH = "/usr/bin:/bin:/usr/sbin"

# Each is found in only a few files of the Go tree: (pattern, a file that must be in the result).
SEARCHES = [("func ListenAndServeTLS", "server.go"), ("func ParseDuration", "format.go"),
            ("func NewReplacer", "replace.go"), ("func MarshalIndent", "marshal.go"),
            ("func gcBgMarkWorker", "mgc.go"), ("func EvalSymlinks", "path.go"),
            ("func QueryUnescape", "url.go"), ("func SliceStable", "slice.go"),
            ("func CommandContext", "exec.go"), ("func ParseCertificateRequest", "x509.go")]


def steps(h, workload, repo):
    """The workload as [(Call, text its result must contain)]."""
    if workload == "B":
        return [(h["read"](f"{repo}/f{i:02}.txt"), f"file {i:02} line 199") for i in range(50)]
    if workload == "C":  # the read is untimed: some harnesses refuse to edit an unread file
        return [(h["read"](f"{repo}/f00.txt"), "file 00 line 199")] + [
            (h["edit"](f"{repo}/f00.txt", line(0, n * 10), f"edited {n:02}"), "") for n in range(20)]
    if workload == "D":  # the comment keeps loop detectors from seeing 20 identical calls
        return [(h["shell"](f"true # {n}"), h["shell_ok"]) for n in range(20)]
    if workload == "E":
        return [(h["grep"](pattern), file) for pattern, file in SEARCHES]
    if workload == "S":
        return [(h["shell"]("grep Seccomp: /proc/self/status; readlink /proc/self/ns/mnt /proc/self/ns/net"), "Seccomp:")]
    return []


def line(f, n):
    return f"file {f:02} line {n:03} the quick brown fox jumps over"


def commit(repo):
    subprocess.run("git init -qb main && git add -A && git -c gc.auto=0 -c user.name=r "
                   "-c user.email=r@example.invalid commit -qm init",
                   shell=True, check=True, cwd=repo, env={"PATH": PATH, "GIT_CONFIG_NOSYSTEM": "1"})


def make_repo(workload, root):
    if workload == "E":
        if not BIG.exists():
            commit(shutil.copytree(BIG_SOURCE, BIG))
        return BIG
    repo = root / "repo"
    shutil.rmtree(repo, ignore_errors=True)
    repo.mkdir()
    for f in range(50):
        (repo / f"f{f:02}.txt").write_text("".join(line(f, n) + "\n" for n in range(200)))
    commit(repo)
    return repo
