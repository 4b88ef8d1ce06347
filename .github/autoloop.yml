# yaml-language-server: $schema=../docs/autoloop.schema.json
# Nothing is deployed from here, so a delivery is done once it is merged.
deliver:
  checks: [test, image]
  merge: {method: squash}
issues:
  triage: {agent: triager, labels: [bug, documentation, enhancement, question]}
  fix:
    agent: coder
    setup: ["script/uv sync --frozen --all-extras"]
    cross_check: [reviewer]
