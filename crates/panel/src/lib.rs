//! Independent votes from several workers.
