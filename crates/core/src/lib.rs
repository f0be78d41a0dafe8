//! Profiles, requests, events and the health contract of longrein.
