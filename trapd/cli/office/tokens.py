"""office token: which programs may read the API."""

from trapd.cli.office.stores import opened, reading
from trapd.cli.terminal import Store, new_app, show, table, warn
from trapd.records import utc_now

token = new_app(about="Which programs may read the API.")


@token.command()
def add(name: str, store: Store = "fleet.sqlite") -> None:
    """Print a new token for the program of that name. It is not shown again."""
    from trapd.office.store.audit import system_user
    from trapd.office.store.tokens import add_token

    with opened(store) as fleet, fleet.writing() as connection:
        secret = add_token(connection, name, system_user(), utc_now())
    print(secret)
    warn("Send it as the header `Authorization: Bearer TOKEN`.")


@token.command()
def revoke(name: str, store: Store = "fleet.sqlite") -> None:
    """End a token at once."""
    from trapd.office.store.audit import system_user
    from trapd.office.store.tokens import revoke_token

    with opened(store) as fleet, fleet.writing() as connection:
        revoke_token(connection, name, system_user(), utc_now())
    print(f"Revoked {name}.")


@token.command("list")
def list_tokens(store: Store = "fleet.sqlite") -> None:
    """List the tokens by name."""
    from trapd.office.store.tokens import all_tokens

    with reading(store) as fleet:
        rows = [(one.name, f"{one.made_at:%F}", one.made_by) for one in all_tokens(fleet)]
    show(table(("Name", "Made", "By"), rows, left=3))
