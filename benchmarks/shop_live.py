"""Search with filters on a large catalogue, and the memory of a sync from WooCommerce.

    python benchmarks/shop_live.py [--search 100000] [--sync 10000] [--change 100000]

The sync is the real command, in a process of its own, against the tests' WooCommerce on loopback.
"""

import argparse
import csv
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.shop_import import SCRIPT, catalogue, queries
from shop import changes
from shop.sync import catch_up
from tests.shop import woocommerce
from tools.shop import search_products

FILTERS = [
    {},
    {"max_price": 200},
    {"min_price": 100, "max_price": 2500, "sort": "dearest"},
    {"on_sale": True},
    {"sort": "cheapest", "max_results": 20},
    {"category": "monitor", "on_sale": True, "sort": "cheapest"},
    {"min_price": 10},
]


def command(*arguments: str) -> str:
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    child = subprocess.Popen([sys.executable, str(SCRIPT), *arguments], **quiet)
    _, status, used = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"This failed: {' '.join(arguments)}")
    megabytes = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    cpu = used.ru_utime + used.ru_stime
    return f"{time.perf_counter() - start:.1f} s ({cpu:.1f} s CPU), {megabytes:.0f} MB"


def sync(size: int) -> str:
    """Each product has a description of 3,000 characters, and one in ten has four variations."""
    site = woocommerce.Site()
    for n, (sku, name, price, _, _, about) in enumerate(catalogue(size), 1):
        price, kind = price.replace(",", "."), "simple" if n % 10 else "variable"
        site.products[n] = woocommerce.product(n, name, price, sku=sku, type=kind)
        site.products[n]["description"] = (about * 10)[:3000]
        if kind == "variable":
            sizes = enumerate(["S", "M", "L", "XL"], size + 4 * n)
            site.variations[n] = [woocommerce.variation(*each, price) for each in sizes]
    os.environ.update(WOOCOMMERCE_KEY=woocommerce.KEY, WOOCOMMERCE_SECRET=woocommerce.SECRET)
    command("connect", "woocommerce", site.url)
    return f"{command('sync')}; again: {command('sync')}"


def change(size: int) -> str:
    """What the service does once the plugin has told it of one variable product."""
    site = woocommerce.Site()
    for n, (sku, name, price, *_) in enumerate(catalogue(size), 1):
        site.products[n] = woocommerce.product(n, name, price.replace(",", "."), sku=sku)
    os.environ.update(WOOCOMMERCE_KEY=woocommerce.KEY, WOOCOMMERCE_SECRET=woocommerce.SECRET)
    command("connect", "woocommerce", site.url)
    site.requests.clear()
    command("sync")
    whole, start = len(site.requests), time.process_time()
    site.products[1]["type"] = "variable"
    site.variations[1] = [woocommerce.variation(size + 1, "S", "9")]
    changes.receive({"changed": ["product:1"]})
    catch_up()
    cpu = time.process_time() - start
    return f"{len(site.requests) - whole} requests, {cpu:.2f} s CPU; a whole sync: {whole:,}"


def search(size: int, path: Path) -> Iterator[str]:
    """One product in seven is on sale. A sixth of the queries are empty."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["Kod", "Nazwa", "Cena", "Stan", "Kategoria", "Opis", "Cena promocyjna"])
        for n, row in enumerate(catalogue(size)):
            writer.writerow([*row, "" if n % 7 else f"{int(row[2].split(',')[0]) - 1},00"])
    command("import", str(path), "--currency", "PLN")
    start = time.process_time()
    search_products.invoke({"query": "kabel"})
    yield f"the first, which builds the index: {time.process_time() - start:.1f} s CPU"
    dice, asked = random.Random(1), [*queries(size), *[""] * 60]
    times: dict[str, list[float]] = {"wall": [], "CPU": []}
    for query in asked * 2:
        wall, cpu = time.perf_counter(), time.process_time()
        search_products.invoke({"query": query} | dice.choice(FILTERS))
        times["wall"].append((time.perf_counter() - wall) * 1000)
        times["CPU"].append((time.process_time() - cpu) * 1000)
    for clock, taken in times.items():
        cuts = statistics.quantiles(taken, n=100)
        yield f"{clock}: p50 {cuts[49]:.0f} ms, p95 {cuts[94]:.0f} ms of {len(taken)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--search", type=int, default=100_000, metavar="PRODUCTS")
    parser.add_argument("--sync", type=int, default=10_000, metavar="PRODUCTS")
    parser.add_argument("--change", type=int, default=100_000, metavar="PRODUCTS")
    sizes = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if sizes.sync:  # first, since a child's peak memory starts at its parent's
            os.environ["SHOP_DATABASE_URL"] = f"sqlite:///{folder}/synced.db"
            print(f"sync of {sizes.sync:,}: {sync(sizes.sync)}")
        if sizes.change:
            os.environ["SHOP_DATABASE_URL"] = f"sqlite:///{folder}/changed.db"
            print(f"one change among {sizes.change:,}: {change(sizes.change)}")
        if sizes.search:
            os.environ["SHOP_DATABASE_URL"] = f"sqlite:///{folder}/imported.db"
            found = search(sizes.search, Path(folder, "products.csv"))
            print(f"search_products on {sizes.search:,}", *found, sep="\n  ")


if __name__ == "__main__":
    main()
