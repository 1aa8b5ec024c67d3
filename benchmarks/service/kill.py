"""500 conversations on two processes, each request to either, while one process is killed.

    python -m benchmarks.service.kill POSTGRESQL_URL

The URL names an empty database. Each conversation asks, is paused, confirms a write and reloads.
"""

import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from callgate import Store
from tests.service.clients import SECRET, command, until
from tests.service.crowd import cancel_an_order
from tests.service.kiosk import Kiosk

CONVERSATIONS, AT_ONCE = 500, 100


def main(url):
    settings = {"CALLGATE_STORE": url, "CALLGATE_SECRET": SECRET}
    settings |= {"CALLGATE_ADDRESS_RATE": "100000", "CALLGATE_DAILY_COST": "1000"}
    with (
        tempfile.TemporaryDirectory() as folder,
        command(folder, **settings) as (doomed, first),
        command(folder, **settings) as (_, second),
        ThreadPoolExecutor(AT_ONCE) as pool,
        Store(url) as store,
    ):
        kiosk, began = Kiosk(folder), time.monotonic()
        crowd = [pool.submit(cancel_an_order, [first, second], n) for n in range(CONVERSATIONS)]
        until(lambda: len(kiosk.effects) >= CONVERSATIONS // 3, seconds=600)
        doomed.kill()
        doomed.wait()
        orphans = sum(run.abandoned for run in store.runs(limit=10 * CONVERSATIONS))
        ended = sum(len(each.result()) == 4 for each in crowd)
        runs = store.runs(limit=10 * CONVERSATIONS)
        writes = Counter(
            call.outcome for run in runs for call in run.calls if call.name == "cancel"
        )
        repeated = len(kiosk.effects) - len(set(kiosk.effects))
        print(f"{ended} of {CONVERSATIONS} conversations ended in {time.monotonic() - began:.0f} s")
        print(f"runs: {dict(Counter(run.status for run in runs))}, {orphans} seen abandoned")
        print(f"writes: {dict(writes)}, {len(kiosk.effects)} took effect, {repeated} repeated")
    return ended != CONVERSATIONS or repeated > 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
