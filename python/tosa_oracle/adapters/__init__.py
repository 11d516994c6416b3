"""Workers for other people's toolchains, which `--adapter NAME` starts."""
