"""Notes each trigger, each attempt to stop something and each comment, as the bot sends it.

The bot is judged by what it aimed at. A request may be refused, or land when its number means something else.
"""

import re
from collections import Counter
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlsplit

from .workload import Order

_JOB = r"/job/(?P<job>[^/]+)/(?:job/(?P<branch>[^/]+)/)?"
_BUILD_ACTION = re.compile(_JOB + r"(?:(?P<cell>[^/]+)/)?(?P<number>\d+)/(?:stop|term|kill)")
_REQUEST_TO_BUILD = re.compile(_JOB + r"build(?P<with_parameters>WithParameters)?(?:\?|$)")
_MARKER = re.compile(rb"<!-- bellpull:1 (\S+) (\S+) -->")


@dataclass(eq=False)
class Trigger:
    at: float
    #: The job, or the multibranch project that has a job for `branch`.
    job: str
    branch: str | None
    parameters: dict
    #: The build that `reuse_build` named at that moment, if Jenkins had one.
    reused_build: object
    #: The job that had that name then.
    aimed_at: object
    #: The queue item that Jenkins made for it or merged it into, if it arrived.
    item: object = None
    is_late: bool = False
    #: The bot was told which item that is.
    was_answered: bool = True


@dataclass
class Scan:
    at: float
    project: object
    arrived: bool = False


@dataclass
class Stop:
    at: float
    #: A build or queue item that was still live.
    target: object
    #: Who had asked for it by then, or for the build that it is a part of.
    causes: list


class Witness:
    def __init__(self, jenkins, clock):
        self._jenkins, self._clock = jenkins, clock
        self.triggers, self.scans, self.stops = [], [], []
        #: For each `BOT_RUN_ID`, how many triggers landed late.
        self.late_triggers = Counter()
        #: What a late stop hit in place of its target.
        self.bystanders = []
        #: The request's id and the kind of each comment, in the order in which they were sent.
        self.comments = []

    def see(self, call, answered=True):
        """Returns words for the story, if the call is worth noting."""
        if re.match("POST .*/comments", call.name) and (marker := _MARKER.search(call.body)):
            self.comments.append((marker[1].decode(), marker[2].decode()))
        named = _REQUEST_TO_BUILD.search(call.name)
        if _is_trigger(named):
            trigger = self._see_trigger(call, named, answered)
            return f"triggers {trigger.parameters.get('BOT_RUN_ID') or trigger.branch}"
        if named:
            self._see_scan(call, self._job(named))
            return f"has {named['job']} scanned"
        if target := self._target(call):
            self.stops.append(Stop(self._clock(), target, list((target.upstream or target).causes)))
            return f"sends {call.name.rpartition('/')[2]} for {target}"
        return None

    def delayed(self, call):
        """Returns the function that lands the call, which is the last that was seen."""
        if _is_trigger(_REQUEST_TO_BUILD.search(call.name)):
            self.triggers[-1].is_late = True
            self.late_triggers[_form(call).get("BOT_RUN_ID")] += 1
        aimed_at = self._target(call)

        def land():
            hit = self._target(call)
            if hit and hit is not aimed_at:
                self.bystanders.append(hit)
            call.perform()

        return land

    def _see_trigger(self, call, named, answered):
        parameters, job = _form(call), self._job(named)
        number = Order(parameters).options.get("reuse_build")
        reused = job.find(number) if number and job else None
        branch = named["branch"] and unquote(unquote(named["branch"]))
        trigger = Trigger(self._clock(), named["job"], branch, parameters, reused, job, was_answered=answered)
        self.triggers.append(trigger)

        def note_item(status, headers):
            if id := re.search(r"/queue/item/(\d+)", headers.get("Location", "")):
                trigger.item = (self._jenkins.scheduler.left | self._jenkins.scheduler.live)[int(id[1])]

        _on_arrival(call, note_item)
        return trigger

    def _see_scan(self, call, project):
        scan = Scan(self._clock(), project)
        self.scans.append(scan)
        _on_arrival(call, lambda status, headers: setattr(scan, "arrived", status == 302))

    def _job(self, named):
        job = self._jenkins.root.items[named["job"]]
        return job.items.get(unquote(named["branch"])) if named["branch"] else job

    def _target(self, call):
        if not call.name.startswith("POST "):
            return None
        if "/queue/cancelItem" in call.name:
            return next((item for item in self._jenkins.queue if str(item.id) == _form(call)["id"]), None)
        named = _BUILD_ACTION.search(call.name)
        if not named or not (job := self._job(named)):
            return None
        build = (job.cell(named["cell"]) if named["cell"] else job).find(named["number"])
        return build if build and build.building else None


def _is_trigger(named):
    """The same path on a multibranch project itself asks for a scan."""
    return bool(named and (named["branch"] or named["with_parameters"]))


def _on_arrival(call, note):
    """Shows Jenkins's response to `note`, whenever the call is performed and whether or not the bot hears."""
    perform = call.perform

    def perform_and_note():
        status, headers, content = perform()
        note(status, dict(headers))
        return status, headers, content

    call.perform = perform_and_note


def _form(call):
    text = f"{urlsplit(call.name.removeprefix('POST ')).query}&{call.body.decode()}"
    return dict(parse_qsl(text, keep_blank_values=True))
