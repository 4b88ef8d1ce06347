"""Where the modules and names of earlier releases are now. A path is `module:name`."""

MODULES: dict[str, str] = {
    "bot.agents.errands": "bot.agents.preparation",
    "bot.agents.reading": "bot.agents.read_access",
    "bot.agents.runner": "bot.features.runs.handlers",
    "bot.agents.troubles": "bot.agents.errors",
    "bot.agents.workshop": "bot.agents.command_runner",
    "bot.channels.calling": "bot.channels.http",
    "bot.channels.posting": "bot.features.notifications.handlers",
    "bot.channels.tickets": "bot.features.notifications.tickets",
    "bot.cli.acting": "bot.cli.operator",
    "bot.cli.browser": "bot.terminal",
    "bot.cli.commands.hub": "bot.cli.commands.rules",
    "bot.cli.commands.looking": "bot.cli.commands.status",
    "bot.cli.commands.moving": "bot.cli.commands.migrate",
    "bot.cli.commands.opening": "bot.cli.commands.dashboard",
    "bot.cli.commands.replaying": "bot.cli.commands.replay",
    "bot.cli.commands.steering": "bot.cli.commands.control",
    "bot.cli.commands.trying": "bot.cli.commands.trial",
    "bot.cli.hub_operator": "bot.cli.operator",
    "bot.cli.numbers": "bot.reports.numbers",
    "bot.cli.output": "bot.terminal",
    "bot.cli.quiet": "bot.admin.logs",
    "bot.delivery": "bot.features.delivery",
    "bot.delivery.advancing": "bot.features.delivery.merge",
    "bot.delivery.ancestry": "bot.features.delivery.ancestry",
    "bot.delivery.checks": "bot.features.delivery.checks",
    "bot.delivery.deploys": "bot.features.delivery.deploys",
    "bot.delivery.index": "bot.features.delivery.projection",
    "bot.delivery.listening": "bot.features.delivery.webhooks",
    "bot.delivery.observing": "bot.features.delivery.observer",
    "bot.delivery.protection": "bot.github.protection",
    "bot.delivery.proving": "bot.features.delivery.after_merge",
    "bot.delivery.pushes": "bot.features.delivery.pushes",
    "bot.delivery.readiness": "bot.features.delivery.before_merge",
    "bot.delivery.reverting": "bot.features.delivery.revert",
    "bot.delivery.reviewing": "bot.features.delivery.runs",
    "bot.delivery.showing": "bot.features.delivery.status",
    "bot.delivery.views": "bot.features.delivery.views",
    "bot.delivery.wiring": "bot.features.delivery.handlers",
    "bot.delivery.wording": "bot.features.delivery.messages",
    "bot.demo.stage": "bot.demo.installation",
    "bot.doctor": "bot.admin.doctor",
    "bot.doctor.app": "bot.admin.doctor.app",
    "bot.doctor.findings": "bot.admin.doctor.findings",
    "bot.doctor.habits": "bot.admin.doctor.habits",
    "bot.doctor.machine": "bot.admin.doctor.machine",
    "bot.doctor.readiness": "bot.admin.doctor.readiness",
    "bot.doctor.visit": "bot.admin.doctor.checkup",
    "bot.engine": "bot.runtime.postgres",
    "bot.engine.link": "bot.runtime.postgres.connection",
    "bot.engine.roll": "bot.runtime.postgres.membership",
    "bot.engine.supply": "bot.runtime.postgres.queue",
    "bot.features.api": "bot.app.routes",
    "bot.features.channels": "bot.features.notifications",
    "bot.features.core": "bot.features.runs",
    "bot.features.dashboard": "bot.app.routes",
    "bot.features.machines": "bot.reports.machines",
    "bot.features.operating": "bot.app.service",
    "bot.features.rollout": "bot.features.polling",
    "bot.features.trial": "bot.admin.trial",
    "bot.features.upkeep": "bot.features.repo_setup",
    "bot.github.checkouts": "bot.features.pull_requests.checkouts",
    "bot.github.conversation": "bot.features.comments.handlers",
    "bot.github.freezing": "bot.github.issue_text",
    "bot.github.hooks": "bot.github.webhooks",
    "bot.github.pacing": "bot.features.pull_requests.write_pace",
    "bot.github.posting": "bot.github.own_comments",
    "bot.github.publishing": "bot.features.pull_requests.drafts",
    "bot.github.question_text": "bot.features.comments.messages",
    "bot.github.reading": "bot.github.reader",
    "bot.github.shapes": "bot.github.models",
    "bot.hub": "bot.features.rules",
    "bot.hub.cron": "bot.features.rules.cron",
    "bot.hub.drafts": "bot.features.rules.drafts",
    "bot.hub.errand": "bot.features.rules.runs",
    "bot.hub.events": "bot.features.rules.events",
    "bot.hub.github_events": "bot.features.rules.webhooks",
    "bot.hub.intake": "bot.features.rules.intake",
    "bot.hub.performers": "bot.features.rules.handlers",
    "bot.hub.prompts": "bot.features.rules.prompts",
    "bot.hub.receipts": "bot.features.rules.receipts",
    "bot.hub.routing": "bot.features.rules.routing",
    "bot.hub.story": "bot.features.rules.views",
    "bot.live": "bot.features.delivery.live",
    "bot.live.addresses": "bot.features.delivery.live.addresses",
    "bot.live.extract": "bot.features.delivery.live.extract",
    "bot.live.probe": "bot.features.delivery.live.probe",
    "bot.missions": "bot.features.missions",
    "bot.missions.bench": "bot.features.missions.workspace",
    "bot.missions.comment": "bot.features.missions.messages",
    "bot.missions.errands": "bot.features.missions.runs",
    "bot.missions.given": "bot.features.missions.agent_data",
    "bot.missions.hearing": "bot.features.missions.webhooks",
    "bot.missions.held": "bot.features.missions.approvals",
    "bot.missions.history": "bot.features.missions.commits",
    "bot.missions.in_folder": "bot.features.missions.folder_backend",
    "bot.missions.local": "bot.cli.local_mission.mission",
    "bot.missions.local_loop": "bot.cli.local_mission.loop",
    "bot.missions.local_settings": "bot.cli.local_mission.settings",
    "bot.missions.on_github": "bot.features.missions.github_backend",
    "bot.missions.prompts": "bot.features.missions.prompts",
    "bot.missions.sites": "bot.features.missions.backends",
    "bot.missions.stepping": "bot.features.missions.handlers",
    "bot.missions.terminal": "bot.cli.local_mission.terminal",
    "bot.missions.verifying": "bot.features.missions.verification",
    "bot.missions.view": "bot.features.missions.views",
    "bot.missions.wording": "bot.features.missions.messages",
    "bot.operating": "bot.admin",
    "bot.operating.archive": "bot.admin.archive",
    "bot.operating.backup": "bot.admin.backup",
    "bot.operating.caches": "bot.admin.caches",
    "bot.operating.expiry": "bot.admin.expiry",
    "bot.operating.leftovers": "bot.admin.leftovers",
    "bot.operating.logs": "bot.admin.logs",
    "bot.operating.metrics": "bot.web.metrics",
    "bot.operating.restore": "bot.admin.restore",
    "bot.operating.units": "bot.admin.service_units",
    "bot.recipes": "bot.admin.recipes",
    "bot.recipes.adding": "bot.admin.recipes.rules_file",
    "bot.reports.kernel_story": "bot.features.runs.story",
    "bot.reports.overview": "bot.features.runs.overview",
    "bot.reports.sections": "bot.store.reporting",
    "bot.reports.shipping": "bot.features.delivery.views",
    "bot.reports.views": "bot.features.runs.views",
    "bot.rollout": "bot.features.polling",
    "bot.rollout.happenings": "bot.features.polling.activity",
    "bot.rollout.missed": "bot.features.polling.missed_webhooks",
    "bot.rollout.polling": "bot.features.polling.handlers",
    "bot.rollout.scanning": "bot.features.polling.scanner",
    "bot.rollout.switching": "bot.features.repo_setup.activation",
    "bot.rollout.waking": "bot.features.polling.delivery_poller",
    "bot.rollout.watched": "bot.features.repo_setup.repositories",
    "bot.runtime.admitter": "bot.runtime.scheduler",
    "bot.runtime.drain": "bot.runtime.dispatcher",
    "bot.runtime.main": "bot.app.main",
    "bot.runtime.performing": "bot.runtime.effects",
    "bot.runtime.rules_watch": "bot.features.runs.rules_reload",
    "bot.runtime.service": "bot.app.service",
    "bot.runtime.serving": "bot.app.server",
    "bot.setup": "bot.admin.init",
    "bot.setup.home": "bot.admin.init.home",
    "bot.setup.labels": "bot.features.repo_setup.labels",
    "bot.setup.manifest": "bot.admin.init.manifest",
    "bot.setup.registration": "bot.admin.init.registration",
    "bot.setup.settings_check": "bot.features.repo_setup.settings_check",
    "bot.shadow": "bot.features.shadow",
    "bot.shadow.index": "bot.features.shadow.projection",
    "bot.shadow.listening": "bot.features.shadow.webhooks",
    "bot.shadow.observing": "bot.features.shadow.handlers",
    "bot.shadow.views": "bot.features.shadow.views",
    "bot.sources.fitting": "bot.sources.limits",
    "bot.store.migrations.draft": "bot.app.draft_migration",
    "bot.store.moving": "bot.store.transfer",
    "bot.store.opening": "bot.app.store",
    "bot.store.signing": "bot.store.signatures",
    "bot.store.visits": "bot.store.sessions",
    "bot.triage": "bot.features.triage",
    "bot.triage.acting": "bot.features.triage.handlers",
    "bot.triage.backlog": "bot.features.triage.backlog",
    "bot.triage.errand": "bot.features.triage.runs",
    "bot.triage.hearing": "bot.features.triage.webhooks",
    "bot.triage.history": "bot.features.triage.views",
    "bot.triage.sweep": "bot.cli.sweep",
    "bot.triage.tally": "bot.cli.sweep_table",
    "bot.trial": "bot.admin.trial",
    "bot.trial.process": "bot.admin.trial.process",
    "bot.trial.scratch": "bot.admin.trial.scratch",
    "bot.trial.turns": "bot.cli.trial",
    "bot.web.app": "bot.app.http",
    "bot.web.dashboard.door": "bot.web.dashboard.auth",
    "bot.web.v1.foreign": "bot.web.v1.webhooks",
    "bot.web.v1.looking": "bot.web.v1.status",
    "bot.web.v1.requests": "bot.web.v1.dependencies",
    "bot.web.v1.sending": "bot.web.v1.events",
    "bot.web.v1.steering": "bot.web.v1.control",
    "bot.workspace.staging": "bot.workspace.index",
    "kernel.rules": "pipeline.rules.threads",
    "kernel.schedules": "pipeline.rules.schedules",
    "kernel.sources": "pipeline.rules.sources",
    "pipeline.channels": "pipeline.notifications",
    "pipeline.comments.said": "pipeline.comments.records",
    "pipeline.delivery.aftermath": "pipeline.delivery.follow_up",
    "pipeline.delivery.recording": "pipeline.delivery.progress",
    "pipeline.delivery.steering": "pipeline.delivery.commands",
    "pipeline.delivery.stopped": "pipeline.delivery.stopped_line",
    "pipeline.drafts": "pipeline.rules.drafts",
    "pipeline.mission.wishes": "pipeline.mission.requests",
    "pipeline.quoting": "pipeline.comments.quoting",
    "pipeline.rollout": "pipeline.polling",
    "pipeline.shadow.judging": "pipeline.shadow.verdicts",
    "pipeline.sightings": "pipeline.rules.github_events",
    "pipeline.upkeep": "pipeline.repo_setup",
}
"""Each module that is gone, and the module that has its names unless `NAMES` says otherwise."""

