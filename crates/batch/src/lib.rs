//! Many briefs at once: queues, worktrees, retries and reports.
