"""The safari assistant: `callgate safari ask "How far is Arusha from the Serengeti?"`."""

import sys
from pathlib import Path

if __name__ == "__main__":  # run by path, so `tools` and `prompts` are one folder up
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from callgate import Agent, Store, cli
from prompts.safari import PROMPT
from prompts.safari_sentences import SENTENCES
from tools.safari import calculate_distance, get_weather

agent = Agent(
    [calculate_distance, get_weather],
    prompt=PROMPT,
    name="safari",
    store=Store.from_env(),
    metadata={"local_sentences": SENTENCES},
)

if __name__ == "__main__":
    cli(agent)()
