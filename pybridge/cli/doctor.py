import click

from pybridge.doctor import doctor


@click.command()
def doctor_command() -> None:
    """Say what is installed, what is missing and how to get it."""
    for finding in doctor():
        state = "ok" if finding.present else "MISSING" if finding.needed else "optional"
        click.echo(f"{state:<9}{finding.topic:<18}{finding.detail}")
