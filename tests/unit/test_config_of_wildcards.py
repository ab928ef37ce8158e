"""The settings under `[repos."owner/*"]`."""

from tests.unit.test_config import REPO, SERVER, cases, complaint

ALL = SERVER + '[repos."acme/*"]\njob = "ci"\n'


@cases({
    "part of a name": (SERVER + '[repos."acme/lib-*"]\njob = "a"', "Narrow that with exclude"),
    "every owner": (SERVER + '[repos."*/*"]\njob = "a"', "may have a * only"),
    "an id": (ALL + "id = 5", "id: belongs to one repository"),
    "no list": (ALL + 'exclude = "site"', "exclude: must be a list"),
    "another owner": (ALL + 'exclude = ["other/site"]', "names of this owner's repositories"),
    "an address": (ALL + 'exclude = ["https://github.com/acme/site"]', "names of this owner's"),
    "under an exact name": (SERVER + REPO + 'job = "a"\nexclude = ["b"]', 'belongs under [repos."owner/*"]'),
    "under the defaults": (ALL + '[defaults]\nexclude = ["b"]', "defaults.exclude: belongs under"),
    "one multibranch project for all": (ALL + 'kind = "multibranch"', "Put {name} in it"),
})  # fmt: skip
def test_mistakes(case):
    text, advice = case
    assert advice in complaint(text)
