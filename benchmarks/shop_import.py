"""Time and memory of `callgate shop import`, and the latency of the product tools after it.

    python benchmarks/shop_import.py [--sizes 10000 100000] [--format csv|xlsx|woocommerce]

Each size gets a generated catalogue and a new SQLite shop. The import is the real command, in a
process of its own. Queries are names, SKUs, typos, other word orders and single common words.
"""

import argparse
import csv
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from openpyxl import Workbook

from callgate import ToolError
from tools.shop import get_price, search_products

SCRIPT = Path(__file__).resolve().parents[1] / "agents" / "shop.py"
KINDS = ["Klawiatura", "Mysz", "Monitor", "Słuchawki", "Głośnik", "Kabel", "Ładowarka", "Plecak"]
TRAITS = ["czarna", "biała", "przenośna", "biurowa", "gamingowa", "cicha", "składana", "stalowa"]
FIRST_SEARCHES = [
    ("get_price", {"product": "klawaitura biurowa"}),
    ("search_products", {"query": "kabel", "max_price": 900, "sort": "cheapest"}),
    ("search_products", {"query": "notebook"}),
]
FIRST_SEARCH = """
import json, sys, time
import tools.shop
start = time.process_time()
getattr(tools.shop, sys.argv[1]).invoke(json.loads(sys.argv[2]))
print(time.process_time() - start)
"""
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstwz" for vowel in "aeiou"]


def catalogue(size: int) -> Iterator[tuple[str, str, str, int, str, str]]:
    dice = random.Random(1)
    brands = ["".join(dice.choices(SYLLABLES, k=4)).title() for _ in range(size // 5)]
    for number in range(size):
        kind = dice.choice(KINDS)
        name = f"{kind} {dice.choice(brands)} {dice.choice(TRAITS)} X{dice.randrange(10_000)}"
        price = f"{dice.randrange(5, 3000)},{dice.randrange(100):02}"
        about = f"<p>{' '.join(dice.choices(TRAITS + brands[:50], k=40))}.</p>"
        yield f"SK-{number:06}", name, price, dice.randrange(50), f"Dział {kind}", about


def write(path: Path, size: int, form: str) -> None:
    header = ["Kod", "Nazwa", "Cena brutto", "Stan", "Kategoria", "Opis"]
    if form == "xlsx":
        book = Workbook(write_only=True)
        sheet = book.create_sheet()
        sheet.append(header)
        for row in catalogue(size):
            sheet.append(row)
        book.save(path)
        return
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        if form == "csv":
            writer.writerows([header])
            writer.writerows(catalogue(size))
            return
        header = ["SKU", "Name", "Regular price", "Stock", "Categories", "Description"]
        writer.writerow([*header, "ID", "Type", "Published", "In stock?", "Parent"])
        for number, row in enumerate(catalogue(size)):  # a parent, then its four variants
            parent = f"SK-{number - number % 5:06}" if number % 5 else ""
            writer.writerow([*row, number, "variation" if parent else "variable", 1, 1, parent])


def run_import(path: Path) -> str:
    start = time.perf_counter()
    command = [sys.executable, str(SCRIPT), "import", str(path), "--currency", "PLN"]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, used = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"The import failed: {' '.join(command)}")
    megabytes = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    wall, cpu = time.perf_counter() - start, used.ru_utime + used.ru_stime
    return f"{wall:.1f} s ({cpu:.1f} s CPU), {megabytes:.0f} MB"


def queries(size: int) -> Iterator[str]:
    for number, (sku, name, *_) in enumerate(catalogue(size)):
        if number % (size // 50) == 0:
            kind, brand, trait, model = name.split()
            typo = brand[:3] + brand[4] + brand[3] + brand[5:]
            yield from (name, sku, f"{model} {kind}", f"{kind} {typo}", kind, f"{trait} {kind}")


def first_searches() -> Iterator[str]:
    """Each in a new process that has only imported the tools, as a worker that has just started."""
    for tool, arguments in FIRST_SEARCHES:
        command = [sys.executable, "-c", FIRST_SEARCH, tool, json.dumps(arguments)]
        seconds = subprocess.check_output(command, text=True, cwd=SCRIPT.parents[1])
        yield f"a worker's first {tool} {arguments}: {float(seconds):.2f} s CPU"


def latencies(size: int) -> Iterator[str]:
    for tool, argument in ((get_price, "product"), (search_products, "query")):
        walls, cpus = [], []
        for query in list(queries(size)):
            wall, cpu = time.perf_counter(), time.process_time()
            with suppress(ToolError):
                tool.invoke({argument: query})
            walls.append((time.perf_counter() - wall) * 1000)
            cpus.append((time.process_time() - cpu) * 1000)
        for clock, times in (("wall", walls), ("CPU", cpus)):
            cuts = statistics.quantiles(times, n=100)
            yield (
                f"{tool.name}, {clock}: p50 {cuts[49]:.0f} ms, p95 {cuts[94]:.0f} ms"
                f" of {len(times)}"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--format", choices=["csv", "xlsx", "woocommerce"], default="csv")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # All imports come first: a child's peak memory starts at its parent's.
        for size in arguments.sizes:
            os.environ["SHOP_DATABASE_URL"] = f"sqlite:///{folder}/{size}.db"
            path = Path(folder, "products.xlsx" if arguments.format == "xlsx" else "products.csv")
            write(path, size, arguments.format)
            print(f"{size:,} products, {path.stat().st_size / 1e6:.0f} MB")
            print(f"  import: {run_import(path)}\n  again: {run_import(path)}")
        for size in arguments.sizes:
            os.environ["SHOP_DATABASE_URL"] = f"sqlite:///{folder}/{size}.db"
            print(f"{size:,} products", *first_searches(), *latencies(size), sep="\n  ")


if __name__ == "__main__":
    main()
