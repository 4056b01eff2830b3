"""`init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from tthe.cli.common import AsJson, Overrides, emit
from tthe.errors import BadInput

Text = str | None


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write it in.")],
    domain: Annotated[
        Text, typer.Option(help="text, sql, datascience, programming, repository or tools.")
    ] = None,
    tasks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your tasks or logs. They stay in place.")
    ] = None,
    database: Annotated[
        Text, typer.Option("--database", "--databases", help="Sets tasks.databases.")
    ] = None,
    agent: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Your agent.")] = None,
    entry: Annotated[Text, typer.Option(metavar="M:F", help="Its module and function.")] = None,
    instructions: Annotated[Text, typer.Option(help="Sets options.instructions.")] = None,
    labels: Annotated[Path | None, typer.Option(help="Sets options.labels.")] = None,
    schema: Annotated[Path | None, typer.Option(help="Sets options.schema.")] = None,
    documents: Annotated[Path | None, typer.Option(help="Sets options.documents.")] = None,
    rules: Annotated[Path | None, typer.Option(help="Sets rules.")] = None,
    model: Annotated[Text, typer.Option(help="The solver's name.")] = None,
    provider: Annotated[Text, typer.Option(help="Its provider.")] = None,
    base_url: Annotated[Text, typer.Option(help="Its address.")] = None,
    api_key_env: Annotated[Text, typer.Option(help="Its key's variable.")] = None,
    teacher: Annotated[Text, typer.Option(help="The teacher's name.")] = None,
    teacher_provider: Annotated[Text, typer.Option(help="Its provider.")] = None,
    teacher_base_url: Annotated[Text, typer.Option(help="Its address.")] = None,
    teacher_api_key_env: Annotated[Text, typer.Option(help="Its key's variable.")] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Write DIR/experiment.toml, around your agent or an editable seed harness.

    With nothing of yours it has sample tasks. --set writes further settings into it.
    """
    from tthe.cli.scaffold import relative, write_example, write_own

    if bool(agent) != bool(entry):
        raise BadInput("--agent FOLDER and --entry MODULE:FUNCTION go together.")
    if provider == "openai" and not model:
        raise BadInput("--provider openai needs --model: the name that the server knows it by.")
    if (teacher_provider or teacher_base_url or teacher_api_key_env) and not teacher:
        raise BadInput("Name the teacher's model with --teacher.")
    if not all(name.isidentifier() for name in (api_key_env, teacher_api_key_env) if name):
        raise BadInput("--api-key-env takes the name of a variable, not the key itself.")
    options = {
        "instructions": instructions,
        "labels": labels,
        "schema": schema,
        "documents": documents,
    }
    given: dict[str, str | Path | None] = {
        "rules": rules,
        "tasks.path": tasks,
        "tasks.databases": Path(database) if database and "://" not in database else database,
        "agent.path": agent,
        "agent.entry": entry,
        **_endpoint("model", model, provider, base_url, api_key_env),
        **_endpoint(
            "model.teacher", teacher, teacher_provider, teacher_base_url, teacher_api_key_env
        ),
        **{f"options.{key}": value for key, value in options.items()},
    }
    settings = [
        f"{key}={relative(folder, value) if isinstance(value, Path) else value}"
        for key, value in given.items()
        if value
    ]
    is_text = not database and (agent or any(options.values()))
    domain, settings = domain or ("text" if is_text else "sql"), [*settings, *(overrides or ())]
    if is_own := bool(tasks or database or is_text):
        path, found = write_own(folder, domain, settings, has_tasks=bool(tasks))
    else:
        path, found = write_example(folder, domain, settings), "It has sample tasks."
    step = f"tthe {'watch' if is_own and not tasks else 'run'} {shlex.quote(str(path))}"
    document = {"experiment": str(path), "tasks": found}
    emit(as_json, document, lambda: f"Wrote {path}. {found}\nNext: {step}")


def _endpoint(table: str, *values: Text) -> dict[str, Text]:
    keys = ("name", "provider", "base_url", "api_key_env")
    return {f"{table}.{key}": value for key, value in zip(keys, values, strict=True)}
