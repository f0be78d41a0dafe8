//! Gemini CLI as a longrein worker.
