"""A real IPython kernel to run cells in."""

import re
from dataclasses import dataclass, field

from jupyter_client.manager import start_new_kernel


@dataclass
class Output:
    text: str = ""  # Streams, plain results and tracebacks.
    error: str = ""
    shown: list[dict] = field(default_factory=list)
    widget_html: list[str] = field(default_factory=list)


class Kernel:
    def __init__(self, **options):
        self.manager, self.client = start_new_kernel(kernel_name="python3", **options)

    def run(self, code, *, may_fail=False):
        output = Output()

        def note(message):
            kind, content = message["msg_type"], message["content"]
            if kind == "stream":
                output.text += content["text"]
            elif kind == "error":
                output.error = content["ename"]
                output.text += re.sub(r"\x1b\[[\d;]*m", "", "\n".join(content["traceback"]))
            elif kind == "execute_result":
                output.text += content["data"]["text/plain"]
            if kind in ("execute_result", "display_data", "update_display_data"):
                output.shown.append(content["data"])
            elif kind == "comm_msg" and "value" in content["data"].get("state", {}):
                output.widget_html.append(content["data"]["state"]["value"])

        self.client.execute_interactive(code, output_hook=note, timeout=90, stop_on_error=False)
        assert may_fail or not output.error, output.text
        return output

    def close(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)
