"""Notes each trigger and each attempt to stop something, as the bot sends it to Jenkins.

The bot is judged by what it aimed at. A request may be refused, or land when its number means something else.
"""

import json
import re
from collections import Counter
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

_BUILD_ACTION = re.compile(r"/job/([^/]+)/(?:([^/]+)/)?(\d+)/(?:stop|term|kill)")


@dataclass
class Trigger:
    at: float
    job: str
    parameters: dict
    #: The build that `reuse_build` named at that moment, if Jenkins had one.
    reused_build: object


class Witness:
    def __init__(self, jenkins, clock):
        self._jenkins, self._clock = jenkins, clock
        self.triggers = []
        #: (time, build or queue item), for those that were still live.
        self.stops = []
        #: For each `BOT_RUN_ID`, how many triggers landed late.
        self.late_triggers = Counter()
        #: What a late stop hit in place of its target.
        self.bystanders = []

    def see(self, call):
        """Returns words for the story, if the call is worth noting."""
        if "/buildWithParameters" in call.name:
            self._see_trigger(call)
            return f"triggers {_form(call)['BOT_RUN_ID']}"
        if target := self._target(call):
            self.stops.append((self._clock(), target))
            return f"sends {call.name.rpartition('/')[2]} for {target}"
        return None

    def delayed(self, call):
        """Returns the function that lands the call."""
        if "/buildWithParameters" in call.name:
            self.late_triggers[_form(call)["BOT_RUN_ID"]] += 1
        aimed_at = self._target(call)

        def land():
            hit = self._target(call)
            if hit and hit is not aimed_at:
                self.bystanders.append(hit)
            call.perform()

        return land

    def _see_trigger(self, call):
        job, parameters = re.search("/job/([^/]+)/", call.name)[1], _form(call)
        number = json.loads(parameters["BOT_OPTIONS"]).get("reuse_build")
        reused = self._jenkins.root.items[job].find(number) if number else None
        self.triggers.append(Trigger(self._clock(), job, parameters, reused))

    def _target(self, call):
        if not call.name.startswith("POST "):
            return None
        if "/queue/cancelItem" in call.name:
            return next((item for item in self._jenkins.queue if str(item.id) == _form(call)["id"]), None)
        if named := _BUILD_ACTION.search(call.name):
            job = self._jenkins.root.items[named[1]]
            build = (job.cell(named[2]) if named[2] else job).find(named[3])
            return build if build and build.building else None
        return None


def _form(call):
    text = f"{urlsplit(call.name.removeprefix('POST ')).query}&{call.body.decode()}"
    return dict(parse_qsl(text, keep_blank_values=True))
