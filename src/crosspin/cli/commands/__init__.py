"""One module per subcommand. `configure(parser)` adds its options; `execute(args)` calls one workflow and prints."""
