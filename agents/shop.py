"""The shop assistant. Try: python agents/shop.py ask "Ile kosztuje klawiatura?" """

import sys
from pathlib import Path

if __name__ == "__main__":  # run by path, so `tools` and `prompts` are one folder up
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from callgate import Agent, Limits, Store, cli
from prompts.shop import LOOKUPS, PROMPT
from prompts.shop_sentences import SENTENCES
from shop import commands, doctor, live_commands
from shop.site import SITE
from tools.shop import TOOLS, demo_sign_in, forget_tickets, hand_off_stopped_run

agent = Agent(
    TOOLS,
    prompt=PROMPT,
    name="shop",
    store=Store.from_env(),
    limits=Limits(history_tokens=8000),  # or else each turn of a long chat would cost more
    metadata={"local_sentences": SENTENCES, "local_lookups": LOOKUPS},
    on_stop=hand_off_stopped_run,
    on_forget=forget_tickets,
)

app = cli(agent, default_context=demo_sign_in, site=SITE)
app.command("import")(commands.import_files)
app.command("import-policies")(commands.import_policies)
app.command("connect")(commands.connect)
app.command("disconnect")(commands.disconnect)
app.command("sync")(commands.sync_shop)
app.command("pages")(live_commands.pages)
app.command("doctor")(doctor.command(agent, SITE))
app.command("inbox")(commands.inbox)
app.command("notify")(commands.notify)

if __name__ == "__main__":
    app()
