//! One hook event from end to end, failing closed.
