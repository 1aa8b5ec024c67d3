"""All that the add-ons need of the kernel beyond its public names.

Each name is imported at its first use, so that a command loads only the libraries that it needs.
"""

from typing import TYPE_CHECKING

from callgate._util.imports import lazy

_NAMES = {
    "_core.arguments": "InvalidArgumentsError validator",
    "_errors": "TooLongError",
    "_core.ledger": "RunExistsError SavedCall SavedRun",
    "_core.output": "FINAL_ANSWER",
    "_core.patterns": "is_checkable",
    "_core.policy": "Context Policy policy_of user_of",
    "_core.records": "EngineName",
    "_core.schema": "Json definition flattened mended",
    "_core.view": "call_view run_view",
    "_models.backend": "Backend PACER",
    "_models.faults": "LONGEST_WAIT TransientError",
    "_models.prices": "has_price",
    "_models.request": "Request",
    "_run.budget": "exhausted",
    "_run.lease": "consult",
    "_run.prompt": "as_template",
    "_run.question": "Options new_run",
    "_run.runner": "Runner",
    "_run.caller": "Caller HandOver Watcher",
    "_run.settings": "Model",
    "_run.subagent": "SubAgent",
    "_store.desk": "Allowance Desk Note as_of_now",
    "_store.memory_desk": "MemoryDesk",
    "_store.stats": "FLAGGED_ABOVE",
    "_store.store": "default_url",
    "_store.tables": "runs",
}

if TYPE_CHECKING:
    from callgate._core.arguments import InvalidArgumentsError as InvalidArgumentsError
    from callgate._core.arguments import validator as validator
    from callgate._core.ledger import RunExistsError as RunExistsError
    from callgate._core.ledger import SavedCall as SavedCall
    from callgate._core.ledger import SavedRun as SavedRun
    from callgate._core.output import FINAL_ANSWER as FINAL_ANSWER
    from callgate._core.patterns import is_checkable as is_checkable
    from callgate._core.policy import Context as Context
    from callgate._core.policy import Policy as Policy
    from callgate._core.policy import policy_of as policy_of
    from callgate._core.policy import user_of as user_of
    from callgate._core.records import EngineName as EngineName
    from callgate._core.schema import Json as Json
    from callgate._core.schema import definition as definition
    from callgate._core.schema import flattened as flattened
    from callgate._core.schema import mended as mended
    from callgate._core.view import call_view as call_view
    from callgate._core.view import run_view as run_view
    from callgate._errors import TooLongError as TooLongError
    from callgate._models.backend import PACER as PACER
    from callgate._models.backend import Backend as Backend
    from callgate._models.faults import LONGEST_WAIT as LONGEST_WAIT
    from callgate._models.faults import TransientError as TransientError
    from callgate._models.prices import has_price as has_price
    from callgate._models.request import Request as Request
    from callgate._run.budget import exhausted as exhausted
    from callgate._run.caller import Caller as Caller
    from callgate._run.caller import HandOver as HandOver
    from callgate._run.caller import Watcher as Watcher
    from callgate._run.lease import consult as consult
    from callgate._run.prompt import as_template as as_template
    from callgate._run.question import Options as Options
    from callgate._run.question import new_run as new_run
    from callgate._run.runner import Runner as Runner
    from callgate._run.settings import Model as Model
    from callgate._run.subagent import SubAgent as SubAgent
    from callgate._store.desk import Allowance as Allowance
    from callgate._store.desk import Desk as Desk
    from callgate._store.desk import Note as Note
    from callgate._store.desk import as_of_now as as_of_now
    from callgate._store.memory_desk import MemoryDesk as MemoryDesk
    from callgate._store.stats import FLAGGED_ABOVE as FLAGGED_ABOVE
    from callgate._store.store import default_url as default_url
    from callgate._store.tables import runs as runs
else:
    __getattr__ = lazy(globals(), _NAMES)
