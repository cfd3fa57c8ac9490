"""Turns runs into Markdown tables."""
from statistics import median

# What Emend is held to: (row, workload, figure, the most that it may take of the best peer's).
TARGETS = [("Start to first request, s", "A", "first_s", 0.4), ("Peak memory, MB", "A", "rss_mb", 0.45),
           ("First request, kB", "A", "first_kb", 0.4), ("Per read, ms", "B", "gap_ms", 0.5),
           ("Per edit, ms", "C", "gap_ms", 0.5), ("Per command, ms", "D", "gap_ms", 0.5),
           ("Per search, ms", "E", "gap_ms", 0.8)]


def report(runs):
    """Medians (min-max) of the runs that passed their checks, as a Markdown table."""
    names = list(dict.fromkeys(r["harness"] for r in runs))
    print("| |", " | ".join(names), "|\n|---" + "|---" * len(names) + "|")
    usual = ["gap_ms", "first_s", "wall_s", "cpu_s", "rss_mb", "sent_kb", "requests"]
    for workload in sorted({r["workload"] for r in runs} - {"S"}):
        cells = [[r for r in runs if (r["harness"], r["workload"]) == (n, workload)] for n in names]
        print(f"| **{workload}** runs passed |",
              " | ".join(f"{sum(not r['errors'] for r in c)}/{len(c)}" for c in cells), "|")
        for key in usual if workload in "BCDE" else ["first_s", "wall_s", "cpu_s", "rss_mb", "first_kb", "requests"]:
            digits = 2 if key.endswith("_s") else 1 if key in ("gap_ms", "first_kb") else 0
            row = []
            for v in ([r[key] for r in c if not r["errors"]] for c in cells):
                mid, low, high = (f"{f(v):.{digits}f}" if v else "-" for f in (median, min, max))
                row.append(mid if low == high else f"{mid} ({low}-{high})")
            print(f"| {workload} {key} |", " | ".join(row), "|")
    ratios(runs)


def ratios(runs):
    """Emend's median over the best peer's, for each target that both have runs of."""
    print("\n| | Emend | Best peer | Ratio | Target |\n|---|---|---|---|---|")
    for row, workload, key, target in TARGETS:
        passed = [r for r in runs if r["workload"] == workload and not r["errors"]]
        medians = {name: median(r[key] for r in passed if r["harness"] == name) for name in {r["harness"] for r in passed}}
        ours = medians.pop("emend", None)
        if ours is not None and medians:
            best = min(medians, key=medians.get)
            ratio = ours / medians[best]
            print(f"| {row} | {ours:.3g} | {medians[best]:.3g} ({best}) | {ratio:.2f} | {target}"
                  f"{'' if ratio <= target else ', missed'} |")