NAMES: dict[str, dict[str, str]] = {
    "bot.agents.errands": {
        "Errand": "bot.agents.preparation:RunPreparer",
    },
    "bot.agents.runner": {
        "Runner": "autoloop_compat.service:Runner",
    },
    "bot.agents.scripted_model": {
        "Call": "bot.agents.scripted_model:CallTool",
        "Refuse": "bot.agents.scripted_model:FailRequest",
    },
    "bot.agents.troubles": {
        "Stumble": "bot.agents.errors:AgentError",
    },
    "bot.agents.workshop": {
        "Workshop": "bot.agents.command_runner:CommandRunner",
    },
    "bot.channels.posting": {
        "Poster": "bot.features.notifications.handlers:NotificationHandlers",
    },
    "bot.cli.hub_operator": {
        "HubOperator": "bot.cli.operator:RulesOperator",
    },
    "bot.cli.output": {
        "JsonOption": "bot.cli.options:JsonOption",
    },
    "bot.delivery.advancing": {
        "Advancer": "bot.features.delivery.merge:MergeHandlers",
    },
    "bot.delivery.ancestry": {
        "sight": "bot.features.delivery.ancestry:observe_version",
    },
    "bot.delivery.checks": {
        "Run": "bot.features.delivery.checks:ActionsRun",
    },
    "bot.delivery.index": {
        "DeliveryRow": "autoloop_compat.rows:DeliveryRow",
    },
    "bot.delivery.observing": {
        "happenings": "bot.features.delivery.observer:pull_events",
        "described": "bot.features.delivery.observer:observe_pull",
    },
    "bot.delivery.readiness": {
        "Readiness": "bot.features.delivery.before_merge:BeforeMergeObserver",
    },
    "bot.delivery.wiring": {
        "install": "autoloop_compat.service:install_delivery",
    },
    "bot.delivery.wording": {
        "finding_text": "bot.features.delivery.review_messages:finding_text",
        "review_body": "bot.features.delivery.review_messages:review_body",
    },
    "bot.demo.github.routes.graphql": {
        "ID_FIELDS": "autoloop_compat.simulator:ID_FIELDS",
    },
    "bot.demo.stage": {
        "Stage": "bot.demo.installation:DemoInstallation",
        "staged": "bot.demo.installation:demo_installation",
    },
    "bot.doctor.app": {
        "Account": "bot.github.installations:Account",
        "Installation": "bot.github.installations:Installation",
    },
    "bot.doctor.findings": {
        "Finding": "bot.admin.doctor.findings:Diagnosis",
    },
    "bot.doctor.machine": {
        "database": "autoloop_compat.admin:check_database",
    },
    "bot.doctor.readiness": {
        "Readiness": "bot.admin.doctor.readiness:RepositoryReadiness",
        "survey": "bot.admin.doctor.readiness:check_repositories",
    },
    "bot.doctor.visit": {
        "visit": "autoloop_compat.admin:visit",
    },
    "bot.engine.link": {
        "Link": "bot.runtime.postgres.connection:JobConnection",
    },
    "bot.engine.roll": {
        "Roll": "bot.runtime.postgres.membership:Membership",
    },
    "bot.engine.supply": {
        "JobSupply": "bot.runtime.postgres.queue:JobQueue",
    },
    "bot.features": {
        "Feature": "autoloop_compat.service:Feature",
        "features": "autoloop_compat.service:features",
    },
    "bot.features.api": {
        "FEATURE": "autoloop_compat.service:EMPTY_FEATURE",
    },
    "bot.features.channels": {
        "failing_channels": "bot.features.notifications.views:failing_channels",
    },
    "bot.features.dashboard": {
        "FEATURE": "autoloop_compat.service:EMPTY_FEATURE",
    },
    "bot.features.operating": {
        "FEATURE": "autoloop_compat.service:EMPTY_FEATURE",
    },
    "bot.github.checkouts": {
        "instructions_at": "bot.agents.instructions:instructions_at",
    },
    "bot.github.conversation": {
        "hear_comment": "bot.features.comments.webhooks:comment_messages",
        "Conversation": "autoloop_compat.service:Conversation",
    },
    "bot.github.reading": {
        "Answer": "bot.github.reader:CachedResponse",
    },
    "bot.github.shapes": {
        "Shape": "bot.github.models:ApiModel",
    },
    "bot.github.transport": {
        "Request": "bot.github.transport:ApiRequest",
    },
    "bot.hub.intake": {
        "pause_wish": "bot.features.rules.intake:pause_input",
        "pause_of": "bot.features.rules.events:pause_of",
    },
    "bot.hub.performers": {
        "install": "autoloop_compat.service:install_rules",
    },
    "bot.missions.bench": {
        "Bench": "bot.features.missions.workspace:Workspace",
        "open_bench": "bot.features.missions.workspace:open_workspace",
    },
    "bot.missions.hearing": {
        "hear_label": "bot.features.missions.webhooks:label_inputs",
        "hear_review": "bot.features.missions.webhooks:review_inputs",
        "hear_closing": "bot.features.missions.webhooks:closing_inputs",
    },
    "bot.missions.in_folder": {
        "InFolder": "bot.features.missions.folder_backend:FolderBackend",
    },
    "bot.missions.on_github": {
        "OnGitHub": "bot.features.missions.github_backend:GitHubBackend",
    },
    "bot.missions.sites": {
        "Site": "bot.features.missions.backends:Backend",
        "site_of": "bot.features.missions.backends:backend_of",
    },
    "bot.missions.verifying": {
        "SHOWN_IN_A_QUESTION": "bot.features.missions.checking:SHOWN_IN_A_QUESTION",
    },
    "bot.operating.metrics": {
        "count_facts": "bot.runtime.counters:count_facts",
    },
    "bot.operating.restore": {
        "Restored": "bot.admin.restore:RestoredBackup",
        "restore": "autoloop_compat.admin:restore",
    },
    "bot.reports.views": {
        "iso": "bot.timestamps:iso",
    },
    "bot.reports.why": {
        "Told": "bot.store.reporting:StoryLine",
        "stamp": "bot.timestamps:stamp",
    },
    "bot.rollout.happenings": {
        "Listed": "bot.features.polling.activity:ListedIssue",
    },
    "bot.rollout.missed": {
        "fetch": "autoloop_compat.service:fetch_missed",
    },
    "bot.rollout.polling": {
        "Poller": "autoloop_compat.service:Poller",
    },
    "bot.rollout.scanning": {
        "Scanner": "autoloop_compat.service:Scanner",
    },
    "bot.rollout.switching": {
        "Installation": "bot.features.repo_setup.activation:InstallationModel",
    },
    "bot.rollout.waking": {
        "Waker": "bot.features.polling.delivery_poller:DeliveryPoller",
    },
    "bot.rollout.watched": {
        "Watched": "autoloop_compat.rows:Watched",
    },
    "bot.runtime.admitter": {
        "Admitter": "bot.runtime.scheduler:Scheduler",
    },
    "bot.runtime.drain": {
        "Supply": "bot.runtime.dispatcher:EffectQueue",
        "Outbox": "bot.runtime.dispatcher:OutboxQueue",
        "Drain": "bot.runtime.dispatcher:Dispatcher",
    },
    "bot.runtime.performing": {
        "Performer": "bot.runtime.effects:EffectHandler",
        "Hopeless": "bot.runtime.effects:PermanentError",
        "Expected": "bot.runtime.effects:Cancelled",
        "ScrubbingShelf": "bot.runtime.effects:ScrubbingTextBuffer",
        "Performers": "bot.runtime.effects:EffectHandlers",
    },
    "bot.runtime.service": {
        "Chore": "bot.context.feature:BackgroundTask",
    },
    "bot.runtime.serving": {
        "only_service": "bot.runtime.machine:only_service",
    },
    "bot.settings.document": {
        "Section": "bot.settings.document:SettingsModel",
    },
    "bot.settings.repository_schema": {
        "MIN_INTERVAL": "bot.settings.repository_values:MIN_INTERVAL",
        "MAX_WRITTEN_OUT": "bot.settings.repository_values:MAX_WRITTEN_OUT",
        "read_mode": "bot.settings.repository_values:read_mode",
        "Duration": "bot.settings.repository_values:Duration",
        "Interval": "bot.settings.repository_values:Interval",
        "Label": "bot.settings.repository_values:Label",
        "NameList": "bot.settings.repository_values:NameList",
        "Command": "bot.settings.repository_values:Command",
    },
    "bot.shadow.index": {
        "ShadowRow": "autoloop_compat.rows:ShadowRow",
    },
    "bot.shadow.observing": {
        "Onlooker": "bot.features.shadow.handlers:ShadowHandlers",
    },
    "bot.store.indexes": {
        "RunRow": "autoloop_compat.rows:RunRow",
        "RunEventRow": "autoloop_compat.rows:RunEventRow",
        "AttemptRow": "autoloop_compat.rows:AttemptRow",
        "CardRow": "autoloop_compat.rows:CardRow",
    },
    "bot.store.keys": {
        "Key": "autoloop_compat.rows:Key",
    },
    "bot.store.machines": {
        "MachineRow": "autoloop_compat.rows:MachineRow",
    },
    "bot.store.names": {
        "NameRow": "autoloop_compat.rows:NameRow",
    },
    "bot.store.opening": {
        "DATABASE_FILE": "bot.store.database:DATABASE_FILE",
    },
    "bot.store.replay": {
        "Verified": "bot.store.replay:ReplayReport",
    },
    "bot.store.signing": {
        "SigningKeyRow": "autoloop_compat.rows:SigningKeyRow",
    },
    "bot.store.tables": {
        "table_of": "autoloop_compat.rows:table_of",
        "CountersRow": "autoloop_compat.rows:CountersRow",
        "InputRow": "autoloop_compat.rows:InputRow",
        "FactRow": "autoloop_compat.rows:FactRow",
        "TextRow": "autoloop_compat.rows:TextRow",
        "EffectRow": "autoloop_compat.rows:EffectRow",
        "StreamRow": "autoloop_compat.rows:StreamRow",
    },
    "bot.store.visits": {
        "Visit": "autoloop_compat.rows:Visit",
        "begin_visit": "bot.store.sessions:begin_session",
        "find_visit": "bot.store.sessions:find_session",
        "end_visit": "bot.store.sessions:end_session",
    },
    "bot.triage.acting": {
        "Triaging": "bot.features.triage.handlers:TriageHandlers",
    },
    "bot.triage.hearing": {
        "hear_issue": "bot.features.triage.webhooks:issue_inputs",
    },
    "bot.trial.scratch": {
        "own_agent": "bot.admin.trial.scratch:configured_agent",
    },
    "bot.trial.turns": {
        "Ended": "bot.cli.trial:TrialTurn",
    },
    "bot.web.dashboard.door": {
        "door_routes": "bot.web.dashboard.auth:auth_routes",
    },
    "bot.web.health": {
        "health_route": "autoloop_compat.service:health_route",
    },
    "bot.web.v1": {
        "Handler": "autoloop_compat.web:Handler",
        "ROUTES": "autoloop_compat.web:ROUTES",
    },
    "bot.web.v1.deliveries": {
        "latest": "autoloop_compat.web:latest",
        "one": "autoloop_compat.web:one",
    },
    "bot.web.v1.foreign": {
        "receive": "autoloop_compat.web:receive",
    },
    "bot.web.v1.looking": {
        "cards": "autoloop_compat.web:cards",
        "state": "autoloop_compat.web:state",
        "stream": "autoloop_compat.web:stream",
    },
    "bot.web.v1.requests": {
        "number_in": "autoloop_compat.web:number_in",
    },
    "bot.web.v1.sending": {
        "post_event": "autoloop_compat.web:post_event",
        "receipt": "autoloop_compat.web:receipt",
        "get_event": "autoloop_compat.web:get_event",
        "tell": "autoloop_compat.web:tell",
    },
    "bot.web.v1.steering": {
        "answer": "autoloop_compat.web:answer",
        "resolve": "autoloop_compat.web:resolve",
        "cancel": "autoloop_compat.web:cancel",
        "pause": "autoloop_compat.web:pause",
        "resume": "autoloop_compat.web:resume",
        "run_now": "autoloop_compat.web:run_now",
    },
    "bot.web.webhooks": {
        "webhooks_before": "autoloop_compat.service:webhooks_before",
    },
    "bot.workspace.checkpoints": {
        "Checkpoint": "bot.workspace.checkpoints:SavedCheckpoint",
    },
    "bot.workspace.diffs": {
        "Change": "bot.workspace.diffs:FileChange",
    },
    "kernel.evolve": {
        "evolve_desk": "kernel.evolve:evolve_kernel_state",
    },
    "kernel.operator": {
        "Service": "kernel.operator:ServiceTopic",
    },
    "kernel.outcomes": {
        "Trouble": "kernel.outcomes:RunError",
    },
    "kernel.receipts": {
        "LONGEST": "pipeline.receipts.reader:LONGEST",
        "read_receipt": "pipeline.receipts.reader:read_receipt",
    },
    "kernel.rules": {
        "Duty": "pipeline.rules.threads:RuleBrief",
        "Wakings": "pipeline.rules.threads:WakeUps",
    },
    "kernel.schedules": {
        "Clock": "pipeline.rules.schedules:ScheduleState",
    },
    "kernel.sources": {
        "Said": "pipeline.rules.sources:NoticeSent",
    },
    "kernel.state": {
        "Task": "pipeline.tasks:Task",
        "Desk": "kernel.state:KernelState",
    },
    "kernel.text": {
        "Shelf": "kernel.text:TextBuffer",
    },
    "kernel.threads": {
        "Stopped": "kernel.threads:RunStopped",
        "steer": "kernel.threads:stop_or_retry",
    },
    "kernel.turn": {
        "Own": "kernel.turn:ProcessState",
        "Context": "kernel.turn:TurnContext",
    },
    "pipeline.channels": {
        "NoMemory": "pipeline.notifications:ChannelState",
    },
    "pipeline.commands": {
        "Answer": "pipeline.commands:AnswerCommand",
        "Triage": "pipeline.commands:TriageCommand",
        "Fix": "pipeline.commands:FixCommand",
        "Unattended": "pipeline.commands:UnattendedCommand",
        "Undo": "pipeline.commands:UndoCommand",
        "Deliver": "pipeline.commands:DeliverCommand",
        "Override": "pipeline.commands:OverrideCommand",
        "Stop": "pipeline.commands:StopCommand",
        "Retry": "pipeline.commands:RetryCommand",
        "Why": "pipeline.commands:WhyCommand",
        "Help": "pipeline.commands:HelpCommand",
        "Unclear": "pipeline.commands:UnclearCommand",
    },
    "pipeline.comments.process": {
        "Asked": "pipeline.comments.process:AskedQuestion",
        "Help": "pipeline.comments.process:PostHelp",
    },
    "pipeline.comments.said": {
        "Reply": "pipeline.comments.records:PostReply",
    },
    "pipeline.delivery.aftermath": {
        "SECONDS_TO_SHOW_PROGRESS": "pipeline.delivery.display:SECONDS_TO_SHOW_PROGRESS",
    },
    "pipeline.delivery.after_merge": {
        "judge_after_merge": "pipeline.delivery.judge:judge_after_merge",
        "proof_of": "pipeline.delivery.judge:proof_of",
    },
    "pipeline.delivery.before_merge": {
        "bad_settings": "pipeline.delivery.judge:bad_settings",
    },
    "pipeline.delivery.effects": {
        "BranchMoved": "pipeline.delivery.effects:BranchChanged",
        "Look": "pipeline.delivery.effects:Observe",
    },
    "pipeline.delivery.facts": {
        "AttemptEnded": "pipeline.delivery.facts:MergeAttemptEnded",
    },
    "pipeline.delivery.observation": {
        "Happening": "pipeline.delivery.observation:PullEvent",
        "Check": "pipeline.delivery.check_observation:Check",
        "WorkflowRun": "pipeline.delivery.check_observation:WorkflowRun",
        "Deploy": "pipeline.delivery.deploy_observation:Deploy",
        "Sighting": "pipeline.delivery.deploy_observation:VersionObservation",
        "AfterMerge": "pipeline.delivery.deploy_observation:AfterMerge",
        "Observation": "autoloop_compat.delivery:Observation",
    },
    "pipeline.delivery.recording": {
        "look": "pipeline.delivery.progress:observe_again",
    },
    "pipeline.delivery.review": {
        "see_to_review": "pipeline.delivery.review:ensure_review",
    },
    "pipeline.drafts": {
        "Published": "pipeline.rules.drafts:DraftPublished",
    },
    "pipeline.guard.policy": {
        "Run": "pipeline.guard.policy:CommandAction",
    },
    "pipeline.mission.facts": {
        "Started": "pipeline.mission.facts:MissionStarted",
        "Requested": "pipeline.mission.facts:WorkRequested",
        "Retried": "pipeline.mission.facts:MissionRetried",
        "Stopped": "pipeline.mission.facts:MissionStopped",
    },
    "pipeline.mission.reports": {
        "Change": "pipeline.mission.reports:ChangeReport",
    },
    "pipeline.mission.state": {
        "Said": "pipeline.mission.state:Remark",
        "Request": "pipeline.mission.state:WorkRequest",
        "Verdict": "pipeline.mission.state:CrossCheckVerdict",
        "Refusal": "pipeline.mission.state:GuardRefusal",
    },
    "pipeline.mission.steps": {
        "Ended": "pipeline.mission.steps:MissionEnded",
    },
    "pipeline.mission.wishes": {
        "Labelled": "pipeline.mission.requests:FixLabelled",
        "Closed": "pipeline.mission.requests:ItemClosed",
    },
    "pipeline.rollout": {
        "Started": "pipeline.polling:ServiceStarted",
        "Rollout": "pipeline.polling:PollingState",
        "RolloutProcess": "pipeline.polling:PollingProcess",
    },
    "pipeline.shadow.judging": {
        "after": "pipeline.delivery.evolve:apply",
    },
    "pipeline.shadow.records": {
        "Survey": "pipeline.shadow.records:ListOpenPulls",
        "Surveyed": "pipeline.shadow.records:OpenPullsListed",
        "Glance": "pipeline.shadow.records:ObserveShadow",
        "Glimpse": "pipeline.shadow.records:ShadowObservation",
    },
    "pipeline.sightings": {
        "Sighting": "pipeline.rules.github_events:GitHubEvent",
    },
    "pipeline.triage.records": {
        "Brief": "pipeline.triage.records:TriageBrief",
        "Look": "pipeline.triage.records:ObserveIssue",
        "Seen": "pipeline.triage.records:IssueObservation",
        "Apply": "pipeline.triage.records:ApplyTriage",
        "Requested": "pipeline.triage.records:TriageRequested",
        "Judged": "pipeline.triage.records:TriageJudged",
    },
    "pipeline.triage.verdict": {
        "Verdict": "pipeline.triage.verdict:TriageVerdict",
    },
    "pipeline.upkeep": {
        "upkeep_stream": "pipeline.repo_setup:repo_setup_stream",
        "Upkeep": "pipeline.repo_setup:RepoSetupState",
        "UpkeepProcess": "pipeline.repo_setup:RepoSetupProcess",
    },
}
"""The names that were renamed or went elsewhere, by the module that had them."""

