"""The configuration file, as people write and save it."""

import codecs
import tomllib

import pytest

from bellpull.config import ConfigError, from_document, load
from bellpull.messages import RepoRef
from bellpull.registry import Registry

SERVER = '[jenkins.main]\nurl = "https://ci.example.com/jenkins"\n'
REPO = '[repos."Acme/Engine"]\n'
SMALLEST = SERVER + REPO + 'job = "a/b"\n'
ROOT = "https://ci.example.com/jenkins"
HERE = 'repos."Acme/Engine"'
SECRET = "hunter2"


def cases(table):
    return pytest.mark.parametrize("case", table.values(), ids=table.keys())


def read(text):
    return from_document(tomllib.loads(text), "ci.toml")


def engine(text):
    return read(text).repos["acme/engine"]


def complaint(text):
    with pytest.raises(ConfigError) as caught:
        read(text)
    return str(caught.value)


def with_job(job):
    return f"{SERVER}{REPO}job = '{job}'\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF8 * 2, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (b"", "utf-16-le"),
        (b"", "utf-16-be"),
        (codecs.BOM_UTF32_LE, "utf-32-le"),
    ],
)
def test_it_reads_the_same_however_it_was_saved(tmp_path, mark, encoding, newline):
    text = SMALLEST + 'contact = """Zoë,\nor Sam"""'
    path = tmp_path / "ci.toml"
    path.write_bytes(mark + text.replace("\n", newline).encode(encoding))
    assert load(path) == read(text)


# fmt: off
@cases({
    "a legacy encoding": ('a = 1\nb = "Zoë"'.encode("cp1252"), "line 2 is not UTF-8 or UTF-16. Save"),
    "curly quotes": ("job = “a”".encode(), "straight"),
    "a non-breaking space": ('job\u00a0= "a"'.encode(), "non-breaking"),
    "an unquoted repository": (b"[repos.acme/engine]", "Quote the name"),
    "a Markdown fence": (b"```toml\na = 1\n```", "fence"),
    "a backslash": (b'redact = ["\\d"]', "single quotes"),
    "a bare secret": (f"\ntoken = {SECRET}\n".encode(), "line 2"),
    "no file": (None, "cannot be read"),
})
def test_a_file_that_cannot_be_read_is_named_with_the_cause(tmp_path, case):
    data, cause = case
    path = tmp_path / "ci.toml"
    if data:
        path.write_bytes(data)
    with pytest.raises(ConfigError, match=cause) as caught:
        load(path)
    assert str(caught.value).startswith(f"{path}: ")
    assert SECRET not in str(caught.value)


@cases({
    "a path": (" /a/b/ ", "a/b"),
    "a job called job": ("a/job", "a/job"),
    "a number as a name": ("release/12", "release/12"),
    "a URL": (f"{ROOT}/job/a/job/b/", "a/b"),
    "the host's case and port": ("HTTPS://CI.example.com:443/jenkins/job/a", "a"),
    "views": (f"{ROOT}/view/All/job/a/view/job/job/b", "a/b"),
    "one's own view": (f"{ROOT}/user/sam/my-views/view/all/job/a", "a"),
    "a build": (f"{ROOT}/job/a/job/b/3670/", "a/b"),
    "a console": (f"{ROOT}/job/a/lastFailedBuild/console#footer", "a"),
    "an artifact": (f"{ROOT}/job/a/12/artifact/job/c", "a"),
    "the build form": (f"{ROOT}/job/a/build?delay=0sec", "a"),
    "Blue Ocean": (f"{ROOT}/blue/organizations/jenkins/a%2Fb/detail/b/12/pipeline", "a/b"),
    "percent-encoding": (f"{ROOT}/job/My%20Team/job/caf%C3%A9+", "My Team/café+"),
    "a template": (f"{ROOT}/job/a/job/{{base}}/job/b", "a/{base}/b"),
    "an encoded template": (f"{ROOT}/job/%7Bbase%7D", "{base}"),
    "a URL's path": ("/job/a/job/b/", "a/b"),
    "a URL's path to a console": ("job/a/job/b%20c/12/console", "a/b c"),
    "a page's title": ("a » job » b #12", "a/job/b"),
})
def test_a_job_may_be_pasted(case):
    job, path = case
    pipeline = engine(with_job(job) + f"base_job = '{job}'\nchild_jobs = ['{job}']").pipelines["default"]
    assert (pipeline.job, pipeline.base_job, *pipeline.child_jobs) == (path, path, path)
    assert pipeline.server == "main"


