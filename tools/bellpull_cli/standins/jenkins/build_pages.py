"""Everything under a build's URL."""

import html
import mimetypes
import re
from urllib.parse import quote

from werkzeug.exceptions import NotFound
from werkzeug.wrappers import Request, Response

from bellpull_cli.standins.jenkins import answers, build_exports, junit, logs
from bellpull_cli.standins.jenkins.builds import Build
from bellpull_cli.standins.jenkins.stages import Flow

_PAGE_LOG_BYTES = 20_000


def serve(build: Build, path: list[str], request: Request) -> Response:
    jenkins = build.job.jenkins
    is_pipeline = build.job.kind == "pipeline"
    match path:
        case ["api", "json"]:
            return answers.api(build_exports.build_bean(build), request)
        case ["stop" | "term" | "kill" as signal] if is_pipeline or signal == "stop":
            return _signal(build, signal, request)
        case ["term" | "kill" as name]:
            # Other builds have no such action. Stapler takes the name for a page, and adds the slash.
            if not request.path.endswith("/"):
                return answers.with_location(request, 302, f"{build.path}{name}/")
        case ["testReport", "api", "json"] if build.report and "junit" in jenkins.plugins:
            return answers.api(junit.REPORT(build.report), request)
        case ["testReport", "api", "json"] if report := build_exports.matrix_report(build):
            return answers.api(report, request)
        case [*owner, "logText", "progressiveText"]:
            return _progressive_text(build, owner, request)
        case ["consoleText"]:
            return Response(logs.console(build).plain(), mimetype="text/plain")
        case ["artifact", *parts] if "/".join(parts) in build.artifacts:
            return _artifact(build, "/".join(parts), request)
        case ["wfapi" | "execution", *_] if is_pipeline and "pipeline-stage-view" in jenkins.plugins:
            return answers.json(_stage_view(build, path, request))
        case [prefix, name] if is_pipeline and prefix == _graph_view_prefix(build, name):
            return _graph_view(Flow(build), name, request)
    raise NotFound


def _progressive_text(build: Build, owner: list[str], request: Request) -> Response:
    """Serves the log of the build, or of one of its steps."""
    match owner:
        case []:
            return logs.progressive(build, request)
        case ["execution", "node", node_id, "log"] if build.job.kind == "pipeline":
            text, is_running = Flow(build).step_log(node_id)
            return logs.progressive_text(text, is_running, build.job.jenkins.version, request)
    raise NotFound


def _signal(build: Build, signal: str, request: Request) -> Response:
    jenkins = build.job.jenkins
    answers.require_post(request)
    if build.end is None and "cancel" not in jenkins.permissions:
        answers.deny(jenkins.user, "hudson.model.Item.Cancel")
    build.signal(signal, jenkins.user)
    if request.referrer:
        return Response(status=302, headers={"Location": request.referrer})
    return answers.with_location(request, 302, build.path)


def _artifact(build: Build, path: str, request: Request) -> Response:
    if store := build.job.jenkins.artifact_store:
        location = f"{store.rstrip('/')}/{build.path}{quote(path)}"
        return Response(status=302, headers={"Location": location})
    content = build.artifacts[path]
    mimetype = mimetypes.guess_type(path)[0] or "application/octet-stream"
    # The suffix form, `bytes=-N`, is not understood and gets the whole file.
    wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("Range", ""))
    if wanted is None:
        return Response(content, mimetype=mimetype)
    start = int(wanted[1])
    part = content[start : int(wanted[2]) + 1 if wanted[2] else None]
    if not part:
        return Response(status=416)
    headers = {"Content-Range": f"bytes {start}-{start + len(part) - 1}/{len(content)}"}
    return Response(part, 206, headers, mimetype=mimetype)


def _stage_view(build: Build, path: list[str], request: Request) -> object:
    match path:
        case ["wfapi"] | ["wfapi", "describe"]:
            return Flow(build).describe(full=request.args.get("fullStages") == "true")
        case ["wfapi", "artifacts"]:
            return [
                {
                    "id": f"n{index}",
                    "name": name.rpartition("/")[2],
                    "path": name,
                    "url": f"/{build.path}artifact/{quote(name)}",
                    "size": len(content),
                }
                for index, (name, content) in enumerate(build.artifacts.items(), 1)
            ]
        case ["execution", "node", node_id, "wfapi", "describe"]:
            return Flow(build).describe_node(node_id)
        case ["execution", "node", node_id, "wfapi", "log"]:
            return Flow(build).node_log(node_id)
    raise NotFound


def _graph_view_prefix(build: Build, name: str) -> str | None:
    """Returns the path under which Graph View serves `name`, or None if the plugin is absent."""
    jenkins = build.job.jenkins
    if "pipeline-graph-view" not in jenkins.plugins:
        return None
    if jenkins.graph_view_path == "pipeline-graph" and name != "tree":
        return "pipeline-console"
    return jenkins.graph_view_path


def _graph_view(flow: Flow, name: str, request: Request) -> Response:
    match name, request.args.get("nodeId"):
        case "tree", _:
            return answers.json(flow.graph())
        case "allSteps", _:
            return answers.json(flow.graph_steps(None))
        case "steps", str(node_id):
            return answers.json(flow.graph_steps(node_id))
        case "log", str(node_id):
            return Response(flow.graph_log(node_id).plain(), mimetype="text/plain")
        case "steps" | "log", None:
            return answers.json({"status": "error", "message": "Error getting 'nodeId'"})
    raise NotFound


def front_page(build: Build) -> Response:
    """Returns the page that a person sees on following a link to the build."""
    text = logs.console(build)
    tail = b"".join(text.plain(text.next_line(text.size - _PAGE_LOG_BYTES))).decode(errors="replace")
    sections = {
        "Parameters": "\n".join(f"{name} = {value}" for name, value in build.parameters.items()),
        "Stages": "\n".join(f"{stage.real_state:9} {stage.name}" for stage in build.stages),
        "Console output": tail,
    }
    body = f"<p>{'Building' if build.end is None else build.outcome}</p>" + "".join(
        f"<h2>{title}</h2><pre>{html.escape(content)}</pre>" for title, content in sections.items() if content
    )
    return answers.page(build.display_name, body=body)
