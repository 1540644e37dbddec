"""`python -m solverlang`."""

from solverlang.cli.main import main

raise SystemExit(main())