@cases({
    "another server": ("https://other.example.com/job/a", "not on any server"),
    "another context path": (f"{ROOT}2/job/a", "not on any server"),
    "a view": (f"{ROOT}/view/All/", "not the address of a job"),
    "a path after /job/": (f"{ROOT}/job/a/b", "where the job's name ends"),
    "an encoded slash": (f"{ROOT}/job/a%2Fb", "where the job's name ends"),
    "no scheme": ("ci.example.com/job/a", "part of an address"),
    "the end of an address": ("a/job/b", "part of an address"),
    "an encoded path": ("My%20Team/b", "percent-encoded"),
    "backslashes": ("a\\b", "not a name that Jenkins allows"),
    "a shell variable": ("a/${base}", "not a name that Jenkins allows"),
    "a parent folder": ("a/../b", "not a name that Jenkins allows"),
    "nothing": ("", "not a name that Jenkins allows"),
    "a broken address": ("https://[ci/job/a", "plain http(s) address"),
    "an unknown variable": ("a/{bsae}", "Use {base}"),
})
def test_a_doubtful_job_is_refused(case):
    job, cause = case
    message = complaint(with_job(job))
    assert message.startswith(f"ci.toml: {HERE}.job: ")
    assert cause in message


@cases({
    "nothing": ("", "jenkins", "[jenkins.main]"),
    "no repositories": (SERVER + "[repos]", "repos", "is empty"),
    "an unnamed server": (SMALLEST.replace(".main", ""), "jenkins.url", "[jenkins.main]"),
    "no scheme": (SMALLEST.replace("https://", ""), "jenkins.main.url", "http(s)"),
    "a job as the server": (
        SMALLEST.replace(ROOT, f"{ROOT}/view/x/job/a"), "jenkins.main.url", f'Use "{ROOT}"',
    ),
    "GitHub's site": (
        SMALLEST + '[github]\napi_url = "https://github.com/"', "github.api_url", "api.github.com",
    ),
    "a mistyped table": (SMALLEST + "[default]", "default", "nearest is defaults"),
    "a mistyped key": (SMALLEST + "contxt = 'a'", f"{HERE}.contxt", "nearest is context"),
    "a key too far down": (SMALLEST + "poll_seconds = 5", f"{HERE}.poll_seconds", "top of the file"),
    "a key too far up": ("prefix = '/ci'\n" + SMALLEST, "prefix", "[defaults]"),
    "a key under a flag": (
        SMALLEST + "flags.access.hlep = ''", f"{HERE}.flags.access.hlep", "nearest is help",
    ),
    "a key under a rule": (SMALLEST + "access.run.team = []", f"{HERE}.access.run.team", "nearest is teams"),
    "no job": (SERVER + REPO, f"{HERE}.job", "Add job ="),
    "no job in a pipeline": (SERVER + REPO + "pipelines.a = {}", f"{HERE}.pipelines.a.job", "Add job ="),
    "an unused job": (SMALLEST + "pipelines.a.job = 'c'", f"{HERE}.job", "not used"),
    "a pipeline's name": (SMALLEST + "pipelines.'a b' = {}", f'{HERE}.pipelines."a b"', "a letter"),
    "text for a list": (SMALLEST + "stages = 'A'", f"{HERE}.stages", "a list"),
    "a number in a list": (SMALLEST + "stages = [1]", f"{HERE}.stages", "only text"),
    "out of range": ("poll_seconds = 0\n" + SMALLEST, "poll_seconds", "greater than or equal to 1"),
    "a prefix": (SMALLEST + "prefix = 'bot'", f"{HERE}.prefix", '"/bot"'),
    "a pattern": (SMALLEST + "redact = ['(']", f"{HERE}.redact", "Escape"),
    "an inherited value": (SMALLEST + "[defaults]\nwait_hours = 'x'", "defaults.wait_hours", "a number"),
    "an inherited part of a table": (
        SMALLEST + "access.run = {}\n[defaults]\naccess.skip.role = 'boss'",
        "defaults.access.skip.role", "'admin'",
    ),
    "a value that a pipeline inherits": (SMALLEST + "paths = 1\npipelines.a = {}", f"{HERE}.paths", "a list"),
    "an id for all": (SMALLEST + "[defaults]\nid = 1", "defaults.id", "one repository"),
    "an id twice": (SMALLEST + "id = 1\n[repos.'a/b']\njob = 'a'\nid = 1", f"{HERE}.id", "its own"),
    "a repository twice": (SMALLEST + "[repos.'acme/engine']", 'repos."acme/engine"', "twice"),
    "a repository's URL": (
        SERVER + "[repos.'https://github.com/a/b']", 'repos."https://github.com/a/b"', "owner/name",
    ),
    "which server": (SMALLEST + "[jenkins.b]\nurl = 'http://b'", f"{HERE}.server", "main, b"),
    "two servers at one address": (
        with_job(f"{ROOT}/job/a") + f"[jenkins.b]\nurl = '{ROOT}'", f"{HERE}.job", "b, main",
    ),
    "one context for two": (
        SMALLEST + "context = 'x'\npipelines = { a = {}, b = {} }", f"{HERE}.context", "its own",
    ),
    "a flag set": (SMALLEST + "flag_set = 'cpu'", f"{HERE}.flag_set", "gpu, basic, none"),
    "dropping no flag": (SMALLEST + "drop_flags = ['debgu']", f"{HERE}.drop_flags", "Use: debug"),
    "dropping a needed flag": (SMALLEST + "drop_flags = ['stage-list']", f"{HERE}.drop_flags", "Drop both"),
    "a flag's name": (SMALLEST + "flags.my_flag = {}", f"{HERE}.flags.my_flag", "with dashes"),
    "a reserved flag": (SMALLEST + "flags.commit = {}", f"{HERE}.flags.commit", "another name"),
    "a flag with dashes": (SMALLEST + "flags.--x.value = 'lst'", f"{HERE}.flags.--x.value", "'list'"),
    "partial": (SMALLEST + "flags.x.partial = 'smoke'", f"{HERE}.flags.x.partial", "true, false or a list"),
    "choices of a switch": (SMALLEST + "flags.x.choices = ['a']", f"{HERE}.flags.x.value", '"list"'),
    "a conflict with no flag": (
        SMALLEST + "flags.x.conflicts = ['y']", f"{HERE}.flags.x.conflicts", "other flags",
    ),
    "one of a switch": (SMALLEST + "flags.x.needs_one = 'debug'", f"{HERE}.flags.x.needs_one", "list flag"),
    "a public command": (SMALLEST + "access.help = {}", f"{HERE}.access.help", "run, kill"),
    "a team's title": (SMALLEST + "access.run.teams = ['CI Admins']", f"{HERE}.access.run.teams", "slugs"),
    "an empty label": (SMALLEST + "access.run.label = ''", f"{HERE}.access.run.label", "guard nothing"),
    "a non-breaking space": (SMALLEST + "context = 'CI\u00a0run'", f"{HERE}.context", "Retype"),
    "a zero-width space": (SMALLEST + "stages = ['A\u200b']", f"{HERE}.stages", "Retype"),
    "no commit": (SMALLEST + "parameters.PR = '{pr}'", f"{HERE}.parameters", "{sha}"),
    "a shell variable": (SMALLEST + "parameters.A = '${sha}'", f"{HERE}.parameters.A", "no $"),
    "Jenkins's own parameter": (
        SMALLEST + "parameters.delay = '{sha}'", f"{HERE}.parameters.delay", "reserved",
    ),
})
def test_an_error_names_the_file_the_key_as_written_and_the_fix(case):
    text, key, fix = case
    first = complaint(text).splitlines()[0]
    assert first.startswith(f"ci.toml: {key}: ")
    assert fix in first


