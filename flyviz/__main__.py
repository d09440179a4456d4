from flyviz.cli import main

raise SystemExit(main())
