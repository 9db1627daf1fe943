"""A back end's templates, together with those that both share."""

import marshal
import sys
from collections.abc import MutableMapping
from functools import cache
from pathlib import Path
from types import CodeType

import jinja2

from reverie_brian.engine.build.cache import cached


class _Loader(jinja2.ChoiceLoader):
    """Keeps each template's bytecode in the build cache. Parsing them outlasts a small model's run."""

    def load(
        self, environment: jinja2.Environment, name: str, globals: MutableMapping[str, object] | None = None
    ) -> jinja2.Template:
        source, filename, _ = self.get_source(environment, name)

        def build(product: Path) -> None:
            product.write_bytes(marshal.dumps(environment.compile(source, name, filename)))

        file = cached((source, name, filename, jinja2.__version__, sys.version), ".template", build)
        code: CodeType = marshal.loads(file.read_bytes())
        return environment.template_class.from_code(environment, code, globals or {})


@cache
def templates(back_end: str) -> jinja2.Environment:
    folders = [jinja2.PackageLoader(f"reverie_brian.engine.{name}") for name in (back_end, "codegen")]
    return jinja2.Environment(
        loader=_Loader(folders),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
