from crosspin.cli import main

raise SystemExit(main())
