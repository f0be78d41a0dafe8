//! GitHub Copilot CLI as a longrein worker.
