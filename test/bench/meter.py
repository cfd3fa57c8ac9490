"""Runs one process tree, and measures its time and memory."""
import ctypes
import os
import resource
import signal
import subprocess
import threading
import time
from pathlib import Path

TIMEOUT, SAMPLE = 120, 0.02  # seconds


def descendants(pid):
    found = []
    try:
        for task in os.listdir(f"/proc/{pid}/task"):
            with open(f"/proc/{pid}/task/{task}/children") as f:
                found += map(int, f.read().split())
    except OSError:
        pass
    return found + [d for child in found for d in descendants(child)]


def rss(pid):
    """Resident bytes. Zero between fork and exec, when a child shows its parent's memory."""
    try:
        if int(Path(f"/proc/{pid}/stat").read_bytes().rsplit(b")")[-1].split()[6]) & 0x40:  # PF_FORKNOEXEC
            return 0
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize()
    except (OSError, IndexError):
        return 0


def meter(argv, env, cwd, log):
    """Runs the harness. In a process of its own, so that sampling never holds the fake's GIL."""
    ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER: orphans stay in our tree
    me, peak, over = os.getpid(), [0], threading.Event()

    def kill_tree():
        for pid in descendants(me):
            try:
                os.kill(pid, signal.SIGKILL)
            except ProcessLookupError:
                pass

    def sample():
        while not over.wait(SAMPLE):
            peak[0] = max(peak[0], sum(map(rss, descendants(me))))
            if time.monotonic() - start > TIMEOUT:
                kill_tree()

    with open(log, "w") as out:
        start = time.monotonic()
        child = subprocess.Popen(argv, env=env, cwd=cwd, stdin=subprocess.DEVNULL, stdout=out, stderr=out)
    threading.Thread(target=sample).start()
    rc, wall = child.wait(), time.monotonic() - start
    over.set()
    try:
        while True:  # end and reap what it left behind, so that its CPU counts too
            kill_tree()
            os.wait()
    except ChildProcessError:
        pass
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return {"rc": rc, "start": start, "wall_s": wall, "cpu_s": used.ru_utime + used.ru_stime, "rss_mb": peak[0] / 1e6}


def machine_cpu():
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")
