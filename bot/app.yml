# The GitHub App's manifest: what autoloop may do, and which events it hears.
name: autoloop
description: Takes pull requests from a label to proven live.
public: false
default_permissions:
  actions: write # to re-run failed jobs
  administration: read # branch protection
  checks: write
  contents: write
  deployments: read
  issues: write
  merge_queues: write # to enter and leave a merge queue
  metadata: read
  pull_requests: write
  statuses: read
default_events:
  - check_run
  - check_suite
  - deployment_status
  - issue_comment
  - issues
  - merge_group
  - pull_request
  - pull_request_review
  - pull_request_review_comment
  - pull_request_review_thread
  - push
  - repository
  - status
  - workflow_run