MEMBERS: dict[str, dict[str, str]] = {
    "bot.app.service:Service": {
        "running": "autoloop_compat.service:running",
        "shelf": "context.text_buffer",
        "performers": "handlers",
        "drain": "dispatcher",
        "admitter": "scheduler",
        "errands": "wiring.run_preparers",
        "listeners": "wiring.listeners",
        "attendants": "wiring.stream_lookups",
        "chores": "autoloop_compat.service:chores",
        "housework": "autoloop_compat.service:housework",
        "operator": "context.operator",
        "clock": "context.clock",
        "machine": "context.machine",
        "rules": "context.rules",
        "store": "context.store",
        "inbox": "context.inbox",
        "mirrors": "context.mirrors",
        "worktrees": "context.worktrees",
        "github": "context.github",
        "submit": "context.submit",
        "scrub": "context.scrub",
        "scrubber": "context.scrubber",
        "secrets": "context.secrets",
        "text_buffer": "context.text_buffer",
    },
    "bot.cli.operator:RulesOperator": {
        "shelf": "texts",
    },
    "bot.context.context:Context": {
        "shelf": "text_buffer",
    },
    "bot.context.feature:Feature": {
        "install": "autoloop_compat.service:installer",
    },
    "bot.features.delivery.observer:Observer": {
        "look": "observe",
    },
    "bot.features.shadow.handlers:ShadowHandlers": {
        "survey": "list_open_pulls",
        "glance": "observe",
    },
    "bot.features.triage.handlers:TriageHandlers": {
        "look": "observe",
        "attendant": "stream_at",
    },
}
"""The attributes that a class has lost, by the path that the class has today.

Each leads to another attribute of the same instance, or to a function that is given the instance.
"""
