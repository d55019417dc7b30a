"""Pages from templates, in which the user's text stays text."""

from pathlib import Path
from typing import Any

lazy import jinja2

from niidmsl_cli.outputs.text import clock, create, figure, significant


def write_page(path: Path, template: str, package: str = __package__, **values: Any) -> None:
    """Render one of a package's templates, which may extend this package's `base.html`."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (package, __package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters.update(clock=clock, figure=figure, significant=significant)
    with create(path) as file:
        file.writelines(environment.get_template(template).generate(values))
