"""`numbagpt styles`."""

import json

import click


@click.command()
@click.argument("query", metavar="[QUERY]...", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
def styles(query: tuple[str, ...], as_json: bool) -> None:
    """List the built-in styles, each with three generated names.

    \b
      numbagpt styles norse
      numbagpt generate --style historic/viking
    """
    from numbagpt.pretrained.styles import format_suggestions, search_styles

    text = " ".join(query)
    if not (matches := search_styles(text)):
        raise click.ClickException(f"No style matches {text!r:.60}. {format_suggestions(text)}")
    width = max(len(style.name) for style in matches)
    for style in matches:
        if as_json:
            print(json.dumps({"style": style.name, "samples": style.samples}, ensure_ascii=False))
        else:
            print(f"{style.name:{width}}  {', '.join(style.samples)}")
