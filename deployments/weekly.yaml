topic: What is new in SQLite and PostgreSQL?
research:
  - What is the latest release of SQLite, and what did it change?
  - What is the latest release of PostgreSQL, and what did it change?
  - Which PostgreSQL versions are still supported, and until when?
include_domain: [sqlite.org, postgresql.org]
depth: quick
