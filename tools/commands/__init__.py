"""The subcommands of `unspool`, one to a module. `main.COMMANDS` lists them."""
