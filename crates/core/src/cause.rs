//! The error behind one of ours, for [`Error::source`].

use std::error::Error;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

/// An optional error that can be cloned. It takes no part in comparisons, since the message of
/// the error that holds it already says the same.
#[derive(Debug, Default)]
pub struct Cause(Option<AssertUnwindSafe<Arc<dyn Error + Send + Sync>>>);

impl Cause {
    /// Holds `error`.
    pub fn of(error: impl Error + Send + Sync + 'static) -> Self {
        Self(Some(AssertUnwindSafe(Arc::new(error))))
    }

    /// The error, if there is one.
    pub fn get(&self) -> Option<&(dyn Error + 'static)> {
        self.0.as_ref().map(|error| &*error.0 as _)
    }
}

impl Clone for Cause {
    fn clone(&self) -> Self {
        Self(self.0.as_ref().map(|error| AssertUnwindSafe(Arc::clone(error))))
    }
}

impl PartialEq for Cause {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Cause {}
