"""The entry point. It stays light, because every spawned worker imports it again."""


def main() -> None:
    from photodrop.cli.footprint import keep_small

    keep_small()
    from photodrop.cli.app import app

    app(prog_name="photodrop")


if __name__ == "__main__":
    main()
