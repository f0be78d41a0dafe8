//! The id of a new run.

use longrein_core::InvocationId;

use crate::stored;

/// A new run id. It sorts by time, as `20261225-170100-123abcdef`: date, time, milliseconds and
/// chance.
pub fn fresh_id() -> InvocationId {
    let digits: String = stored::now().matches(|c: char| c.is_ascii_digit()).collect();
    let (date, time, millis) = (&digits[..8], &digits[8..14], &digits[14..]);
    let id = format!("{date}-{time}-{millis}{:06x}", fastrand::u32(..1 << 24));
    id.parse().expect("digits, hex digits and hyphens make an id")
}
