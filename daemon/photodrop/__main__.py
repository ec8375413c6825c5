"""The entry point. It stays light, because every spawned worker imports it again."""

import gc


def main() -> None:
    # What is imported lives to the end. Searching it for garbage is a fifth of a short run.
    gc.disable()
    from photodrop.cli.footprint import keep_small

    keep_small()
    from photodrop.cli.app import app
    from photodrop.telemetry.logs import queued_standard_error

    gc.freeze()
    gc.enable()
    with queued_standard_error():
        app(prog_name="photodrop")


if __name__ == "__main__":
    main()