@cases({
    "a token": SMALLEST + f"[github]\ntoken = '{SECRET}'",
    "an API key": SERVER + f"API_KEY = '{SECRET}'\n",
    "in a server's URL": with_job(f"{ROOT}/job/a").replace("//", f"//sam:{SECRET}@", 1),
    "with a slash, in a URL": SMALLEST.replace("//", f"//sam:{SECRET}/x@"),
    "as a port": SMALLEST.replace(".com", f".com:{SECRET}"),
    "in a query": SMALLEST.replace('/jenkins"', f'/job/a?token={SECRET}"'),
    "in a job's URL": with_job(f"https://sam:{SECRET}@ci.example.com/jenkins/job/a"),
    "in a clone URL": SERVER + f"[repos.'https://{SECRET}@github.com/a/b']",
    "as a key": SMALLEST + f"ghp_{SECRET} = 1",
    "as a parameter": SMALLEST + f"parameters = {{ token = '{SECRET}', A = '{{sha}}' }}",
    "of the wrong type": SMALLEST + f"first_number = '{SECRET}'",
})
def test_an_error_never_repeats_a_secret(case):
    assert SECRET not in complaint(case)
# fmt: on


def test_trailing_slashes_and_letter_case_do_not_count():
    config = read(SMALLEST.replace(ROOT, f" {ROOT}/ ") + '[github]\napi_url = "https://API.github.com/"')
    assert config == read(SMALLEST)
    assert Registry(config.repos).find(RepoRef(id=1, name="ACME/engine"))


