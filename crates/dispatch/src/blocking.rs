//! Work on the disk, off the async thread.

/// Keeps long work on the disk from holding up other runs' deadlines.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(value) => value,
        // The task is never aborted, so it panicked.
        Err(cause) => std::panic::resume_unwind(cause.into_panic()),
    }
}
