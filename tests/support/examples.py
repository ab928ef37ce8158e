"""The example configurations in the manual, pointed at a world's stand-ins."""

from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


def use_example(world, name):
    text = (EXAMPLES / name).read_text(encoding="utf-8")
    text = text.replace("https://jenkins.example.com", world.jenkins_url)
    world.use_config(f'{text}\n[github]\napi_url = "{world.github.url}"')
