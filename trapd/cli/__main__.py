from trapd.cli.app import trapctl

trapctl()
