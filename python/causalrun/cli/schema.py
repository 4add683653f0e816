import click


@click.command("schema")
def command() -> None:
    """Print the JSON Schema of configs, for completion in an editor."""
    import orjson

    from causalrun.config.schema import schema

    click.echo(orjson.dumps(schema(), option=orjson.OPT_INDENT_2))