def test_a_job_s_url_picks_its_server():
    servers = "[jenkins.top]\nurl = 'http://10.0.0.1'\npublic_url = 'https://ci.example.com'\n"
    for url, server in ((f"{ROOT}/job/a", "main"), ("https://ci.example.com/job/a", "top")):
        assert engine(servers + with_job(url)).pipelines["default"].server == server


def test_defaults_merge_tables_and_replace_lists_and_parameters():
    config = read(f"""{SERVER}
        [defaults]
        job = "ci/{{name}}"
        bots = ["a[bot]"]
        access.skip.role = "admin"
        parameters.A = "{{sha}}"
        [repos."a/plain"]
        [repos."a/own"]
        bots = ["b[bot]"]
        access.skip.users = ["sam"]
        parameters.B = "{{sha}}"
        pipelines = {{ x = {{}}, y = {{ job = "y" }} }}""")
    plain, own = config.repos.values()
    assert (plain.bots, plain.access["skip"].users) == (("a[bot]",), ())
    assert plain.pipelines["default"].parameters == {"A": "{sha}"}
    assert (own.bots, own.access["skip"].role, own.access["skip"].users) == (("b[bot]",), "admin", ("sam",))
    assert [(one.job, one.context, list(one.parameters)) for one in own.pipelines.values()] == [
        ("ci/{name}", "ci/jenkins/x", ["B"]),
        ("y", "ci/jenkins/y", ["B"]),
    ]


def test_flag_sets():
    gpu, basic, none = (
        set(engine(f"{SMALLEST}flag_set = '{name}'").flags) for name in ("gpu", "basic", "none")
    )
    assert gpu == set(engine(SMALLEST).flags)
    assert gpu - basic >= {
        "gpu-type",
        "test-backend",
        *(f"{how}-multi-gpu-test" for how in ("add", "only", "disable")),
    }
    assert {"stage-list", "debug"} < basic < gpu
    assert not none


def test_flags_are_dropped_declared_and_amended():
    flags = engine(f"""{SMALLEST}
        flag_set = "basic"
        drop_flags = ["--debug", "test-backend"]
        flags.suite = {{ value = "list", partial = ["smoke"] }}
        flags.--stage-list.help = "Ours."
        flags.gpu-type.choices = ["A10"]""").flags
    assert not {"debug", "test-backend"} & flags.keys()
    assert flags["suite"].partial == ("smoke",)
    assert (flags["stage-list"].help, flags["stage-list"].value) == ("Ours.", "list")
    assert (flags["gpu-type"].value, flags["gpu-type"].partial) == ("list", True)


def test_a_flag_declared_outside_its_set_owes_nothing_to_the_built_in_one():
    debug = engine(SMALLEST + "flag_set = 'none'\nflags.debug.help = 'Build with symbols.'").flags["debug"]
    assert (debug.partial, debug.needs_one) == (False, None)
