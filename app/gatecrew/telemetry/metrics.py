"""What Prometheus can ask for. No label names a repository or a person."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.01, 0.05, 0.25, 1, 5, 20, 60, 300, 1200, 3600)

deliveries = Counter("gatecrew_deliveries", "Webhook deliveries, by the status of our answer.", ["status"])
work = Histogram(
    "gatecrew_work_seconds",
    "Jobs, steps and calls, by how they ended.",
    ["work", "outcome"],
    buckets=_SECONDS,
)
github = Counter(
    "gatecrew_github_requests", "Requests to GitHub's API; status 0 had no answer.", ["method", "status"]
)
tokens = Counter("gatecrew_model_tokens", "Tokens, by direction.", ["direction"])
usd = Counter("gatecrew_model_usd", "What models with a known price have cost.")
live_runs = Gauge("gatecrew_live_runs", "Runs that have not ended, in the whole database.")
overdue = Gauge("gatecrew_overdue_seconds", "How long the oldest job of a kind has been due.", ["job"])
workers = Gauge("gatecrew_workers", "Processes that share the database.")
steps = Gauge("gatecrew_steps_running", "Steps that this process is performing.")
free_disk = Gauge("gatecrew_free_disk_bytes", "In this process's data folder.")
ready = Gauge("gatecrew_ready", "1 if /readyz would say yes.")
