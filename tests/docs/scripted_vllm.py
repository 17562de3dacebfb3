"""Takes vLLM's place in the GPU walk. Whatever it is asked, it gives the plan for that walk's question."""

import signal
import sys

from tests.scripted_model import ScriptedModel, plan, step

CORRELATION = plan(step("group", aggregates=[{"name": "correlation", "expression": "corr(quantity, freight)"}]))

if __name__ == "__main__":
    models = {"data": [{"id": sys.argv[2], "max_model_len": 32768}]}
    with ScriptedModel([CORRELATION], models=models, port=int(sys.argv[-1].removeprefix("--port="))):
        signal.pause()
