"""Run every benchmark, or those named, and print the table."""

import importlib
import pkgutil
import sys

import benchmarks


def main() -> None:
    names = sys.argv[1:] or [
        module.name
        for module in pkgutil.iter_modules(benchmarks.__path__)
        if not module.ispkg and module.name not in ("__main__", "timing")
    ]
    print("| Job | radiogui | Peer | Its figure | Ratio | Target | Note |")
    print("|---|---|---|---|---|---|---|")
    for name in names:
        for row in importlib.import_module(f"benchmarks.{name}").run():
            verdict = f"{row.target:.3g}: {'met' if row.ratio >= row.target else '**missed**'}"
            ratio = f"{row.ratio:,.0f}" if row.ratio >= 100 else f"{row.ratio:.3g}"
            print(
                f"| {row.job} | {row.ours_s:.3g} {row.unit} | {row.peer} "
                f"| {row.peer_s:.3g} {row.unit} "
                f"| {ratio} | {verdict if row.target else '–'} | {row.agreement} |",
                flush=True,
            )


main()
